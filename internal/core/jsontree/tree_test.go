package jsontree_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

func TestCanonicalForm(t *testing.T) {
	for input, want := range map[string]string{
		` { "b" : [ true , null ] , "a" : { } } `:              `{"a":{},"b":[true,null]}`,
		`[1.0, 1e2, -0, 0.10, 1E21, 1e-7, 0.000001, -12]`:      `[1,100,0,0.1,1e+21,1e-7,0.000001,-12]`,
		`[9007199254740992, 9007199254740993]`:                 `[9007199254740992,9007199254740993]`,
		`[1e400, 1e-400, 0.1000000000000000000001]`:            `[1e400,1e-400,0.1000000000000000000001]`,
		`[1e99999999999999999999, 0e99999999999999999999]`:     `[1e99999999999999999999,0]`,
		`"\u0041\/\u00e9\ud83d\ude00\u2028\u007f"`:             "\"A/é😀\u2028\x7f\"",
		`"\u0008\u0009\u000A\u000C\u000D\u001F\"\\"`:           `"\b\t\n\f\r\u001f\"\\"`,
		`["\uD800", "\udc00\ud800", "\ud800\u0041", "\ufffd"]`: `["\ud800","\udc00\ud800","\ud800A","�"]`,
		"\"a\xffb \xed\xa0\x80\"":                              `"a�b �"`,
		`{"\ufb33":1,"😀":2,"é":3,"z":4}`:                       "{\"z\":4,\"é\":3,\"😀\":2,\"\ufb33\":1}",
	} {
		v, err := jsontree.Parse([]byte(input))
		if got := string(v.JSON()); err != nil || got != want {
			t.Errorf("%s\ngot  %s (%v)\nwant %s", input, got, err, want)
		}
	}
}

func TestRepeatedKeys(t *testing.T) {
	v, err := jsontree.Parse([]byte(`[{"a":1,"b":0,"\u0061":2}]`))
	if !errors.Is(err, jsontree.ErrDuplicateKey) || string(v.JSON()) != `[{"a":2,"b":0}]` {
		t.Errorf("got %s, %v", v.JSON(), err)
	}
	if _, err := jsontree.Parse([]byte(`{"a\ud800":1,"b\ud800":2,"A":3,"a":4,"😀":5,"😁":6}`)); err != nil {
		t.Errorf("distinct keys: %v", err)
	}
}

func TestKeysThatDifferOnlyInALoneSurrogateAreRepeated(t *testing.T) {
	for input, want := range map[string]string{
		`{"\ud801":1,"\ud800":2}`:              `{"\ud800":2}`,
		`{"\ufffd":1,"\ue000":0,"\udc00":2}`:   "{\"\\udc00\":2,\"\ue000\":0}",
		"{\"é\\n\\udbff!\":1,\"é\\n\xff!\":2}": `{"é\n�!":2}`,
	} {
		v, err := jsontree.Parse([]byte(input))
		if !errors.Is(err, jsontree.ErrDuplicateKey) || string(v.JSON()) != want {
			t.Errorf("%s gives %s, %v; want %s", input, v.JSON(), err, want)
		}
	}
}

func TestDepthLimit(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	if _, err := jsontree.Parse(nested(jsontree.MaxDepth)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := jsontree.Parse(nested(jsontree.MaxDepth + 1)); !errors.Is(err, jsontree.ErrTooDeep) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestCompareNumbers(t *testing.T) {
	ascending := []string{
		"-1e400", "-10", "-9.5", "-0.01", "0", "1e-400", "0.5", "1", "9007199254740992", "9007199254740993", "1e400",
	}
	for i, a := range ascending[1:] {
		up, _ := jsontree.CompareNumbers(ascending[i], a)
		down, _ := jsontree.CompareNumbers(a, ascending[i])
		if up >= 0 || down <= 0 {
			t.Errorf("%s against %s: %d and %d", ascending[i], a, up, down)
		}
	}
}

// FuzzParse holds the canonical form to being stable, and to RFC 8785 wherever that loses nothing.
func FuzzParse(f *testing.F) {
	f.Add(`{"b":[1.5,"\u00e9\ud83d\ude00"],"a":{"\ufb33":null,"😀":true}}`)
	f.Add(`["\ud800",9007199254740993]`)
	f.Fuzz(func(t *testing.T, input string) {
		v, err := jsontree.Parse([]byte(input))
		if err != nil {
			return
		}
		canonical := v.JSON()
		if again, err := jsontree.Parse(canonical); err != nil || !again.Equal(v) {
			t.Fatalf("%s does not parse back: %v", canonical, err)
		}
		reference := jsontext.Value(input)
		if reference.Canonicalize() != nil {
			return
		}
		if !strings.ContainsAny(input, "0123456789") && string(reference) != string(canonical) {
			t.Fatalf("got %s, RFC 8785 gives %s", canonical, reference)
		}
		if canonical.Canonicalize() != nil || string(canonical) != string(reference) {
			t.Fatalf("the value of %s changed", input)
		}
	})
}
