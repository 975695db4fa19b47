package extensiontest

import (
	"regexp"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

var mark = regexp.MustCompile(`(?s)"rejected": \[.*?\],`)

// olderWorld has a lock as an earlier release wrote it for the script: of a plain client's tools, and with no mark.
func olderWorld(t *testing.T, script mock.Script) world {
	w := newWorld(t, mock.Script{Tools: script.Tools})
	w.Write(lockFile, mark.ReplaceAllString(w.Read(lockFile), ""))
	w.server.Set(script)
	return w
}

func TestAServerThatAnEarlierReleasePinnedKeepsWorkingUntilItsOwnerPinsTheRest(t *testing.T) {
	withApps := func(word string) mock.Script {
		script := serving(mock.Handshake, word)
		script.AppsTools = append(script.Tools, mock.Tool("refresh", "Refresh."))
		return script
	}
	w := olderWorld(t, withApps(approved))
	before := w.Read(lockFile)
	client := w.guard("")
	wantByEveryRoute(t, client, approved)
	w.run("check").Want(0, "are not checked").Without("1 skill")
	w.run("pin").Want(0, "Nothing new")
	w.run("changes").Want(0)
	if w.Read(lockFile) != before {
		t.Fatal("the lock changed")
	}

	offer := regexp.MustCompile("To pin those, run `mcptack (.*?)`").FindStringSubmatch(w.run("status").Stdout)
	if offer == nil {
		t.Fatal("status offers nothing")
	}
	w.Run(strings.Fields(offer[1])...).Want(0, "checked from now on", "refresh")
	w.run("status").Without("earlier mcptack")
	w.server.Set(withApps(unapproved))
	wantByEveryRoute(t, client, approved)

	w.run("undo").Want(0)
	wantByEveryRoute(t, client, unapproved)
	wantIn(t, w.Read(lockFile), `"version": 1`)
}

func TestAnOlderEntryWithNothingToAddChangesOnlyIfItIsNamed(t *testing.T) {
	w := olderWorld(t, mock.Script{Tools: []string{mock.Tool("read", "Read.")}})
	w.run("pin", "--update").Want(0, "Nothing new")
	w.run("status").Without("earlier mcptack")
	w.run("pin", "--update", "--server", "ops").Want(0, "checked from now on")
	wantIn(t, w.Read(lockFile), `"recorded"`)
}

func TestAServerThatHadNoneKeepsVersionOneAndItsFirstSkillWaits(t *testing.T) {
	w := newWorld(t, mock.Script{Tools: serving(mock.Handshake, approved).Tools})
	wantIn(t, w.Read(lockFile), `"version": 1`)
	w.server.Set(serving(mock.Handshake, unapproved))
	client := w.guard(supportsApps)
	everyRoute(client)
	wantIn(t, ask(client, protocol.ReadResource, pageURI), "mcptack decide")
	wantNotIn(t, client.Transcript.String(), unapproved)
	w.run("check").Want(1, "added skill")
}

func TestTrustingThePageOfAnOlderEntrysToolKeepsItForOtherClients(t *testing.T) {
	script := mock.Script{Tools: []string{mock.Tool("chart", "Chart.")}}
	script.AppsTools = []string{chartWithPage("Chart.", pageURI)}
	w := olderWorld(t, script)
	w.guard(supportsApps).List("tools/list")
	w.trust(w.waiting(1))
	for _, capabilities := range []string{"", supportsApps} {
		if _, ran := w.guard(capabilities).Call("chart"); !ran {
			t.Errorf("the client with %q is refused", capabilities)
		}
	}
}
