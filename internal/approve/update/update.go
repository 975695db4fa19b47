// Package update finds newer releases of frozen servers, prepares what a person needs to decide on each, and carries
// the decision out.
package update

import (
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Report is the result of `mcptack update`.
type Report struct {
	Version int              `json:"version"`
	Errors  []report.Problem `json:"errors"`
	Updates []*Update        `json:"updates"`
}

// An Update is one newer release, with all that its card shows.
type Update struct {
	Server   string           `json:"server"`
	Package  string           `json:"package"`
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
