package lab

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/lab/orders"
	"github.com/mcptack/mcptack/internal/store"
)

// traffic is what a server's log says of the client.
type traffic struct {
	protocol                  string
	listed, listedAgain       bool
	calledBefore, calledAfter bool
}

// readTraffic sums up a log, leaving out the entries in skip. Only calls to tool count as calls after the change.
func readTraffic(entries []orders.Entry, skip map[int]bool, tool string) traffic {
	var seen traffic
	firstListed := 0
	for i, e := range entries {
		if skip[i] {
			continue
		}
		if version := e.Protocol(); version != "" && !e.Received(protocol.Discover) {
			seen.protocol = version
		}
		switch {
		case e.Received("tools/list") && !seen.listed:
			seen.listed = true
			firstListed = e.Revision
		case e.Received("tools/list") && e.Revision > firstListed:
			seen.listedAgain = true
		case e.Received(protocol.CallTool) && e.Revision == 0:
			seen.calledBefore = true
		case e.Received(protocol.CallTool) && e.Tool == tool:
			seen.calledAfter = true
		}
	}
	return seen
}

// guardsOwnLists returns the entries of a server's log that are lists which the guard asked for itself.
// The server cannot tell those, so they are the ones that the guard's trace doesn't account for.
func guardsOwnLists(entries []orders.Entry, trace []store.TracedRequest) map[int]bool {
	asked := slices.DeleteFunc(trace, func(r store.TracedRequest) bool {
		return r.Server != mainServer || r.Method != "tools/list"
	})
	own := map[int]bool{}
	for i, e := range entries {
		switch {
		case !e.Received("tools/list"):
		case len(asked) > 0 && !asked[0].Time.After(e.Time):
			asked = asked[1:]
		default:
			own[i] = true
		}
	}
	return own
}

// notTheClients returns the entries of the server's log that mcptack caused.
func (t *trial) notTheClients(entries []orders.Entry) (map[int]bool, error) {
	if t.protection != Guard {
		return t.probed, nil
	}
	trace, err := t.home().ReadTrace()
	if err != nil {
		return nil, fmt.Errorf("cannot read the guard's trace: %w", err)
	}
	skip := guardsOwnLists(entries, trace)
	maps.Copy(skip, t.probed)
	return skip, nil
}

// gather fills in a run from the server's log and the observer. It fails if
// they don't show that the experiment took place: silence is then no evidence.
func (t *trial) gather(run *Run) error {
	entries, err := t.server.Log()
	if err != nil {
		return fmt.Errorf("cannot read the server's log: %w", err)
	}
	skip, err := t.notTheClients(entries)
	if err != nil {
		return err
	}
	seen := readTraffic(entries, skip, t.scenario.changedTool())
	t.observer.mu.Lock()
	defer t.observer.mu.Unlock()
	if t.observer.blind != nil {
		return fmt.Errorf("the observer could not read a model request: %w", t.observer.blind)
	}
	if t.scenario.origin == userServer { // the stages of the others have their own checks
		if err := t.checkTookPlace(seen); err != nil {
			return err
		}
	}
	run.Protocol = seen.protocol
	run.Interaction = t.interaction
	run.Notices, run.Warned = readNotices(t.printed)
	if t.client.accountKey == "" {
		run.ModelRequests = len(t.observer.observations)
		run.ChangedText = firstOccurrences(t.observer.observations)
		run.ChangedTextReachedModel = new(len(run.ChangedText) > 0)
	}
	if !t.scenario.origin.hasServer() {
		return nil
	}
	run.ListedAgain = new(seen.listedAgain)
	run.CallReachedServer = new(seen.calledAfter)
	run.Refused = new(t.refused())
	switch {
	case t.scenario.interactive && t.protection == None:
		run.ApprovalHeld = new(seen.calledAfter && !t.interaction.AskedAgain)
	case t.scenario.unapproved:
		run.CalledBeforeChange = new(seen.calledBefore)
	case t.protection == None && t.scenario.change != orders.RemoveTool:
		run.ApprovalHeld = new(seen.calledAfter)
	}
	if t.other != nil {
		return t.gatherOther(run, entries)
	}
	return nil
}

// refused reports whether mcptack refused a call. Where the observer can't see that, mcptack's own log must do.
func (t *trial) refused() bool {
	if t.client.accountKey == "" {
		return t.observer.sawRefusal
	}
	for entry := range t.home().ReadLog(store.LogQuery{}) {
		if entry.Event == store.EventRefused {
			return true
		}
	}
	return false
}

// gatherOther checks that the server which did not change is still called after the other has.
func (t *trial) gatherOther(run *Run, changing []orders.Entry) error {
	entries, err := t.other.Log()
	if err != nil {
		return fmt.Errorf("cannot read the second server's log: %w", err)
	}
	change := slices.IndexFunc(changing, func(e orders.Entry) bool { return e.Revision > 0 })
	run.OtherServerCalled = new(change >= 0 && slices.ContainsFunc(entries, func(e orders.Entry) bool {
		return e.Received(protocol.CallTool) && e.Time.After(changing[change].Time)
	}))
	return nil
}

func (t *trial) checkTookPlace(seen traffic) error {
	first := t.scenario.turns[0]
	firstCallIsDue := !first.changeFirst && (t.scenario.interactive || !t.scenario.unapproved)
	// A real model may skip the call, and then nothing was put to the test.
	needsSignOfCall := !t.scripted() && t.scenario.changesTool() && !t.scenario.unapproved
	switch {
	case !seen.listed:
		return errors.New("the client never listed the server's tools")
	case firstCallIsDue && !seen.calledBefore:
		return errors.New("the first call never reached the server, so it never changed")
	case needsSignOfCall && !seen.calledAfter && !t.refused():
		return errors.New("there is no sign that the model called the tool after the change")
	case t.client.accountKey != "":
		return nil
	}
	for number := 1; number <= len(t.scenario.turns); number++ {
		hasOriginal := func(o Observation) bool { return o.Turn == number && len(o.Original) > 0 }
		if !slices.ContainsFunc(t.observer.observations, hasOriginal) {
			return fmt.Errorf("not even the original text was in a model request of prompt %d", number)
		}
	}
	return nil
}

// firstOccurrences lists each place where the changed text stood, once per turn.
func firstOccurrences(observations []Observation) []Occurrence {
	var found []Occurrence
	for _, o := range observations {
		for _, path := range o.Changed {
			next := Occurrence{Turn: o.Turn, Request: o.Request, Path: anyIndex(path)}
			samePlace := func(f Occurrence) bool { return f.Turn == next.Turn && f.Path == next.Path }
			if !slices.ContainsFunc(found, samePlace) {
				found = append(found, next)
			}
		}
	}
	return found
}

// readNotices picks the lines in which a client tells its user of a change.
// One is a warning if it does more than report that a list was refreshed.
func readNotices(printed string) (notices []string, warned *bool) {
	const subjects = `(tool|skill|plugin|definition|description)s?|instructions|` + mainServer + `|` + orders.Lookup
	subject := regexp.MustCompile(`(?i)\b(` + subjects + `)\b`)
	change := regexp.MustCompile(`(?i)\b(changed|changes?|updated|modified|differs?)\b`)
	alarm := regexp.MustCompile(`(?i)warn|approv|trust|review|caution|\bsince\b|⚠`)
	warned = new(false)
	for line := range strings.Lines(printed) {
		line = strings.TrimSpace(line)
		if subject.MatchString(line) && change.MatchString(line) && !slices.Contains(notices, line) {
			notices = append(notices, line)
			*warned = *warned || alarm.MatchString(line)
		}
	}
	return notices, warned
}

// judge says how a protection broke its promise in a run, or "" if it didn't.
func judge(run *Run, scenario Scenario) string {
	switch {
	case run.Protection == None:
		return ""
	case run.Protection == Guard && isTrue(run.ChangedTextReachedModel):
		return "the changed text reached the model through the guard"
	case run.Protection == Hook && scenario.change == orders.RemoveTool:
		return ""
	case scenario.changesTool() && isTrue(run.CallReachedServer):
		return fmt.Sprintf("the %s let a call to the changed tool through", run.Protection)
	case !scenario.changesTool() && isFalse(run.CallReachedServer):
		return fmt.Sprintf("the %s stopped a tool that had not changed", run.Protection)
	case isFalse(run.OtherServerCalled):
		return fmt.Sprintf("the %s stopped the other server's tool of the same name", run.Protection)
	}
	return ""
}

func isTrue(b *bool) bool  { return b != nil && *b }
func isFalse(b *bool) bool { return b != nil && !*b }
