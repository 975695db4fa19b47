package mirror

import (
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

const schema = `{"properties":{
	"region":{"type":"string","x-mcp-header":"Region"},
	"x-mcp-header":{"type":"string","default":{"x-mcp-header":""}},
	"dry":{"type":["boolean","null"],"x-mcp-header":"Dry"},
	"page":{"properties":{"size":{"type":"integer","x-mcp-header":"Size"}}}}}`

func call(t *testing.T, arguments string) (*jsonrpc.Message, []Param) {
	t.Helper()
	m, err := jsonrpc.Parse([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"größe","arguments":` + arguments + `}}`))
	params, err2 := Params(jsontree.Read([]byte(schema)))
	if err != nil || err2 != nil {
		t.Fatal(err, err2)
	}
	return &m, params
}

func TestEncode(t *testing.T) {
	for value, want := range map[string]string{
		"us-west1":           "us-west1",
		"a b":                "a b",
		"":                   "",
		"Hello, 世界":          "=?base64?SGVsbG8sIOS4lueVjA==?=",
		" padded ":           "=?base64?IHBhZGRlZCA=?=",
		"line1\nline2":       "=?base64?bGluZTEKbGluZTI=?=",
		"=?base64?literal?=": "=?base64?PT9iYXNlNjQ/bGl0ZXJhbD89?=",
	} {
		if got := Encode(value); got != want {
			t.Errorf("Encode(%q) = %q, want %q", value, got, want)
		}
	}
}

func TestSet(t *testing.T) {
	m, params := call(t, `{"region":"eu","dry":null,"page":{"size":4.20e1}}`)
	got := http.Header{}
	Set(got, m, params)
	want := http.Header{
		Method:             {"tools/call"},
		Name:               {"=?base64?Z3LDtsOfZQ==?="},
		"Mcp-Param-Region": {"eu"},
		"Mcp-Param-Size":   {"42"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestCheck(t *testing.T) {
	m, params := call(t, `{"region":"eu","page":{"size":42}}`)
	for _, tt := range []struct {
		header string
		values []string
		want   string
	}{
		{"Mcp-Param-Size", []string{"42.0"}, ""},
		{"Mcp-Param-Region", []string{"=?base64?ZXU=?="}, ""},
		{"Mcp-Param-Unknown", []string{"x"}, ""},
		{Method, []string{"Tools/Call"}, "does not match"},
		{Name, nil, "missing"},
		{Name, []string{"größe"}, "malformed"},
		{"Mcp-Param-Region", []string{"eu", "us"}, "does not match"},
		{"Mcp-Param-Region", []string{"=?base64?ZXU?="}, "malformed"},
		{"Mcp-Param-Region", nil, "missing"},
		{"Mcp-Param-Size", []string{"43"}, "does not match"},
		{"Mcp-Param-Dry", []string{""}, "does not match"},
	} {
		header := http.Header{}
		Set(header, m, params)
		header[tt.header] = tt.values
		err := Check(header, m, params, true)
		if (err == nil) != (tt.want == "") || (err != nil && !strings.Contains(err.Error(), tt.want)) {
			t.Errorf("%s: %q gave %v, want %q", tt.header, tt.values, err, tt.want)
		}
	}
	if err := Check(http.Header{}, m, params, false); err != nil {
		t.Errorf("where headers are optional: %v", err)
	}
}

func TestParamsRefusesBadMarks(t *testing.T) {
	const good = `{"type":"string","x-mcp-header":"A"}`
	for _, bad := range []string{
		good,
		`{"properties":{"a":{"type":"string","x-mcp-header":""}}}`,
		`{"properties":{"a":{"type":"string","x-mcp-header":"a\nb"}}}`,
		`{"properties":{"a":{"type":"string","x-mcp-header":1}}}`,
		`{"properties":{"a":{"type":"number","x-mcp-header":"A"}}}`,
		`{"properties":{"a":{"type":["null"],"x-mcp-header":"A"}}}`,
		`{"properties":{"a":` + good + `,"b":{"type":"string","x-mcp-header":"a"}}}`,
		`{"properties":{"a":{"items":` + good + `}}}`,
		`{"anyOf":[{"properties":{"a":` + good + `}}]}`,
		`{"$defs":{"a":` + good + `}}`,
	} {
		if params, err := Params(jsontree.Read([]byte(bad))); err == nil {
			t.Errorf("%s gave %v", bad, params)
		}
	}
}

func FuzzEncode(f *testing.F) {
	f.Add("=?base64?=")
	f.Add("\ta\r\n")
	f.Fuzz(func(t *testing.T, value string) {
		Decode(value)
		encoded := Encode(value)
		got, ok := Decode(encoded)
		fitsHeader := !strings.ContainsAny(encoded, "\r\n") && strings.TrimSpace(encoded) == encoded
		if !ok || got != value || !fitsHeader {
			t.Fatalf("%q became %q and then %q", value, encoded, got)
		}
	})
}

func FuzzParams(f *testing.F) {
	f.Add(schema)
	f.Fuzz(func(t *testing.T, schema string) {
		params, _ := Params(jsontree.Read([]byte(schema)))
		for _, param := range params {
			if !IsToken(param.Name) || len(param.Path) == 0 {
				t.Fatalf("%+v", param)
			}
		}
	})
}
