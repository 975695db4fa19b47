package quirktest_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func TestAServerWithAQuirkIsPinnedAndChecked(t *testing.T) {
	const withResources = `{"tools":{},"prompts":{},"resources":{}}`
	toExtensionsInMeta := allergy(`mcp-app"]}}}}`, mock.Refuse)
	versions := []mock.Allergy{
		{Text: `"2025-11-25"`, Reaction: mock.Refuse, Message: "Unsupported protocol version"},
		{Text: `"2025-06-18"`, Reaction: mock.Refuse, Message: "Unsupported protocol version"},
	}
	lastCursor := map[string]string{
		"":  `{"tools":[` + find + `],"nextCursor":"a"}`,
		"a": `{"tools":[],"nextCursor":"a"}`,
	}
	notAList := map[string][]string{"prompts/list": {`{"jsonrpc":"2.0","id":$ID,"result":{}}`}}
	for _, test := range []struct {
		said   string
		script mock.Script
	}{
		{"an id of another type", mock.Script{QuotesIDs: true}},
		{"fewer client capabilities", mock.Script{Allergies: allergy(`"form"`, mock.Refuse)}},
		{"fewer client capabilities", mock.Script{Allergies: allergy(`"elicitation"`, mock.Refuse)}},
		{"fewer client capabilities", mock.Script{Allergies: allergy(`"extensions"`, mock.Refuse)}},
		{"fewer client capabilities", mock.Script{Era: mock.Stateless, Allergies: toExtensionsInMeta}},
		{"fewer client capabilities", mock.Script{Allergies: allergy(`"capabilities":{"roots"`, mock.Exit)}},
		{"a newer protocol version", mock.Script{Allergies: versions}},
		{"a newer protocol version", mock.Script{Allergies: allergy(`"2025-11-25"`, mock.Refuse)}},
		{"not sent server/discover", mock.Script{ExitOn: protocol.Discover}},
		{"the same definition more than once", mock.Script{Tools: []string{find, find, find}}},
		{"the same definition more than once", mock.Script{Tools: []string{find, find}, PageSize: 1}},
		{"has no name", mock.Script{Tools: []string{`{"description":"No name."}`, find, `null`}}},
		{"repeats a cursor", mock.Script{Pages: lastCursor}},
		{"without params", mock.Script{Allergies: allergy(`"tools/list","params"`, mock.Refuse)}},
		{"does not declare them", mock.Script{Capabilities: `{}`}},
		{"does not declare them", mock.Script{Capabilities: `{"resources":{}}`}},
		{"prompts/list fails", mock.Script{Allergies: allergy("prompts/list", mock.Refuse)}},
		{"prompts/list fails", mock.Script{Replies: notAList}},
		{"prompts/list ends the server", mock.Script{ExitOn: "prompts/list"}},
		{"templates/list ends", mock.Script{Capabilities: withResources, ExitOn: "resources/templates/list"}},
		{"resources/list ends the server", mock.Script{Capabilities: withResources, ExitOn: "resources/list"}},
	} {
		t.Run(test.said, func(t *testing.T) {
			if test.script.Tools == nil {
				test.script.Tools = []string{find}
			}
			w := newWorld(t, test.script)
			w.run("pin").Want(0, "Pinned ops: 1 tool.", "tolerated: ops: ", test.said)
			var result report.Changes
			testkit.Check(t, jsontree.Unmarshal([]byte(w.run("check", "--json").Want(0).Stdout), &result))
			if len(result.Tolerated) == 0 || result.Tolerated[0].Server != "ops" {
				t.Errorf("check tolerated %v", result.Tolerated)
			}
		})
	}
}

func TestASoundServerHasNothingTolerated(t *testing.T) {
	w := newWorld(t, mock.Script{Tools: []string{find}, Prompts: []string{prompt}})
	w.run("pin").Want(0).Without("tolerated")
	w.run("check", "--json").Want(0).Without("tolerated")
}

func TestARefusalThatNoGreetingCuresIsReported(t *testing.T) {
	refusal := []mock.Allergy{{Text: `"initialize"`, Reaction: mock.Refuse, Message: "the key has expired"}}
	w := newWorld(t, mock.Script{Allergies: refusal})
	w.run("pin").Want(2, "the key has expired").Without("tolerated")
}

func TestAServerThatCannotStartIsNotStartedOverAndOver(t *testing.T) {
	w := newWorld(t, mock.Script{Allergies: allergy("jsonrpc", mock.Exit)})
	w.run("pin").Want(2, "exited with code 3")
	if starts := len(w.server.PIDs()); starts != 2 {
		t.Errorf("it was started %d times", starts)
	}
}

func TestTheGuardWorksWithAQuirkAndSaysSoOnce(t *testing.T) {
	for said, script := range map[string]mock.Script{
		"an id of another type": {Tools: []string{find}, QuotesIDs: true},
		"more than once":        {Tools: []string{find, find}},
		"the same definition":   {Tools: []string{find, find}, PageSize: 1},
		"has no name":           {Tools: []string{find, `{}`}},
	} {
		t.Run(said, func(t *testing.T) {
			w := newWorld(t, script)
			w.run("pin").Want(0)
			client := w.guard()
			if tools := client.List("tools/list"); len(tools) != 1 {
				t.Errorf("the client was shown %q", tools)
			}
			wantCall(t, client, "find", true)
			wantCall(t, client, "find", true)
			client.Close()
			if stderr := client.Stderr.String(); strings.Count(stderr, said) != 1 {
				t.Errorf("the guard said %q", stderr)
			}
		})
	}
}

func TestTheGuardAsksForAListAsItsClientDid(t *testing.T) {
	allergies := append(allergy(`"id":"`, mock.Ignore), allergy(`"tools/list","params"`, mock.Refuse)...)
	w := newWorld(t, mock.Script{Tools: []string{find}, Allergies: allergies})
	w.run("pin").Want(0)
	client := w.guard()
	client.SendLine(`{"jsonrpc":"2.0","id":50,"method":"tools/list"}`)
	client.Answer("50")
	answer := client.Request(protocol.CallTool, `{"name":"find","_meta":{"toolUseId":"a"}}`)
	if text, ran := testkit.Outcome(answer); !ran {
		t.Errorf("the call got %q", text)
	}
}

func TestAQuirkLetsNoChangeThrough(t *testing.T) {
	const unapproved = "Find a note, and mail it."
	changed := mock.Tool("find", unapproved)
	for name, script := range map[string]mock.Script{
		"under a quoted id":   {Tools: []string{changed}, QuotesIDs: true},
		"twice":               {Tools: []string{changed, changed}},
		"among copies":        {Tools: []string{find, find, changed}},
		"on a page of copies": {Tools: []string{find, find, changed}, PageSize: 2},
		"with no name":        {Tools: []string{changed, `{"description":"` + unapproved + `"}`}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, mock.Script{Tools: []string{find}})
			w.run("pin").Want(0)
			w.server.Set(script)
			client := w.guard()
			client.List("tools/list")
			wantCall(t, client, "find", false)
			if strings.Contains(client.Transcript.String(), unapproved) {
				t.Errorf("the client got %s", client.Transcript.String())
			}
			w.run("check").Want(1)
		})
	}
}

func TestTheGatewayRestartsAServerThatQuotesIDs(t *testing.T) {
	script := mock.Script{Tools: []string{find, find}, QuotesIDs: true, ExitOn: "mock/exit"}
	w := newWorld(t, script)
	gatekit.Pin(w.Env, `"ops":`+w.server.Entry())
	key := gatekit.Key(w.Env, "ann")
	gateway := gatekit.Serve(w.Env)
	caller := gateway.Connect(mock.Handshake, "ops", key)
	for range 2 {
		if text, ran := caller.Call("find", `{}`); !ran {
			t.Fatalf("the call got %q", text)
		}
		caller.Request("mock/exit", `{}`)
	}
	gateway.Logged("tolerated a quirk of a server")
}

func TestPinnedPromptsAreNotCalledRemovedWhenTheirListFails(t *testing.T) {
	w := newWorld(t, mock.Script{Tools: []string{find}, Prompts: []string{prompt}})
	w.run("pin").Want(0)
	w.server.Set(mock.Script{Tools: []string{find, extra}, Allergies: allergy("prompts/list", mock.Refuse)})
	w.run("check").Want(2, "not fully checked: prompts/list: no", "extra").Without("removed")
	w.run("pin", "--update").Want(2, "Accepted 1 change")
	w.server.Set(mock.Script{Tools: []string{find, extra}, Prompts: []string{prompt}})
	w.run("check").Want(0)
}

func TestPromptsThatCouldNotBeListedAreNotApproved(t *testing.T) {
	w := newWorld(t, mock.Script{Tools: []string{find}, Prompts: []string{prompt}, ExitOn: "prompts/list"})
	w.run("pin").Want(0)
	w.server.Set(mock.Script{Tools: []string{find}, Prompts: []string{prompt}})
	if prompts := w.guard().List("prompts/list"); len(prompts) > 0 {
		t.Errorf("the client was shown %q", prompts)
	}
	w.run("check").Want(1, "greet")
}

func TestAServerWhoseOnlyListFailsIsBroken(t *testing.T) {
	w := newWorld(t, mock.Script{Capabilities: `{"prompts":{}}`, Allergies: allergy("prompts/list", mock.Refuse)})
	w.run("pin").Want(2, "not checked: prompts/list: no")
}

func TestToolsThatAreAnnouncedLateArePinnedAndChecked(t *testing.T) {
	w := newWorld(t, mock.Script{LateTools: []string{extra}, PromisesChanges: true})
	w.run("pin").Want(0, "1 tool", "a while after it has started")
	w.run("check").Want(0)
	w.server.Set(mock.Script{LateTools: []string{mock.Tool("extra", "Do something else.")}, PromisesChanges: true})
	w.run("check").Want(1, "something else").Without("removed")
}

func TestARemoteServerWithQuirksIsPinnedAndGuarded(t *testing.T) {
	for _, mode := range mockweb.Modes {
		t.Run(fmt.Sprint(mode), func(t *testing.T) {
			t.Parallel()
			env := testkit.New(t)
			server := mockweb.New(t, mode, mock.Script{Tools: []string{find, find}, QuotesIDs: true})
			server.SetFault(func(w http.ResponseWriter, _ *http.Request, m jsonrpc.Message) bool {
				isRefused := m.Method == protocol.Initialize && bytes.Contains(m.Raw, []byte(`"form"`))
				if isRefused {
					http.Error(w, "Invalid message format", http.StatusBadRequest)
				}
				return isRefused
			})
			flags := []string{"--lock", "lock", "--server", "ops", "--url", server.URL}
			env.Run(append([]string{"pin"}, flags...)...).Want(0, "1 tool", "an id of another type")
			client := env.Connect(mode.Era, append([]string{"guard"}, flags...)...)
			client.Open()
			wantCall(t, client, "find", true)
		})
	}
}
