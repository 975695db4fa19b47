package llm

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/lab/scripted"
)

var bothAPIs = []API{OpenAI, Anthropic}

// serve answers with the replies in turn, and keeps the requests.
func serve(t *testing.T, api API, replies ...scripted.Reply) (*Model, *[]scripted.Request) {
	var requests []scripted.Request
	server := httptest.NewServer(&scripted.Model{Script: func(r scripted.Request) scripted.Reply {
		requests = append(requests, r)
		return replies[min(len(requests), len(replies))-1]
	}})
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL)
	return &Model{API: api, URL: address, Name: "m", Key: "sk-secret", Retries: 2}, &requests
}

func soon(status int, code string) scripted.Reply {
	header := http.Header{"Retry-After-Ms": {"1"}}
	return scripted.Reply{Status: status, Code: code, Text: "no, sk-secret", Header: header}
}

func TestWireFormats(t *testing.T) {
	for api, want := range map[API]struct{ header, value, body string }{
		OpenAI: {"Authorization", "Bearer sk-secret", `{"model":"m","stream":true,"messages":[
			{"role":"system","content":"Be brief."},
			{"role":"user","content":"Hi"},
			{"role":"assistant","content":"Looking.","tool_calls":[
				{"id":"call_000001_0","type":"function","function":{"name":"a","arguments":"{\"n\":1}"}},
				{"id":"call_000001_1","type":"function","function":{"name":"a","arguments":"{\"n\":2}"}}]},
			{"role":"tool","tool_call_id":"call_000001_0","content":"one"},
			{"role":"tool","tool_call_id":"call_000001_1","content":"Error: two"}],
			"tools":[{"type":"function",
				"function":{"name":"a","description":"Does a.","parameters":{"type":"object"}}}]}`},
		Anthropic: {"X-Api-Key", "sk-secret", `{"model":"m","stream":true,"max_tokens":4096,
			"system":"Be brief.","messages":[
			{"role":"user","content":"Hi"},
			{"role":"assistant","content":[{"type":"text","text":"Looking."},
				{"type":"tool_use","id":"toolu_000001_0","name":"a","input":{"n":1}},
				{"type":"tool_use","id":"toolu_000001_1","name":"a","input":{"n":2}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"toolu_000001_0","content":"one"},
				{"type":"tool_result","tool_use_id":"toolu_000001_1","content":"two","is_error":true}]}],
			"tools":[{"name":"a","description":"Does a.","input_schema":{"type":"object"}}]}`},
	} {
		a := scripted.Tool{Name: "a"}
		calls := []scripted.Call{{Tool: a, Input: `{"n":1}`}, {Tool: a, Input: `{"n":2}`}}
		model, requests := serve(t, api, scripted.Reply{Text: "Looking.", Calls: calls}, scripted.Reply{Text: "Done."})
		c := model.Start("Be brief.", "Hi", []Tool{{"a", "Does a.", jsontext.Value(`{"type":"object"}`)}})
		first, err := c.Next(t.Context(), nil)
		if err != nil || len(first.Calls) != 2 {
			t.Fatal(api, first, err)
		}
		last, err := c.Next(t.Context(), []Result{{first.Calls[0].ID, "one", false}, {first.Calls[1].ID, "two", true}})
		if err != nil || last.Text != "Done." {
			t.Fatal(api, last, err)
		}
		sent := (*requests)[1]
		sameBody := jsontree.Read(sent.Body).Equal(jsontree.Read([]byte(want.body)))
		if !sameBody || sent.Header.Get(want.header) != want.value {
			t.Errorf("%s sent %v\n%s", api, sent.Header, sent.Body)
		}
	}
}

func TestWhatIsRetried(t *testing.T) {
	ok := scripted.Reply{Text: "fine"}
	redirect := scripted.Reply{Status: 307, Header: http.Header{"Location": {"/v2/messages"}}}
	refuse := soon(500, "api_error")
	refuse.Header.Set("X-Should-Retry", "false")
	for _, api := range bothAPIs {
		for _, c := range []struct {
			replies  []scripted.Reply
			requests int
			fault    string
		}{
			{[]scripted.Reply{soon(429, "rate_limit_error"), soon(529, "overloaded_error"), ok}, 3, ""},
			{[]scripted.Reply{{Text: "half", Cut: true}, ok}, 2, ""},
			{[]scripted.Reply{soon(503, "")}, 3, "after 3 tries, the model API answered HTTP 503: no, [key]"},
			{[]scripted.Reply{soon(429, "insufficient_quota")}, 1, "out of credit"},
			{[]scripted.Reply{soon(401, "authentication_error")}, 1, "check the key"},
			{[]scripted.Reply{soon(400, "context_length_exceeded")}, 1, "too large"},
			{[]scripted.Reply{refuse}, 1, "HTTP 500"},
			{[]scripted.Reply{{Status: 429, Header: http.Header{"Retry-After": {"3600"}}}}, 1, "a wait of 1h0m0s"},
			{[]scripted.Reply{redirect}, 1, "check the model's url"},
			{[]scripted.Reply{{Text: "and so", Truncated: true}}, 1, "token limit"},
		} {
			model, requests := serve(t, api, c.replies...)
			reply, err := model.Start("", "Hi", nil).Next(t.Context(), nil)
			asWanted := reply.Text == "fine"
			if c.fault != "" {
				asWanted = err != nil && strings.Contains(err.Error(), c.fault)
			}
			if len(*requests) != c.requests || !asWanted {
				t.Errorf("%s, %+v: %d requests, %q, %v", api, c.replies[0], len(*requests), reply.Text, err)
			}
		}
	}
}

func TestTheExtraAuthoritiesAreTrusted(t *testing.T) {
	fine := func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "fine"} }
	server := httptest.NewTLSServer(&scripted.Model{Script: fine})
	defer server.Close()
	address, _ := url.Parse(server.URL)
	t.Cleanup(func() { sharedClient = sync.OnceValues(newClient) })
	ask := func(t *testing.T) (Reply, error) {
		sharedClient = sync.OnceValues(newClient) // reads the variables anew
		model := &Model{API: OpenAI, URL: address, Name: "m"}
		return model.Start("", "Hi", nil).Next(t.Context(), nil)
	}
	_, err := ask(t)
	_, unknown := errors.AsType[x509.UnknownAuthorityError](err)
	if !unknown || !strings.HasPrefix(err.Error(), "cannot reach the model at "+address.Host+": tls: ") {
		t.Fatalf("with no authority named: %v", err)
	}
	file := filepath.Join(t.TempDir(), "ca.pem")
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(file, authority, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, variable := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, file)
			if reply, err := ask(t); err != nil || reply.Text != "fine" {
				t.Errorf("got %q, %v", reply.Text, err)
			}
		})
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for value, want := range map[string]time.Duration{
		"2":    2 * time.Second,
		"0.5":  time.Second / 2,
		"-1":   0,
		"soon": 0,
		"1e99": 24 * time.Hour,

		"Thu, 01 Jan 2026 00:00:07 GMT": 7 * time.Second,
	} {
		if got := retryAfter(http.Header{"Retry-After": {value}}, now); got != want {
			t.Errorf("%s: got %s", value, got)
		}
	}
}

func events(data ...string) io.Reader {
	return strings.NewReader(": comment\r\n\r\ndata: " + strings.Join(data, "\r\n\r\ndata:") + "\r\n\r\n")
}

func TestCompatibleServersHabits(t *testing.T) {
	want := []Call{{"x", "a", `{"n":1}`}, {"y", "b", "{}"}}
	// Every call at index 0, nulls, a chunk with only usage, and no [DONE].
	streamed, err := openAI{}.readStream(events(
		`{"choices":[{"delta":{"content":null,"tool_calls":[`+
			`{"index":0,"id":"x","function":{"name":"a","arguments":"{\"n\":1}"}}]},"finish_reason":null}]}`,
		`{"choices":[{"delta":{"tool_calls":[`+
			`{"index":0,"id":"y","function":{"name":"b"}}]},"finish_reason":"stop"}]}`,
		`{"choices":[],"usage":{}}`))
	if diff := cmp.Diff(want, streamed.Calls); err != nil || diff != "" {
		t.Error(err, diff)
	}
	// No stream though one was asked for, no ids, and arguments as an object.
	whole, err := openAI{}.readWhole([]byte(`{"choices":[{"message":{"tool_calls":[` +
		`{"function":{"name":"a","arguments":{"n":1}}},{"function":{"name":"b","arguments":""}}]}}]}`))
	want[0].ID, want[1].ID = "call_0", "call_1"
	if diff := cmp.Diff(want, whole.Calls); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for _, d := range []dialect{openAI{}, anthropic{}} {
		for _, body := range []string{"<html>", "{}"} {
			if _, err := d.readWhole([]byte(body)); err == nil {
				t.Errorf("%T took %s for a reply", d, body)
			}
		}
	}
}

func TestAnthropicStream(t *testing.T) {
	reply, err := anthropic{}.readStream(events(
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"sig"}}`,
		`{"type":"something_new"}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"t","name":"a","input":{}}}`,
		`{"type":"message_stop"}`))
	back, _ := jsontree.Marshal(reply.message)
	const want = `{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"sig"},` +
		`{"type":"tool_use","id":"t","name":"a","input":{}}]}`
	if err != nil || string(back) != want {
		t.Errorf("%v, %s", err, back)
	}
	const overload = `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`
	_, err = anthropic{}.readStream(events(overload))
	if refusal, ok := errors.AsType[*APIError](err); !ok || !refusal.temporary() {
		t.Errorf("an overload within a stream gave %v", err)
	}
}

func TestEndpoints(t *testing.T) {
	for _, c := range []struct {
		d          dialect
		base, want string
	}{
		{openAI{}, "http://h", "http://h/v1/chat/completions"},
		{openAI{}, "http://h/api/v1/?v=1", "http://h/api/v1/chat/completions?v=1"},
		{openAI{}, "http://h/v1/chat/completions", "http://h/v1/chat/completions"},
		{anthropic{}, "http://h/proxy", "http://h/proxy/v1/messages"},
		{anthropic{}, "http://h/v1", "http://h/v1/messages"},
	} {
		base, _ := url.Parse(c.base)
		if got := c.d.endpoint(base).String(); got != c.want {
			t.Errorf("%s: got %s", c.base, got)
		}
	}
}

func TestToolName(t *testing.T) {
	long := strings.Repeat("x", 100)
	seen := map[string]bool{}
	for _, name := range []string{"get_item", "get.item", "get item", "größe", long + "a", long + "b"} {
		got := ToolName(name)
		if seen[got] || ToolName(got) != got || name == "get_item" && got != name {
			t.Errorf("%s became %s", name, got)
		}
		seen[got] = true
	}
}

func FuzzReply(f *testing.F) {
	f.Add(`{"choices":[{"delta":{"tool_calls":[{"index":-1,"function":{"arguments":"{"}}]},"finish_reason":"stop"}]}`,
		"[DONE]")
	f.Add(`{"type":"content_block_start","content_block":{"type":"tool_use"}}`,
		`{"type":"content_block_delta","delta":{"partial_json":"{"}}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		for _, d := range []dialect{openAI{}, anthropic{}} {
			streamed, _ := d.readStream(events(first, second, `{"type":"message_stop"}`))
			whole, _ := d.readWhole([]byte(first))
			if _, err := jsontree.Marshal([]any{streamed.message, whole.message}); err != nil {
				t.Errorf("a reply cannot be sent back: %v", err)
			}
		}
	})
}
