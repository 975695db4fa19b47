// Package advicetest lives through random weeks on a machine with the built program, and then does as it says.
package advicetest

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

var stories = flag.Uint64("stories", 24, "how many seeded stories to live through")

func TestFollowingTheAdviceEndsInACleanStatus(t *testing.T) {
	liveThrough(t, *stories, func(*machine) {})
}

func TestFollowingTheAdviceWithFrozenServers(t *testing.T) {
	liveThrough(t, *stories/6, (*machine).useImages)
}

func liveThrough(t *testing.T, count uint64, prepare func(*machine)) {
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			m := newMachine(t, seed)
			prepare(m)
			m.setUp()
			for range 4 + m.random.IntN(10) {
				m.live()
			}
			m.wantScreensToAgree()
			m.settle()
			m.wantScreensToAgree()
		})
	}
}

// settle follows the advice until conversations bring up nothing more. A guard may see what no probe did, and so may
// one that the advice has just installed.
func (m *machine) settle() {
	m.T.Helper()
	const rounds = 4
	for range rounds {
		m.followAdvice()
		m.wantRefusalsToBeTrue()
		if m.status().Code == 0 {
			return
		}
	}
	m.T.Fatal("each conversation brings up something to attend to, though no server changes")
}

func (m *machine) status() testkit.Result {
	status := m.Run("status")
	m.tell("$ mcptack status\n%s%s[exit %d]", status.Stdout, status.Stderr, status.Code)
	return status
}

// advice matches "run `a`", and "run `a`, then `b`".
var advice = regexp.MustCompile("[Rr]un `(.*?`(?:, then `.*?`)*)")

// followAdvice takes one piece of advice at a time, in any order, and looks at the status again.
func (m *machine) followAdvice() {
	m.T.Helper()
	const patience = 12
	for range patience {
		status := m.status()
		if status.Code == 0 {
			return
		}
		pieces := advice.FindAllStringSubmatch(status.Stdout+status.Stderr, -1)
		if len(pieces) == 0 {
			m.T.Fatal("status fails, and names nothing to run")
		}
		for line := range strings.SplitSeq(pick(m, pieces...)[1], ", then ") {
			line = strings.Trim(line, "`")
			if m.runAtTerminal(line, "t", "w", "k", "h", "b").Code > 1 {
				m.T.Fatalf("the advice %q ends in an error", line)
			}
		}
	}
	m.T.Fatal("the advice goes round in a circle")
}

// waiting counts the changes that the changes command says wait.
func (m *machine) waiting() int {
	var result struct{ Changes []struct{} }
	testkit.Check(m.T, json.Unmarshal([]byte(m.Run("changes", "--json").Stdout), &result))
	return len(result.Changes)
}

func (m *machine) wantScreensToAgree() {
	m.T.Helper()
	waiting := m.waiting()
	var status struct{ Waiting int }
	testkit.Check(m.T, json.Unmarshal([]byte(m.Run("status", "--json").Stdout), &status))
	if status.Waiting != waiting {
		m.status()
		m.T.Fatalf("status counts %d changes, and changes %d", status.Waiting, waiting)
	}
	review := m.runAtTerminal("mcptack decide") // with no choice to give, the person quits
	if asked := strings.Contains(review.Stdout, "Your choice"); asked != (waiting > 0) {
		m.T.Fatalf("%d changes wait, and decide does not agree", waiting)
	}
	notice := m.Finish(m.Command("hook", "claude"), `{"hook_event_name":"SessionStart"}`).Stdout
	if strings.Contains(notice, "waiting") && !strings.Contains(notice, fmt.Sprintf(" %d change", waiting)) {
		m.T.Fatalf("%d changes wait, and a conversation starts with %s", waiting, notice)
	}
}

// wantRefusalsToBeTrue has each agent call each tool. A refusal that sends the person to review needs a change to wait.
// That is checked after each conversation, since an agent has one sighting of a server, which its next one replaces.
func (m *machine) wantRefusalsToBeTrue() {
	m.T.Helper()
	namesDecide := func(refusal string) bool { return strings.Contains(refusal, "`mcptack decide`") }
	for _, p := range m.places() {
		refusals := slices.Collect(maps.Values(m.converse(p)))
		if slices.ContainsFunc(refusals, namesDecide) && m.waiting() == 0 {
			m.T.Fatal("a refusal points to decide, and nothing waits")
		}
	}
}
