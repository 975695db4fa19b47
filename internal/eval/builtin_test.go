package eval

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mcptack/mcptack/internal/lab/orders"
	"github.com/mcptack/mcptack/internal/lab/scripted"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func modelEntry(t *testing.T, api string, script func(scripted.Request) scripted.Reply) string {
	server := httptest.NewServer(&scripted.Model{Script: script})
	t.Cleanup(server.Close)
	const entry = "agent:\n  model: {api: %s, url: %q, name: m, keyEnv: MODEL_KEY, maxSteps: 4, system: Be kind.}\n"
	return fmt.Sprintf(entry, api, server.URL+"/v1")
}

func calling(name, arguments string) scripted.Reply {
	return scripted.Reply{Calls: []scripted.Call{{Tool: scripted.Tool{Name: name}, Input: arguments}}}
}

// repeatResults answers with every result that the model has been given.
func repeatResults(r scripted.Request) scripted.Reply {
	var texts []string
	for _, result := range r.Results {
		texts = append(texts, strings.TrimPrefix(result.Text, "Error: "))
	}
	return scripted.Reply{Text: strings.Join(texts, " | ")}
}

func TestToolLoopSurvivesARateLimitAndACutStream(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"openai", "anthropic"} {
		var requests atomic.Int32
		p := newProject(t, modelEntry(t, api, func(r scripted.Request) scripted.Reply {
			body := string(r.Body)
			hasKey := strings.HasSuffix(r.Header.Get("Authorization")+r.Header.Get("X-Api-Key"), "sk-secret")
			if !hasKey || !strings.Contains(body, `Be kind.\n\nMind the orders.`) || !strings.Contains(body, original) {
				return scripted.Reply{Status: 400, Text: "something is missing from " + body}
			}
			replies := []scripted.Reply{
				calling("lookup_order", `{"id":"A-1","deep":{"x":1,"y":2}}`),
				calling(r.Tools[0].Name, `{}`),
				repeatResults(r),
			}
			reply := replies[len(r.Results)]
			switch requests.Add(1) {
			case 1:
				header := http.Header{"Retry-After": {"0.01"}}
				return scripted.Reply{Status: 429, Code: "rate_limit_error", Header: header}
			case 3:
				reply.Cut = true
			}
			return reply
		}), `cases:
  - id: steps
    prompt: Cancel my order.
    realTools: [orders/cancel.order]
    results:
      - {name: lookup_order, arguments: {id: B-2}, error: unknown order}
      - {name: lookup_order, result: {status: packed}}
    expect:
      calledWith: {lookup_order: {deep: {y: 2, x: 1}, id: A-1}}
      toolsCalled: cancel.order
      contains: '{"status":"packed"} | ran cancel.order'
`)
		p.server.Set(mock.Script{
			Instructions: "Mind the orders.",
			Tools:        []string{mock.Tool("lookup_order", original), `{"name":"cancel.order"}`},
		})
		p.eval().Want(2, "MODEL_KEY is not set")
		p.Vars["MODEL_KEY"] = "sk-secret"
		p.eval("--write-baseline", "base.json").Want(0, "3 passed")
		if calls := p.server.Calls(); !slices.Equal(calls, []string{"cancel.order"}) || requests.Load() != 5 {
			t.Errorf("%s: %d requests, and the server ran %v", api, requests.Load(), calls)
		}
		baseline := p.Read("base.json")
		if strings.Contains(baseline, "sk-secret") || strings.Contains(baseline, "127.0.0.1") {
			t.Errorf("not fit to commit:\n%s", baseline)
		}
	}
}

func TestARemoteServer(t *testing.T) {
	t.Parallel()
	server, err := orders.Create(t.TempDir(), orders.Settings{Change: orders.Description, Stateless: true})
	testkit.Check(t, err)
	web := httptest.NewServer(server)
	defer web.Close()
	model := modelEntry(t, "anthropic", func(r scripted.Request) scripted.Reply {
		return []scripted.Reply{calling(orders.Lookup, `{"order_id":"A-1"}`), repeatResults(r)}[len(r.Results)]
	})
	e := testkit.New(t)
	e.Vars["MODEL_KEY"], e.Vars["ORDERS_URL"] = "k", web.URL
	e.Write("s.yaml", "servers: {orders: {url: '${ORDERS_URL}'}}\n"+model+
		"cases: [{id: a, prompt: hi, realTools: lookup_order, expect: {contains: A-1 has shipped}}]")
	e.Run("eval", "s.yaml", "--write-baseline", "base.json").Want(0)
	e.Run("eval", "s.yaml", "--baseline", "base.json").Want(0, orders.ChangedText) // that call changed the server
}

func TestNoRealToolRunsUnlessTheSuiteSaysSo(t *testing.T) {
	t.Parallel()
	p := newProject(t, modelEntry(t, "openai", func(r scripted.Request) scripted.Reply {
		replies := []scripted.Reply{
			calling("cancel_order", "{}"),
			calling("made_up", "{}"),
			calling("lookup_order", "{oops"),
			repeatResults(r),
		}
		return replies[len(r.Results)]
	}), `realTools: lookup_order
cases:
  - id: a
    prompt: hi
    expect: {toolsNotCalled: cancel_order, matches: 'not available.*no tool of that name.*not a JSON object'}
`)
	p.Vars["MODEL_KEY"] = "k"
	p.eval().Want(1, "1 failed, 1 passed", `"results" has nothing for a call to cancel_order`)
	if calls := p.server.Calls(); len(calls) > 0 {
		t.Errorf("the server ran %v", calls)
	}
}

func TestAModelThatFailsIsAnError(t *testing.T) {
	t.Parallel()
	for want, reply := range map[string]scripted.Reply{
		"raise maxSteps":               calling("cancel_order", "{}"),
		"raise maxTokens":              {Text: "and so", Truncated: true},
		"HTTP 401":                     {Status: 401, Text: "bad key sk-secret"},
		"calling orders/lookup_order:": calling("lookup_order", "{}"),
	} {
		p := newProject(t, modelEntry(t, "anthropic", func(scripted.Request) scripted.Reply { return reply }),
			"realTools: lookup_order\ncases: [{id: a, prompt: hi, expect: {notContains: x}}]")
		script := describe(original)
		script.ExitOn = "tools/call"
		p.server.Set(script)
		p.Vars["MODEL_KEY"] = "sk-secret"
		p.eval().Want(2, want).Without("sk-secret")
	}
}
