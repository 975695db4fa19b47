// Package update finds newer releases of frozen servers, prepares what a person needs to decide on each, and carries
// the decision out. An update passes through four steps, and until the last one the approved release is what runs:
//
//  1. Look asks the registry, picks a version and resolves its release. It fetches no code.
//  2. Prepare fetches that release, and lists and exercises it in the sandbox, with no real secret.
//  3. Start lists a release that the sandbox could not. It needs a person's yes, since it runs with the real login.
//  4. Accept installs the release and saves it with its pins, as one decision. Decline saves only its version.
package update

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// DefaultMinAge gives others time to notice a bad release.
const DefaultMinAge = 3 * 24 * time.Hour

// An Updater looks for the updates of one lock, and prepares them.
type Updater struct {
	Home store.Home
	// Lock must have been read from its file.
	Lock *lock.Lock
	// Only and Skip pick servers, by key or by name.
	Only, Skip []string
	// To, if set, is the version that is wanted, whatever its age and whatever the launch allows.
	To     string
	MinAge time.Duration
	// Probing has the time that a server gets to start, and where progress is drawn.
	Probing source.Probing

	// Compare is verify.Compare.
	Compare func(ctx context.Context, key string, pins *lock.Server, from, to *release.Copy) (*Behaviour, error)
	// Advisories is nil unless they are to be looked up.
	Advisories func(context.Context, *lock.Release) ([]report.Finding, error)
}

func (r *Updater) command(words string) string {
	return review.Command(r.Home, r.Home.LockID(r.Lock.File), words)
}

// Report is the result of `mcptack update`.
type Report struct {
	Version int              `json:"version"`
	Errors  []report.Problem `json:"errors"`
	Updates Updates          `json:"updates"`
	// Current names the frozen servers that were looked up, and have no update.
	Current []string `json:"current,omitempty"`
	// Notes tell of newer versions that are not offered, and of servers that were left out.
	Notes []report.Problem `json:"notes,omitempty"`
	// Advisories are those against the approved releases that have no update.
	Advisories []report.Finding `json:"advisories,omitempty"`
}

func (result *Report) note(key, format string, args ...any) {
	note := report.ProblemOf(key, quote.Errorf(format, args...))
	if !slices.Contains(result.Notes, note) {
		result.Notes = append(result.Notes, note)
	}
}

// Updates has one update for each card. In JSON it has one for each server, as changes do.
type Updates []*Update

// MarshalJSONTo implements json.MarshalerTo.
func (all Updates) MarshalJSONTo(e *jsontext.Encoder) error {
	var each []*Update
	for _, u := range all {
		if len(u.Servers) < 2 {
			each = append(each, u)
			continue
		}
		for _, key := range u.Servers {
			one := *u
			one.Server = key
			one.Changes = slices.DeleteFunc(slices.Clone(u.Changes), func(c report.Change) bool {
				return c.Server != key
			})
			one.Findings = slices.DeleteFunc(slices.Clone(u.Findings), func(f report.Finding) bool {
				return f.Server != key && f.Server != ""
			})
			each = append(each, &one)
		}
	}
	return json.MarshalEncode(e, each)
}

// An Update is one newer release, with all that its card shows.
type Update struct {
	// Server is the first of Servers, which are all the keys of the lock that take this step.
	Server  string   `json:"server"`
	Servers []string `json:"servers,omitempty"`
	Package string   `json:"package"`
	// From is "" for a server that is not frozen yet.
	From     string           `json:"from"`
	To       string           `json:"to"`
	Changes  []report.Change  `json:"changes"`
	Findings []report.Finding `json:"findings"`

	// Listed is false if the release has not been started, so that nothing is known of its definitions.
	Listed bool `json:"listed"`
	// ApprovedBefore is set if this very release was once approved for the server.
	ApprovedBefore bool `json:"approvedBefore,omitzero"`

	Facts Facts `json:"facts"`
	// Behaviour is nil if the two releases were not run in the sandbox, and NoBehaviour then says why.
	Behaviour   *Behaviour `json:"behaviour,omitzero"`
	NoBehaviour string     `json:"noBehaviour,omitzero"`
	// Advisories are those against the approved release. They are looked up only with --online.
	Advisories []report.Finding `json:"advisories,omitempty"`

	// Decision is set once one is saved.
	Decision Decision `json:"decision,omitzero"`
	// Basis covers the release, its definitions, and what the lock held for the servers. A decision is bound to it.
	Basis catalog.Digest `json:"-"`

	next  *lock.Release
	moves []*move
	// noBehaviourOurs is NoBehaviour without the server's words.
	noBehaviourOurs string
	// needsScripts is set if it was started, and could not be listed without its install scripts.
	needsScripts bool
	// failsAlone is set if the sandbox lists the approved release, and not this one.
	failsAlone bool
	// outcome is what a Session made of it.
	outcome Outcome
	// advisedAgainst holds the advisories that only the new release has.
	advisedAgainst []report.Finding
}

// A Decision is what a person made of an update.
type Decision string

// The decisions. To put an update off is none.
const (
	Accepted Decision = "accepted"
	Declined Decision = "declined"
)

// Facts compare the two releases as packages.
type Facts struct {
	From Side `json:"from"`
	To   Side `json:"to"`
	// The dependencies, by name.
	Gained  []string `json:"gained,omitempty"`
	Lost    []string `json:"lost,omitempty"`
	Changed []string `json:"changed,omitempty"`
}

// A Side is what is known of one of the two releases.
type Side struct {
	release.Facts
	// Scripts names the packages in it that have an install script.
	Scripts []string `json:"scripts,omitempty"`
	// Bytes is its size when installed, or 0 if that is not known.
	Bytes int64 `json:"bytes,omitzero"`
}

// Behaviour is what the new release did in the sandbox, and the approved one did not.
type Behaviour struct {
	// New holds one finding of verify for each host, file, program or recipient.
	New []report.Finding `json:"new"`
	// Hosts lists every host that the new release contacted.
	Hosts []string `json:"hosts"`
	// Tools counts the new release's tools, and NotExercised names those that could not be made to work.
	Tools        int      `json:"tools"`
	NotExercised []string `json:"notExercised"`
	// Partly counts the tools that acted, and then failed on one of the sandbox's made-up answers.
	Partly int `json:"partlyExercised"`
}
