package review

import (
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// PlanRevokeOf is PlanRevoke for exact subjects, of a lock that was read. It is for the plan's words only.
func (s *Snapshot) PlanRevokeOf(lockID string, subjects []lock.Subject) *RevokePlan {
	p := &RevokePlan{lockID: lockID}
	for _, subject := range withoutRepeats(subjects) {
		p.add(subject, s.pins(lockID, subject.Server), s.Coverage)
	}
	return p
}

// Summary is WriteText in a sentence or two, without the notes. It is not escaped.
func (p *RevokePlan) Summary() string {
	var servers []string
	saved := 0
	for _, one := range p.Revoked {
		servers = append(servers, one.Server)
		saved += one.Tokens
	}
	servers = slices.Compact(servers)
	what := report.Count(len(p.Revoked), "definition") + " of " + list(servers)
	switch {
	case len(p.Revoked) == 0:
		return "That is switched off already."
	case p.Forgets():
		return "Forgot " + list(servers) + "."
	case len(p.Revoked) == 1:
		what = Title(p.Revoked[0].Server, p.Revoked[0].Kind, report.Name(p.Revoked[0].Name))
	}
	if saved == 0 {
		return fmt.Sprintf("Switched %s off.", what)
	}
	return fmt.Sprintf("Switched %s off. Behind a guard, that saves %s in every request.",
		what, report.Count(saved, "token"))
}
