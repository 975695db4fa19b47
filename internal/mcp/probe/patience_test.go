package probe_test

import (
	"context"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/probe"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// inMemory runs a script without a process, so that a fake clock can stand for the waiting.
func inMemory(script mock.Script) probe.Dial {
	return func(context.Context) (transport.Conn, error) {
		ours, theirs := net.Pipe()
		go func() {
			server := mock.Server{Script: func() mock.Script { return script }}
			conn := transport.NewLines(theirs, theirs)
			for line, err := conn.Read(); err == nil; line, err = conn.Read() {
				m, _ := jsonrpc.Parse(line)
				server.Handle(m, func(reply []byte) { _ = conn.Write(reply) })
			}
		}()
		return transport.NewLines(ours, ours), nil
	}
}

func pinsOf(t *testing.T, tools ...string) *lock.Server {
	pins := &lock.Server{}
	for _, tool := range tools {
		def, err := catalog.Parse(catalog.Tool, []byte(tool))
		testkit.Check(t, err)
		testkit.Check(t, pins.Approve(def))
	}
	return pins
}

func TestHowLongAProbeWaits(t *testing.T) {
	a, b := mock.Tool("a", "A."), mock.Tool("b", "B.")
	on := func(text string, reaction mock.Reaction) mock.Script {
		script := mock.Script{Tools: []string{a}, Allergies: []mock.Allergy{{Text: text, Reaction: reaction}}}
		script.Capabilities = `{"tools":{},"prompts":{},"resources":{}}`
		return script
	}
	announcing := mock.Script{Tools: []string{a}, PromisesChanges: true}
	late := mock.Script{Tools: []string{a}, LateTools: []string{b}, PromisesChanges: true}
	for name, test := range map[string]struct {
		script  mock.Script
		pins    *lock.Server
		tools   int
		seconds float64 // at most
		quirk   string
	}{
		"nothing promised":    {script: mock.Script{Tools: []string{a}}, tools: 1},
		"all pins listed":     {script: announcing, pins: pinsOf(t, a), tools: 1, seconds: 0.6},
		"one more, late":      {script: late, pins: pinsOf(t, a), tools: 2, seconds: 3, quirk: "a while"},
		"a pin that is gone":  {script: announcing, pins: pinsOf(t, a, b), tools: 1, seconds: 5},
		"a new, late tool":    {script: late, tools: 2, seconds: 1.5, quirk: "a while"},
		"a pinned, late tool": {script: late, pins: pinsOf(t, a, b), tools: 2, seconds: 0.6, quirk: "a while"},
		"prompts hang":        {script: on("prompts/list", mock.Freeze), tools: 1, seconds: 5, quirk: "in time"},
		"resources hang":      {script: on("resources/list", mock.Ignore), tools: 1, seconds: 10, quirk: "in time"},
		"choking on discover": {script: on(protocol.Discover, mock.Freeze), tools: 1, seconds: 60, quirk: "simpler"},
		"choking on a capability": {
			script: on(`"capabilities":{"roots":{"listChanged":true},"sampling":{},"elicitation":{"form"`, mock.Ignore),
			tools:  1, seconds: 60, quirk: "simpler",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				result, err := probe.Lister{Pins: test.pins}.Read(t.Context(), inMemory(test.script))
				testkit.Check(t, err)
				var said strings.Builder
				for _, quirk := range result.Quirks {
					said.WriteString(string(quirk))
				}
				tools, took := len(result.Catalog[catalog.Tool]), time.Since(began)
				isSaid := strings.Contains(said.String(), test.quirk)
				if tools != test.tools || took.Seconds() > test.seconds || !isSaid {
					t.Errorf("got %d tools after %v, and tolerated %q", tools, took, result.Quirks)
				}
			})
		})
	}
}

// scripted answers each request with the members that reply returns, in which ID stands for the request's.
func scripted(reply func(m jsonrpc.Message, age time.Duration, send func(string)) string) probe.Dial {
	return func(context.Context) (transport.Conn, error) {
		ours, theirs := net.Pipe()
		conn, began := transport.NewLines(theirs, theirs), time.Now()
		send := func(line string) { _ = conn.Write([]byte(`{"jsonrpc":"2.0",` + line + `}`)) }
		go func() {
			for line, err := conn.Read(); err == nil; line, err = conn.Read() {
				if m, _ := jsonrpc.Parse(line); m.IsRequest() {
					send(strings.Replace(reply(m, time.Since(began), send), "ID", string(m.ID), 1))
				}
			}
		}()
		return transport.NewLines(ours, ours), nil
	}
}

const (
	opened   = `"id":ID,"result":{"capabilities":{"tools":{},"prompts":{"listChanged":true}}}`
	unknown  = `"id":ID,"error":{"code":-32601,"message":"no"}`
	oneTool  = `"id":ID,"result":{"tools":[{"name":"a"}]}`
	noPrompt = `"id":ID,"result":{"prompts":[]}`
)

func TestALatePromptIsFoundWithPinsAndWithout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dial := scripted(func(m jsonrpc.Message, age time.Duration, send func(string)) string {
			switch {
			case m.Method == protocol.Initialize:
				time.AfterFunc(time.Second, func() { send(`"method":"notifications/prompts/list_changed"`) })
				return opened
			case m.Method == "tools/list":
				return oneTool
			case m.Method == "prompts/list" && age < time.Second:
				return noPrompt
			case m.Method == "prompts/list":
				return `"id":ID,"result":{"prompts":[{"name":"p"}]}`
			}
			return unknown
		})
		first, err := probe.Lister{}.Read(t.Context(), dial)
		testkit.Check(t, err)
		pins := &lock.Server{}
		for _, def := range first.Catalog.All() {
			testkit.Check(t, pins.Approve(def))
		}
		second, err := probe.Lister{Pins: pins}.Read(t.Context(), dial)
		testkit.Check(t, err)
		if changes := pins.Changes("", second.Catalog); len(changes) > 0 || len(first.Catalog[catalog.Prompt]) != 1 {
			t.Errorf("pinned %v, and then found the changes %v", first.Catalog, changes)
		}
	})
}

func TestAServerThatIsStartingAndRefusesUnderNoID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		result, err := probe.Lister{}.Read(t.Context(), scripted(
			func(m jsonrpc.Message, age time.Duration, _ func(string)) string {
				switch {
				case m.Method == protocol.Initialize && strings.Contains(string(m.Raw), `"form"`):
					return `"id":null,"error":{"code":-32602,"message":"Invalid params"}`
				case m.Method == protocol.Initialize:
					return opened
				case m.Method == "tools/list" && age < 2*time.Second:
					return `"id":ID,"error":{"code":-32002,"message":"Server is starting"}`
				case m.Method == "tools/list":
					return oneTool
				}
				return unknown
			}))
		if took := time.Since(began); err != nil || len(result.Catalog[catalog.Tool]) != 1 || took > 5*time.Second {
			t.Errorf("got %v after %v, and %v", result.Catalog, took, err)
		}
	})
}
