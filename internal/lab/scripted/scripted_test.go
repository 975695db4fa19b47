package scripted

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
)

var exchanges = []struct {
	path, body string
	api        API
	tools      []Tool
	results    []Result
	reply      []string // in the answer, in this order
}{
	{
		"/v1/messages?beta=true",
		`{"stream":true,"tools":[{"name":"a"}],"messages":[{"content":"hi"},
		  {"content":[{"type":"tool_result","tool_use_id":"t1","is_error":true,
		    "content":[{"type":"text","text":"no"}]}]}]}`,
		Anthropic, []Tool{{Name: "a"}}, []Result{{"t1", "no", true}},
		[]string{
			"event: message_start",
			`"name":"a","type":"tool_use"`,
			`"partial_json":"{\"n"`,
			`"partial_json":"\":1}"`,
			`"stop_reason":"tool_use"`,
			"event: message_stop",
		},
	},
	{
		"/v1/messages", `{"tools":[{"name":"a"}]}`, Anthropic, []Tool{{Name: "a"}}, nil,
		[]string{`"input":{"n":1}`, `"stop_reason":"tool_use"`},
	},
	{
		"/v1/chat/completions",
		`{"stream":true,"tools":[{"function":{"name":"a"}}],
		  "messages":[{"role":"tool","tool_call_id":"c1","content":"yes"}]}`,
		Chat, []Tool{{Name: "a"}}, []Result{{"c1", "yes", false}},
		[]string{`"name":"a"`, `"finish_reason":"tool_calls"`, "data: [DONE]"},
	},
	{
		"/v1/responses",
		`{"stream":true,
		  "tools":[{"type":"namespace","name":"mcp__s","tools":[{"type":"function","name":"a"}]},
		    {"type":"tool_search"}],
		  "input":[{"type":"additional_tools","tools":[{"type":"custom","name":"exec"}]}]}`,
		Responses, []Tool{{Function, "mcp__s", "a"}, {Kind: Search}, {Custom, "", "exec"}}, nil,
		[]string{"response.created", `"name":"a","namespace":"mcp__s","type":"function_call"`, "response.completed"},
	},
	{
		"/v1beta/models/m:streamGenerateContent?alt=sse", `{"tools":[{"functionDeclarations":[{"name":"a"}]}]}`,
		Gemini, []Tool{{Name: "a"}}, nil,
		[]string{"data: ", `"functionCall":{"args":{"n":1},"name":"a"}`, `"finishReason":"STOP"`},
	},
}

func post(m *Model, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	m.ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)))
	return w
}

func TestEachAPI(t *testing.T) {
	for _, e := range exchanges {
		var got Request
		rest := post(&Model{Script: func(r Request) Reply {
			got = r
			return Reply{Calls: []Call{{r.Tools[0], `{"n":1}`}}}
		}}, e.path, e.body).Body.String()
		if diff := cmp.Diff([]any{e.api, e.tools, e.results}, []any{got.API, got.Tools, got.Results}); diff != "" {
			t.Errorf("%s: %s", e.path, diff)
		}
		for _, want := range e.reply {
			_, after, found := strings.Cut(rest, want)
			if !found {
				t.Fatalf("%s: no %s in\n%s", e.path, want, rest)
			}
			rest = after
		}
	}
}

func TestFaults(t *testing.T) {
	limited := &Model{Script: func(Request) Reply {
		return Reply{Status: 429, Code: "rate_limit_error", Header: http.Header{"Retry-After": {"1"}}}
	}}
	for _, e := range exchanges {
		w := post(limited, e.path, e.body)
		saysWhy := strings.Contains(w.Body.String(), "rate_limit_error")
		if w.Code != 429 || w.Header().Get("Retry-After") != "1" || !saysWhy {
			t.Errorf("%s: %d %s", e.path, w.Code, w.Body)
		}
		if w := post(limited, e.path, "{"); w.Code != 400 {
			t.Errorf("%s: bad JSON got %d", e.path, w.Code)
		}
	}
	if w := post(limited, "/api/hello", "{}"); w.Code != 404 {
		t.Errorf("an unknown path got %d", w.Code)
	}
}

func TestCutStreamBreaksTheConnection(t *testing.T) {
	server := httptest.NewServer(&Model{Script: func(Request) Reply { return Reply{Text: "hello", Cut: true} }})
	defer server.Close()
	response, err := http.Post(server.URL+"/v1/messages", "application/json", strings.NewReader(`{"stream":true}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	started, stopped := strings.Contains(string(body), "message_start"), strings.Contains(string(body), "message_stop")
	if err == nil || !started || stopped {
		t.Errorf("got %v after\n%s", err, body)
	}
}

func FuzzRequest(f *testing.F) {
	for i, e := range exchanges {
		f.Add(uint8(i), e.body)
	}
	model := &Model{Script: func(Request) Reply { return Reply{Text: "ok"} }}
	f.Fuzz(func(t *testing.T, i uint8, body string) {
		w := post(model, exchanges[int(i)%len(exchanges)].path, body)
		if w.Code != 200 && !jsontext.Value(w.Body.Bytes()).IsValid() {
			t.Errorf("%d with %q", w.Code, w.Body)
		}
	})
}
