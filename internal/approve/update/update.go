// Package update finds newer releases of frozen servers, prepares what a person needs to decide on each, and carries
// the decision out.
package update

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/report"
)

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

	current []*move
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
			one.Changes = slices.DeleteFunc(slices.Clone(u.Changes), func(c report.Change) bool { return c.Server != key })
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

// A move is an update's share in one key of the lock.
type move struct {
	key  string
	from *lock.Release // nil for a server that is not frozen
	// starts are the launches that get the new release, and others are the key's remaining ones.
	starts, others []*start
	// isAsked is set if --to named the version.
	isAsked bool
	// earlier holds the pins from when the new release was last approved, or is nil.
	earlier *lock.Server
}

// A start is one launch of a server.
type start struct {
	set     *source.Set
	target  *source.Target // it has at most one entry
	request *release.Request
	// runs is the release that was approved for it when it was found, or nil.
	runs *lock.Release
	// What the new release and the approved one listed under the same conditions. Nil is not known.
	after, before catalog.Catalog
}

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
}
