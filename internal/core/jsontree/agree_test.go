package jsontree_test

import (
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit/costly"
)

// dice writes random JSON from the pieces on which two readers are most likely to differ.
type dice struct{ *rand.Rand }

func (d dice) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d dice) space() string { return d.pick("", "", "", " ", "\r\n\t") }

func (d dice) text() string {
	text := `"`
	for range d.IntN(4) {
		text += d.pick("a", "b", "A", " ", "!", "]", "}", ",", ":", `\"`, `\\`, `\/`, `\n`, `\u0061`, `\u0000`,
			`\u007f`, "é", `\u00e9`, "😀", `\ud83d`, `\ude00`, `\uD83D\uDE00`, "\ufb33", "\ufffd", `\ufffd`,
			"\xff", "\xed\xa0\x80", "\xe2\x82", strings.Repeat("long ", 30))
	}
	return text + `"`
}

func (d dice) number() string {
	return d.pick("", "", "-") +
		d.pick("0", "1", "10", "120", "9007199254740993", "17976931348623157", "999999999999999") +
		d.pick("", "", ".0", ".5", ".050", ".1000000000000000000001") +
		d.pick("", "", "", "e0", "E+2", "e20", "e21", "e-7", "e292", "e308", "e-324", "e-400", "e2147483648")
}

func (d dice) value(depth int) string {
	kind := d.IntN(6)
	if depth == 0 || kind < 2 {
		return d.space() + d.pick(d.text(), d.number(), d.pick("true", "false", "null")) + d.space()
	}
	children := make([]string, d.IntN([]int{2, 4, 4, 40 / depth}[d.IntN(4)]))
	for i := range children {
		children[i] = d.value(depth - 1)
		if kind < 4 {
			children[i] = d.space() + d.text() + d.space() + ":" + children[i]
		}
	}
	if kind < 4 {
		return "{" + strings.Join(children, ",") + d.space() + "}"
	}
	return "[" + strings.Join(children, ",") + d.space() + "]"
}

// agreesWithOracle checks the canonical form, the error, and every way of reading the result.
func agreesWithOracle(t *testing.T, input []byte) {
	t.Helper()
	want, wantErr := parseNodes(input)
	got, err := jsontree.Parse(input)
	if fmt.Sprint(err) != fmt.Sprint(wantErr) || string(got.JSON()) != want.json() {
		t.Fatalf("%q\ngot  %q, %v\nwant %q, %v", input, got.JSON(), err, want.json(), wantErr)
	}
	readsAs(t, got, want)
	if _, err := jsontree.Marshal(got.JSON()); err != nil {
		t.Fatalf("%q cannot be written to a file: %v", got.JSON(), err)
	}
	if view := jsontree.View(got.JSON()); !view.Equal(got) {
		t.Fatalf("a view of %q is %q", got.JSON(), view.JSON())
	}
	// A view of what is not canonical, such as a damaged file, may be wrong but must be safe to read.
	visit(jsontree.View(input))
}

func visit(v jsontree.Value) {
	v.Text()
	for item := range v.Items() {
		visit(item)
	}
	for m := range v.Members() {
		v.Get(m.Key).Text()
		visit(m.Value)
	}
}

func readsAs(t *testing.T, v jsontree.Value, want node) {
	items, members := slices.Collect(v.Items()), slices.Collect(v.Members())
	sameCounts := len(items) == len(want.items) && len(members) == len(want.members)
	if v.Kind != want.kind || v.Text() != want.text || !sameCounts || v.Len() != len(items)+len(members) {
		t.Fatalf("%q is not read as %q", v.JSON(), want.json())
	}
	if v.Kind == jsontree.String && !jsontree.IsLiteralOf(v.JSON(), want.text) {
		t.Fatalf("%q is not the literal of its text", v.JSON())
	}
	for i, item := range items {
		readsAs(t, item, want.items[i])
	}
	for i, m := range members {
		if m.Key != want.members[i].key || v.Get(m.Key) != m.Value {
			t.Fatalf("in %q, the key %q gives %q", v.JSON(), m.Key, v.Get(m.Key).JSON())
		}
		other := m.Key + "a"
		if v.Get(other).Exists() && !slices.ContainsFunc(want.members, func(m member) bool { return m.key == other }) {
			t.Fatalf("%q has no key %q", v.JSON(), other)
		}
		readsAs(t, m.Value, want.members[i].value)
	}
}

func TestRandomJSONIsReadAsTheOracleReadsIt(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(15, 0))}
	for range 1500 {
		input := []byte(d.value(d.IntN(5)))
		agreesWithOracle(t, input)
		input[d.IntN(len(input))] = d.pick(`"`, `\`, ",", ":", "]", "}", "0", "e", " ")[0]
		agreesWithOracle(t, input)
		agreesWithOracle(t, input[:d.IntN(len(input))])
	}
}

func TestCostlyShapesAreReadAsTheOracleReadsThem(t *testing.T) {
	for _, shape := range costly.Shapes() {
		agreesWithOracle(t, []byte(shape.Tool(5000, 1)))
	}
}

func FuzzAgreesWithOracle(f *testing.F) {
	d := dice{rand.New(rand.NewPCG(16, 0))}
	for range 20 {
		f.Add([]byte(d.value(2)))
	}
	f.Fuzz(agreesWithOracle)
}

func TestNumbersAreOrderedAsFractionsAre(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(17, 0))}
	for range 3000 {
		a, b := d.number(), d.number()
		order, ok := jsontree.CompareNumbers(a, b)
		if strings.Contains(a+b, "e2147483648") {
			continue
		}
		x, _ := new(big.Rat).SetString(a)
		y, _ := new(big.Rat).SetString(b)
		if !ok || order != x.Cmp(y) {
			t.Fatalf("%s against %s: %d, %v", a, b, order, ok)
		}
	}
}

func TestDifferencesAndSetsAgreeWithMaps(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(18, 0))}
	object := func() (jsontree.Value, map[string]string) {
		texts := map[string]string{}
		var members []jsontree.Member
		for range d.IntN(60) {
			m := jsontree.Member{Key: unquote([]byte(d.text())), Value: jsontree.Read([]byte(d.pick("1", "[2]")))}
			if !utf8.ValidString(m.Key) {
				m.Key += fmt.Sprintf("%x", m.Key) // or it would repeat a key with another lone surrogate
			}
			members, texts[m.Key] = append(members, m), string(m.Value.JSON())
		}
		return jsontree.NewObject(members...), texts
	}
	for range 300 {
		a, inA := object()
		b, inB := object()
		var keys jsontree.Set
		keys.AddKeys(a)
		for key := range inB {
			if keys.HasString(key) != (inA[key] != "") {
				t.Fatalf("the set of the keys of %s is wrong about %q", a.JSON(), key)
			}
		}
		for difference := range jsontree.Differences(a, b) {
			key, x, y := difference.Key, string(difference.A.JSON()), string(difference.B.JSON())
			if x == y || x != inA[key] || y != inB[key] {
				t.Fatalf("%s and %s do not differ so at %q", a.JSON(), b.JSON(), key)
			}
			delete(inA, key)
			delete(inB, key)
		}
		if !maps.Equal(inA, inB) {
			t.Fatalf("a difference between %s and %s was missed", a.JSON(), b.JSON())
		}
	}
}

func TestPruningLeavesValidJSON(t *testing.T) {
	v := jsontree.Read([]byte(`{"a":["x",["x"],"[",1,"x"],"b":{"x":1},"c":"x","d":{"e":"{","f":2},"x":0}`))
	got := v.Pruned(func(key string, child jsontree.Value) bool { return key != "x" && child.Str() != "x" }).JSON()
	if want := `{"a":[[],"[",1],"b":{},"d":{"e":"{","f":2}}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func indentsAsJSONTextDoes(t *testing.T, input []byte) {
	raw := jsontree.Read(input).JSON()
	if raw == nil {
		return
	}
	want, wantErr := jsontree.Marshal(raw, jsontext.WithIndent("  "))
	got, err := jsontree.MarshalIndent(raw)
	if (err != nil) != (wantErr != nil) || err == nil && len(want) < 4<<20 && string(got) != string(want)+"\n" {
		t.Fatalf("got %s, %v\nwant %s, %v", got, err, want, wantErr)
	}
}

func TestOrdinaryJSONIsIndentedAsJSONTextDoes(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(19, 0))}
	for range 1000 {
		indentsAsJSONTextDoes(t, []byte(d.value(4)))
	}
}

func FuzzIndent(f *testing.F) {
	f.Add([]byte(`{"a":[{},[],[1,"],\""]],"b":{"c":":"}}`))
	f.Fuzz(indentsAsJSONTextDoes)
}
