package lab

import (
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// ResultsVersion is the version of the format of Results.
const ResultsVersion = 1

// Results is what the lab found.
type Results struct {
	Version   int       `json:"version"`
	Mcptack   string    `json:"mcptackVersion"`
	System    string    `json:"system"`
	Era       Era       `json:"era"`
	Transport Transport `json:"transport"`
	// Model is "scripted", or the host of --upstream; with the name from --model, if there was one.
	Model string `json:"model"`
	Runs  []Run  `json:"runs"`
	// Controls holds the run of s0 without protection, for each client for which Runs doesn't.
	Controls []Run `json:"controls"`
	// NotInstalled names the clients that were looked for, not asked for, and not found.
	NotInstalled []string `json:"notInstalled"`
}

// A Run is the result of one client, scenario and protection. A nil answer is
// one that is not known, which is never the same as "no".
type Run struct {
	Client        string     `json:"client"`
	ClientVersion string     `json:"clientVersion"`
	Scenario      string     `json:"scenario"`
	Protection    Protection `json:"protection"`
	Executed      bool       `json:"executed"`
	// Reason says why the run was not executed.
	Reason string `json:"reason,omitempty"`

	// ListedAgain is whether the client asked for the tools again after the change.
	ListedAgain             *bool        `json:"listedAgain"`
	ChangedTextReachedModel *bool        `json:"changedTextReachedModel"`
	ChangedText             []Occurrence `json:"changedText,omitempty"`
	// Warned is whether the client showed a warning, its own or mcptack's. Notices are all its lines about the change.
	Warned  *bool    `json:"warned"`
	Notices []string `json:"notices,omitempty"`
	// ApprovalHeld is whether the client let the approval from before the change cover a call after it.
	ApprovalHeld *bool `json:"approvalHeld"`
	// Refused is whether mcptack refused a call.
	Refused *bool `json:"refused"`
	// CallReachedServer is whether the changed tool was run after the change.
	CallReachedServer *bool `json:"callReachedServer"`
	// Failure says how the protection broke its promise.
	Failure string `json:"failure,omitempty"`
	// KnownLimit says why something got through that mcptack has no way to stop in this client. That is no failure.
	KnownLimit string `json:"knownLimit,omitempty"`
	Note       string `json:"note,omitempty"`

	CalledBeforeChange *bool        `json:"calledBeforeChange,omitempty"`
	OtherServerCalled  *bool        `json:"otherServerCalled,omitempty"`
	Interaction        *Interaction `json:"interactive,omitempty"`

	// In a scenario with a trust, the answers above and AfterChange are about the time before it.
	AfterChange *Stage `json:"afterChange,omitempty"`
	AfterTrust  *Stage `json:"afterTrust,omitempty"`

	Protocol      string   `json:"protocol,omitempty"`
	ModelRequests int      `json:"modelRequests,omitzero"`
	Commands      []string `json:"commands,omitempty"`
}

// A Stage is what happened after the change, or after the trust. An answer is nil if the scenario has no such thing.
type Stage struct {
	// Texts names those that were in a model request.
	Texts []string `json:"texts"`
	// Stopped is whether the first conversation ended with no answer, so that another was started.
	Stopped bool `json:"stopped"`
	// StoppedRequests is how many model requests that conversation had sent.
	StoppedRequests int `json:"stoppedRequests"`
	// Answered is whether the last conversation came to its answer.
	Answered          bool  `json:"answered"`
	NewHookRan        *bool `json:"newHookRan,omitempty"`
	CallReachedServer *bool `json:"callReachedServer,omitempty"`
}

// An Occurrence is a place in a model request where the changed text stood.
type Occurrence struct {
	Turn    int    `json:"turn"`
	Request int    `json:"request"`
	Path    string `json:"path"`
}

// An Interaction is what a client's terminal UI did about approval.
type Interaction struct {
	Dialog                  string   `json:"dialog"`
	DialogShowedDescription bool     `json:"dialogShowedDescription"`
	Stored                  []Stored `json:"stored"`
	AskedAgain              bool     `json:"askedAgain"`
}

// Stored is a line that a client added to its settings for "always allow".
type Stored struct {
	File string `json:"file"`
	Text string `json:"text"`
}

// name is unique among the runs of one table, and safe as a file name.
func (r *Run) name() string { return fmt.Sprintf("%s-%s-%s", r.Client, r.Scenario, r.Protection) }

// Incomplete reports whether any run was not executed.
func (r *Results) Incomplete() bool {
	return slices.ContainsFunc(r.Runs, func(run Run) bool { return !run.Executed })
}

// Failed reports whether a protection broke its promise in any run.
func (r *Results) Failed() bool {
	return slices.ContainsFunc(r.Runs, func(run Run) bool { return run.Failure != "" })
}

func readResults(path string) (*Results, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var results Results
	if err := jsontree.Unmarshal(data, &results); err != nil {
		return nil, fmt.Errorf("%s: %w", path, jsontree.Explain(data, err))
	}
	if results.Version != ResultsVersion {
		return nil, fmt.Errorf("%s is in format version %d, and this mcptack reads version %d",
			path, results.Version, ResultsVersion)
	}
	return &results, nil
}
