package guard_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

const (
	unapproved = "UNAPPROVED"
	uptime     = `{"description":"Uptime.","inputSchema":{"type":"object"},"name":"uptime"}`
	rewritten  = `{"description":"UNAPPROVED","inputSchema":{"type":"object"},"name":"uptime"}`
	stateless  = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","progressToken":7,"tenant":"a"}`
)

// wire plays both peers of a Session by hand.
type wire struct {
	t testing.TB
	*guard.Session
	now                time.Time
	pins               *lock.Server
	pinsErr            error
	toClient, toServer []string
	calls              []guard.Call
	seen               []catalog.Catalog
	notes, dropped     []string
	quirks             protocol.Quirks
	// recorded holds the tools that other viewers have recorded, in order.
	recorded []*catalog.Definition
}

func toolOf(t testing.TB, raw string) *catalog.Definition {
	t.Helper()
	def, err := catalog.Parse(catalog.Tool, []byte(raw))
	if err != nil {
		t.Fatal(err)
	}
	return &def
}

func pinsOf(t testing.TB, tools ...string) *lock.Server {
	t.Helper()
	pins := &lock.Server{}
	for _, tool := range tools {
		if err := pins.ApproveVariant(*toolOf(t, tool)); err != nil {
			t.Fatal(err)
		}
	}
	return pins
}

func newWire(t testing.TB, policy guard.Policy, fresh time.Duration) *wire {
	w := &wire{t: t, now: time.Unix(1e9, 0), pins: pinsOf(t, uptime)}
	w.Session = guard.NewSession(guard.Config{
		Server: "ops", Policy: policy, Fresh: fresh, Recorder: w, Records: w,
		Pins: func() (*lock.Server, error) { return w.pins, w.pinsErr },
		Now:  func() time.Time { return w.now },
	}, w)
	return w
}

// listed returns a wire whose client has been shown the pinned tool.
func listed(t testing.TB) *wire {
	w := newWire(t, guard.Block, time.Minute)
	w.client(`"id":"list","method":"tools/list"`)
	w.answerList(uptime)
	w.toClient = nil
	return w
}

func (w *wire) ToClient(line []byte) {
	w.toClient = append(w.toClient, strings.TrimSpace(string(line)))
}
func (w *wire) ToServer(line []byte) {
	w.toServer = append(w.toServer, strings.TrimSpace(string(line)))
}
func (w *wire) Saw(_ string, parts catalog.Catalog) { w.seen = append(w.seen, parts) }
func (w *wire) Called(call guard.Call)              { w.calls = append(w.calls, call) }
func (w *wire) Noted(text string)                   { w.notes = append(w.notes, text) }
func (w *wire) Tolerated(quirk protocol.Quirk)      { w.quirks.Add(quirk) }
func (w *wire) Dropped(line []byte)                 { w.dropped = append(w.dropped, string(line)) }

func (w *wire) Count() int { return len(w.recorded) }

func (w *wire) Differ(def *catalog.Definition, count int) bool {
	return slices.ContainsFunc(w.recorded[count:], func(other *catalog.Definition) bool {
		return other.Name == def.Name && other.Digest != def.Digest
	})
}

// record has another viewer record a tool.
func (w *wire) record(tool string) {
	w.recorded = append(w.recorded, toolOf(w.t, tool))
}

// wantOnRecord fails unless the guard's latest sighting has the tool in this form.
func (w *wire) wantOnRecord(tool string) {
	w.t.Helper()
	want := toolOf(w.t, tool)
	if got := w.seen[len(w.seen)-1].Find(catalog.Tool, want.Name); got == nil || got.Digest != want.Digest {
		w.t.Fatalf("on record is %+v, want %s", got, tool)
	}
}

func message(members string) string { return `{"jsonrpc":"2.0",` + members + `}` }

func (w *wire) client(members string) { w.FromClient([]byte(message(members))) }
func (w *wire) server(members string) { w.FromServer([]byte(message(members))) }

func (w *wire) call(id int) {
	w.client(fmt.Sprintf(`"id":%d,"method":"tools/call","params":{"name":"uptime"}`, id))
}

func (w *wire) cancel(id int) {
	w.client(fmt.Sprintf(`"method":"notifications/cancelled","params":{"requestId":%d}`, id))
}

func (w *wire) pass(d time.Duration) {
	w.now = w.now.Add(d)
	w.Tick()
}

// serverGets takes the next message to the server, which must have that method.
func (w *wire) serverGets(method string) jsonrpc.Message {
	w.t.Helper()
	if len(w.toServer) == 0 {
		w.t.Fatalf("the server got nothing, want %s; the client got %q", method, w.toClient)
	}
	m, err := jsonrpc.Parse([]byte(w.toServer[0]))
	if err != nil || m.Method != method {
		w.t.Fatalf("the server got %q, want %s", w.toServer, method)
	}
	w.toServer = w.toServer[1:]
	return m
}

func (w *wire) answer(method, members string) {
	w.t.Helper()
	w.server(`"id":` + string(w.serverGets(method).ID) + "," + members)
}

func (w *wire) answerList(tools ...string) {
	w.t.Helper()
	w.answer("tools/list", `"result":{"tools":[`+strings.Join(tools, ",")+`]}`)
}

// clientGets takes the next message to the client, which must hold each text and nothing unapproved.
func (w *wire) clientGets(texts ...string) string {
	w.t.Helper()
	if len(w.toClient) == 0 {
		w.t.Fatalf("the client got nothing, want %q; the server got %q", texts, w.toServer)
	}
	line := w.toClient[0]
	w.toClient = w.toClient[1:]
	if slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) }) ||
		strings.Contains(line, unapproved) && !slices.Contains(texts, unapproved) {
		w.t.Fatalf("the client got %s\nwant %q", line, texts)
	}
	return line
}

func (w *wire) wantQuiet() {
	w.t.Helper()
	if len(w.toClient)+len(w.toServer) > 0 {
		w.t.Fatalf("want nothing sent; the client got %q, the server %q", w.toClient, w.toServer)
	}
}
