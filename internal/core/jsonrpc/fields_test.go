package jsonrpc_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/testkit/costly"
)

// FuzzWideFields holds an object with very many keys to behaving as the same object does without them.
func FuzzWideFields(f *testing.F) {
	f.Add(`"name":"a","n\u0061me":"b","x":{"y":[1]}`, "name")
	f.Add(`"Name":1, "cursor" : "c"`, "name")
	f.Add(`"name":1,"\ud800":2,"":3`, "")
	f.Add("\"\xff\":1", "\ufffd")
	padding := strings.Repeat(`"pad":0,`, 1100)
	f.Fuzz(func(t *testing.T, members, key string) {
		narrow := jsonrpc.ParseFields(jsontext.Value("{" + members + "}"))
		if len(narrow) == 0 || narrow.Get("pad") != nil || strings.EqualFold(key, "pad") || key == "\xff" {
			return
		}
		wide := jsonrpc.ParseFields(jsontext.Value("{" + padding + members + "}"))
		if !bytes.Equal(wide.Get(key), narrow.Get(key)) || wide.Ambiguous(key) != narrow.Ambiguous(key) {
			t.Fatalf("%q in {%s}: got %s, ambiguous %v", key, members, wide.Get(key), wide.Ambiguous(key))
		}
		for _, value := range []jsontext.Value{nil, jsontext.Value("7")} {
			got, want := wide.With(key, value), narrow.With(key, value)
			if count := len(slices.Collect(got.All())); count != 1100+len(slices.Collect(want.All())) {
				t.Fatalf("%q set to %s in {%s}: %d fields", key, value, members, count)
			}
			if got := got.With("pad", nil).JSON(); !bytes.Equal(got, want.JSON()) {
				t.Fatalf("%q set to %s: got %s, want %s", key, value, got, want.JSON())
			}
		}
	})
}

func TestAMessageWithVeryManyKeysCostsLittle(t *testing.T) {
	for _, member := range []string{`"":0`, `"_#":0`, `"\n#":0`} {
		keys := costly.Fill(400_000, member)
		for place, line := range map[string]string{
			"envelope": `{"jsonrpc":"2.0",` + keys + `,"id":1,"result":{"_meta":{"a":"b"}}}`,
			"result":   `{"jsonrpc":"2.0","id":1,"result":{` + keys + `,"_meta":{"a":"b"}}}`,
			"_meta":    `{"jsonrpc":"2.0","id":1,"result":{"_meta":{` + keys + `,"a":"b"}}}`,
		} {
			raw := []byte(line)
			allocated := costly.Allocated(func() {
				m, err := jsonrpc.Parse(raw)
				if err != nil || m.Body.Ambiguous("_meta") || m.Body.Object("_meta").String("a") != "b" {
					t.Errorf("%s in the %s was misread (%v)", member, place, err)
				}
				jsonrpc.Result(m.ID, m.Body.With("_meta", nil))
			})
			if allocated > 5*len(line) {
				t.Errorf("%s in the %s: %d bytes allocated for %d", member, place, allocated, len(line))
			}
		}
	}
}

func TestAFaultAfterVeryManyKeysIsFound(t *testing.T) {
	line := `{"jsonrpc":"2.0","id":1,"result":{` + costly.Fill(20_000, `"#":0`) + `,}}`
	if m, err := jsonrpc.Parse([]byte(line)); !errors.Is(err, jsonrpc.ErrMalformed) || m.ID != "1" {
		t.Errorf("got id %q, %v", m.ID, err)
	}
}
