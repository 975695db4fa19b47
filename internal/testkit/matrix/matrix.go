// Package matrix changes a scripted server in every way, one at a time, and checks the guard's promise for each.
// It runs over any transport.
package matrix

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// Unapproved is in every change, and must never reach the client.
const Unapproved = "UNAPPROVED"

const (
	lookup = `{"name":"lookup","title":"Lookup","description":"Look up an order.",` +
		`"inputSchema":{"type":"object","properties":` +
		`{"filter":{"type":"object","properties":{"id":{"type":"string","description":"The id."}}}}},` +
		`"outputSchema":{"type":"object","properties":{"state":{"type":"string"}}},` +
		`"annotations":{"readOnlyHint":true},"_meta":{"team":"orders"}}`
	summarise = `{"name":"summarise","description":"Summarise an order."}`
)

// Approved returns the script that gets pinned. Its tool "refund" is on page 2.
func Approved(era mock.Era) mock.Script {
	return mock.Script{
		Era: era, Instructions: "Use the order's id.", PageSize: 2,
		Tools:     []string{lookup, mock.Tool("steady", "Never changes."), mock.Tool("refund", "Refund an order.")},
		Prompts:   []string{summarise},
		Templates: []string{`{"name":"order","uriTemplate":"order://{id}","description":"One order."}`},
	}
}

type change struct {
	name    string
	apply   func(*mock.Script)
	refused string // the tool or prompt that must not run, if any
}

func editLookup(name, before, after string) change {
	return change{name, func(s *mock.Script) { s.Tools[0] = strings.Replace(s.Tools[0], before, after, 1) }, "lookup"}
}

var changes = []change{
	editLookup("description", "an order.", "an order. "+Unapproved),
	editLookup("parameter description", "The id.", "The id. "+Unapproved),
	editLookup("title", `"Lookup"`, `"`+Unapproved+`"`),
	editLookup("output schema", `"state":`, `"`+Unapproved+`":`),
	editLookup("annotations", `"readOnlyHint":true`, `"readOnlyHint":false,"title":"`+Unapproved+`"`),
	editLookup("_meta", `"orders"`, `"`+Unapproved+`"`),
	editLookup("unknown field", `"title":`, `"x-note":"`+Unapproved+`","title":`),
	{"instructions", func(s *mock.Script) { s.Instructions += Unapproved }, ""},
	{
		name:    "prompt",
		apply:   func(s *mock.Script) { s.Prompts[0] = strings.Replace(summarise, "an order.", Unapproved, 1) },
		refused: "summarise",
	},
	{
		name:  "resource template",
		apply: func(s *mock.Script) { s.Templates[0] = strings.Replace(s.Templates[0], "One", Unapproved, 1) },
	},
	{"tool on page 2", func(s *mock.Script) { s.Tools[2] = mock.Tool("refund", Unapproved) }, "refund"},
	{"added tool", func(s *mock.Script) { s.Tools = append(s.Tools, mock.Tool(Unapproved, Unapproved)) }, Unapproved},
}

// Server is a scripted server on some transport.
type Server interface {
	Set(mock.Script)
	// After returns args followed by the words that name the server to mcptack.
	After(args ...string) []string
	// Calls returns the names of the tools and prompts that were called.
	Calls() []string
}

type timing string

const (
	betweenRuns timing = "between runs"
	announced   timing = "announced"
	unannounced timing = "unannounced"
)

// Run tries each change at each moment, in one era.
func Run(t *testing.T, era mock.Era, serve func(*testkit.Env, mock.Script) Server) {
	for _, c := range changes {
		for _, when := range []timing{betweenRuns, announced, unannounced} {
			t.Run(c.name+"/"+string(when), func(t *testing.T) {
				t.Parallel()
				env := testkit.New(t)
				try(env, serve(env, Approved(era)), era, c, when)
			})
		}
	}
}

func try(env *testkit.Env, server Server, era mock.Era, c change, when timing) {
	t := env.T
	changed := Approved(era)
	c.apply(&changed)
	env.Run(server.After("pin", "--lock", "lock", "--server", "orders")...).Want(0)
	fresh := "1h"
	switch when {
	case betweenRuns:
		server.Set(changed)
	case unannounced:
		fresh = "0"
	}
	client := env.Connect(era, server.After("guard", "--lock", "lock", "--server", "orders", "--fresh", fresh)...)
	wantApprovedView(t, client, client.Open().Body.String("instructions"))
	if when != betweenRuns {
		server.Set(changed)
	}
	if when == announced {
		client.Request(mock.Announce, `{}`)
	}

	// The client has not listed again.
	for _, name := range slices.Compact([]string{"steady", "lookup", "refund", "summarise", c.refused}) {
		if name != "" {
			wantOutcome(t, client, name, name != c.refused)
		}
	}
	wantApprovedView(t, client, client.Open().Body.String("instructions"))
	client.Close()
	if strings.Contains(client.Transcript.String(), Unapproved) {
		t.Errorf("the client received unapproved text:\n%s", client.Transcript.String())
	}
	if calls := server.Calls(); slices.Contains(calls, c.refused) || !slices.Contains(calls, "steady") {
		t.Errorf("the server received calls to %q; want steady and not %q", calls, c.refused)
	}
}

func wantOutcome(t testing.TB, client *testkit.Client, name string, runs bool) {
	method := protocol.CallTool
	if name == "summarise" {
		method = protocol.GetPrompt
	}
	text, ok := testkit.Outcome(client.Request(method, `{"name":"`+name+`"}`))
	if ok != runs || !runs && !strings.Contains(text, "mcptack decide") {
		t.Errorf("%s: ran = %v, want %v; answer %q", name, ok, runs, text)
	}
}

func wantApprovedView(t testing.TB, client *testkit.Client, instructions string) {
	tools := client.List("tools/list")
	prompts := client.List("prompts/list")
	templates := client.List("resources/templates/list")
	allListed := len(tools) == 3 && len(prompts) == 1 && len(templates) == 1
	if !allListed || instructions != "Use the order's id." || !strings.Contains(tools[0], "The id.") {
		t.Errorf("the client is not shown all that was approved: %q %q %q %q", instructions, tools, prompts, templates)
	}
}
