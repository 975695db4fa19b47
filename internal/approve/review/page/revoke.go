package page

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

type switchOffRequest struct {
	Lock        string `json:"lock"`
	Definitions []ref  `json:"definitions"`
}

type forgetRequest struct {
	Lock      string `json:"lock"`
	Server    string `json:"server"`
	Confirmed bool   `json:"confirmed"`
}

// switchOff switches definitions of one lock off, as one decision.
func (p *Page) switchOff(r *http.Request) (any, error) {
	var request switchOffRequest
	if err := readJSON(r, &request); err != nil {
		return nil, err
	}
	var subjects []lock.Subject
	for _, of := range request.Definitions {
		subject := lock.Subject{Server: of.Server, Kind: of.Kind, Name: of.Name}
		if subject.IsServer() || of.Lock != request.Lock {
			return nil, errors.New("nothing was saved: one decision switches off named definitions of one lock")
		}
		subjects = append(subjects, subject)
	}
	return p.revoke(request.Lock, subjects)
}

// forget takes a server out of its lock, if status offers that now. Forgetting one that is in use would stop its guard
// serving it, or leave it unchecked, so that is left to mcptack revoke.
func (p *Page) forget(r *http.Request) (any, error) {
	var request forgetRequest
	if err := readJSON(r, &request); err != nil {
		return nil, err
	}
	isOffered := func(claim review.Claim) bool {
		return claim.CanForget && claim.Lock == request.Lock && claim.Server == request.Server
	}
	switch {
	case !request.Confirmed:
		return nil, errors.New("nothing was saved: forgetting a server must be confirmed")
	case !slices.ContainsFunc(p.protection().Unlisted, isOffered):
		return nil, errors.New("nothing was saved: only a server that no settings name any more " +
			"can be forgotten here; for another, use mcptack revoke")
	}
	return p.revoke(request.Lock, []lock.Subject{{Server: request.Server}})
}

func (p *Page) revoke(lockID string, subjects []lock.Subject) (any, error) {
	snapshot := p.load()
	if err := requireLock(snapshot, lockID); err != nil {
		return nil, err
	}
	for _, subject := range subjects {
		if !p.Scope.Has(lockID, subject.Server) {
			return nil, fmt.Errorf("nothing was saved: %s is not part of this review", subject.Server)
		}
	}
	plan := snapshot.PlanRevokeOf(lockID, subjects)
	outcome, err := review.Revoke(p.State, review.Revocation{Lock: lockID, Subjects: subjects, By: p.Me})
	if err != nil {
		return nil, err
	}
	summary := strings.TrimSpace(plan.Summary() + " " + outcome.Summary())
	view := p.tell(summary, strings.Join(plan.Notes, " "))
	view.ID = outcome.ID
	return view, nil
}

// switchOnView says how to switch a definition on.
type switchOnView struct {
	// Command is "" for a gateway's database, which pin cannot change.
	Command string `json:"command"`
}

func (p *Page) switchOnViewOf(of ref) *switchOnView {
	if _, inHome := review.HomeOf(p.State); !inHome {
		return &switchOnView{}
	}
	command := review.Command(p.State, of.Lock, "pin --update --only "+quote.ForShell(of.Server+"/"+of.Name))
	return &switchOnView{escape.Line(command)}
}
