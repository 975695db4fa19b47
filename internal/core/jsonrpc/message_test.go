package jsonrpc_test

import (
	"errors"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		line   string
		id     jsonrpc.ID
		method string
		err    error
	}{
		{`{"jsonrpc":"2.0","id":1,"method":"a"}` + "\r\n", "1", "a", nil},
		{`{"method":"a\/b","id":"\u0031","jsonrpc":"2.0"}`, `"1"`, "a/b", nil},
		{`{"jsonrpc":"2.0","method":"a","params":null}`, "", "a", nil},
		{`{"jsonrpc":"2.0","id":1e0,"result":null}`, "1", "", nil},
		{`{"jsonrpc":"2.0","id":1,"result":null,"error":{"code":1}}`, "1", "", nil},
		{`{"jsonrpc":"2.0","id":1}`, "1", "", jsonrpc.ErrNotJSONRPC},
		{`{"jsonrpc":"2.0","id":{},"method":"a"}`, "", "a", jsonrpc.ErrNotJSONRPC},
		{`{"jsonrpc":"2.0","id":1,"method":5}`, "1", "", jsonrpc.ErrNotJSONRPC},
		{`{"id":1,"result":{}}`, "1", "", jsonrpc.ErrNotJSONRPC},
		{`server starting`, "", "", jsonrpc.ErrNotJSONRPC},
		{`{"jsonrpc":"2.0","id":1,"result":{"a":NaN}}`, "1", "", jsonrpc.ErrMalformed},
		{`{"jsonrpc":"2.0","id":1,"result":{}}{"jsonrpc":"2.0"}`, "1", "", jsonrpc.ErrMalformed},
		{`{"result":{"a":NaN},"jsonrpc":"2.0","id":1}`, "1", "", jsonrpc.ErrMalformed},
		{`{"method":"a","params":{"b":NaN},"jsonrpc":"2.0","id":1}`, "1", "a", jsonrpc.ErrMalformed},
		{`{"result":NaN,"id":1}`, "1", "", jsonrpc.ErrNotJSONRPC},
		{`sent {"jsonrpc":"2.0","id":1,"result":{}}`, "", "", jsonrpc.ErrNotJSONRPC},
		{`{"jsonrpc":"2.0","id":1,"Id":2,"result":{}}`, "1", "", jsonrpc.ErrAmbiguous},
	} {
		m, err := jsonrpc.Parse([]byte(c.line))
		if m.ID != c.id || m.Method != c.method || !errors.Is(err, c.err) {
			t.Errorf("%s: got id %q, method %q, %v", c.line, m.ID, m.Method, err)
		}
	}
}

func TestSkimmerFindsOnlyTheOuterID(t *testing.T) {
	const line = `{"result":{"id":5,"text":"\"id\":6,}\\","method":[{"id":7}]},"jsonrpc":"2.0", "id" : "a,b" }`
	var s jsonrpc.Skimmer
	for i := range len(line) {
		s.Feed([]byte(line[i : i+1]))
	}
	if s.ID != `"a,b"` || s.HasMethod {
		t.Errorf("got id %s, method %v", s.ID, s.HasMethod)
	}
}

// FuzzParse checks that what is accepted can be built again with the same meaning.
func FuzzParse(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"x","\ud800":[1]}}`)
	f.Add(`{"jsonrpc":"2.0","id":1.5,"error":{"code":-1,"message":"m","data":{}}}`)
	f.Fuzz(func(t *testing.T, line string) {
		new(jsonrpc.Skimmer).Feed([]byte(line))
		m, err := jsonrpc.Parse([]byte(line))
		if err != nil {
			return
		}
		rebuilt := jsonrpc.Result(m.ID, m.Body)
		if m.IsError {
			rebuilt = m.Err().Response(m.ID)
		} else if !m.IsResponse() {
			rebuilt = jsonrpc.Request(m.ID, m.Method, m.Body)
		}
		again, err := jsonrpc.Parse(rebuilt)
		if err != nil || again.ID != m.ID || again.Method != m.Method || again.IsError != m.IsError {
			t.Errorf("%q was rebuilt as %q: %v", line, rebuilt, err)
		}
	})
}
