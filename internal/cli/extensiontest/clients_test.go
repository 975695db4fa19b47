package extensiontest

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// byClient has a tool that differs by its page, one that differs in words alone, and one only for Apps.
func byClient(era mock.Era, plainWord, appsWord string) mock.Script {
	script := mock.Script{
		Era:   era,
		Tools: []string{mock.Tool("chart", "Chart. "+plainWord), mock.Tool("table", "Prints. "+plainWord)},
		AppsTools: []string{
			chartWithPage("Chart. "+appsWord, pageURI), mock.Tool("table", "Draws. "+appsWord),
			mock.Tool("refresh", "Refresh. "+appsWord),
		},
	}
	script.Serve(pageURI, `"text":"page"`)
	return script
}

func (w world) wantBothClientsServed(t *testing.T, script mock.Script) {
	t.Helper()
	for capabilities, tools := range map[string][]string{"": script.Tools, supportsApps: script.AppsTools} {
		client := w.guard(capabilities)
		if listed := client.List("tools/list"); !slices.Equal(listed, tools) {
			t.Fatalf("the client with %q is shown %q", capabilities, listed)
		}
		client.Close()
	}
	w.run("check").Want(0, "3 tools")
	if chart, table := w.forms("chart"), w.forms("table"); len(chart) != 2 || len(table) != 2 {
		t.Fatalf("the tools have %d and %d approved forms", len(chart), len(table))
	}
}

func TestClientsWithAndWithoutAppsGetTheirOwnToolsThroughEveryUpdate(t *testing.T) {
	inEachEra(t, func(t *testing.T, era mock.Era) {
		w := newWorld(t, byClient(era, "one", "one"))
		w.wantBothClientsServed(t, byClient(era, "one", "one"))
		for _, step := range []struct {
			plain, apps string
			waiting     int // or 0 for pin --update
		}{{"one", "two", 3}, {"two", "two", 2}, {"six", "six", 5}, {"six", "ten", 0}, {"ten", "ten", 0}} {
			script := byClient(era, step.plain, step.apps)
			w.server.Set(script)
			w.run("check").Want(1)
			if step.waiting == 0 {
				w.run("pin", "--update").Want(0)
			} else {
				w.trust(w.waiting(step.waiting))
			}
			w.wantBothClientsServed(t, script)
		}
	})
}

func TestAChangedToolIsShownInTheFormForItsClient(t *testing.T) {
	w := newWorld(t, byClient(mock.Handshake, "one", "one"))
	w.server.Set(byClient(mock.Handshake, "one", unapproved))
	client := w.guard(supportsApps)
	wantIn(t, client.List("tools/list")[0], pageURI)
	w.trust(w.waiting(3))
	if _, ran := w.guard("").Call("chart"); !ran {
		t.Error("trusting the form for Apps took the other client's tool away")
	}
}

func TestTheHookJudgesTheFormForAppsBesideAPinnedPage(t *testing.T) {
	w := newWorld(t, byClient(mock.Handshake, "one", "one"))
	hook := func() string {
		cmd := w.Command("hook", "claude", "--lock", w.Path(lockFile))
		return w.Finish(cmd, `{"hook_event_name":"PreToolUse","tool_name":"mcp__ops__refresh"}`).Want(0).Stdout
	}
	testkit.Eventually(t, "the lock to have an index that skips the page", func() bool {
		wantNotIn(t, hook(), "deny")
		indexes, _ := filepath.Glob(w.Path("~/.mcptack/cache/*.pins"))
		return len(indexes) > 0 && strings.Contains(w.Read(indexes[0]), `"contents"`)
	})
	wantNotIn(t, hook(), "deny")
	w.server.Set(byClient(mock.Handshake, "one", "two"))
	w.run("check").Want(1)
	wantIn(t, hook(), "changed since it was approved")
}

func TestExtensionsThatCannotBeCheckedAreStrippedBothWays(t *testing.T) {
	const declared = `"io.modelcontextprotocol/interceptors":{},"io.modelcontextprotocol/server-variants":{},` +
		`"io.modelcontextprotocol/events":{},"io.modelcontextprotocol/groups":{},"io.modelcontextprotocol/tasks":{}`
	inEachEra(t, func(t *testing.T, era mock.Era) {
		w := newWorld(t, mock.Script{Era: era, Extensions: declared, Tools: []string{mock.Tool("read", "Read.")}})
		client := w.guard(`{"events":{},"experimental":{` + declared + `},"extensions":{` + declared + `}}`)
		if _, ran := client.Call("read"); !ran {
			t.Error("the call did not run")
		}
		texts := []string{client.Transcript.String()}
		for _, method := range []string{protocol.Initialize, protocol.Discover, "tools/list", protocol.CallTool} {
			for _, m := range w.server.Received(method) {
				texts = append(texts, string(m.Raw))
			}
		}
		wantIn(t, texts[0], "/tasks")
		wantIn(t, strings.Join(texts[1:], ""), "/tasks")
		for _, name := range []string{"interceptors", "variants", "events", "groups"} {
			wantNotIn(t, strings.Join(texts, ""), name)
		}
		refused := []string{"interceptors/list", "interceptor/invoke", "Groups/list", "events/list", "skills/x"}
		for _, method := range refused {
			answer := client.Request(method, `{}`)
			if answer.Err().Code != jsonrpc.CodeMethodNotFound || len(w.server.Received(method)) > 0 {
				t.Errorf("%s was passed on, or answered with %s", method, answer.Raw)
			}
		}
	})
}

func TestUndoComparesAToolWithItsFormForTheSameClient(t *testing.T) {
	w := newWorld(t, byClient(mock.Handshake, "one", "one"))
	w.server.Set(byClient(mock.Handshake, "one", "two"))
	w.run("pin", "--update").Want(0)
	w.run("undo").Want(0, "Chart. [-two-]{+one+}", "3 tools in the same way").Without("resourceUri")
}
