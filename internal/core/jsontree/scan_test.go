package jsontree_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// walk reads a value member by member, where Raw would read it whole.
func walk(s *jsontree.Scanner, levels int) error {
	switch kind := s.PeekKind(); {
	case kind == '{' && levels > 0:
		return s.Fields(func(jsontext.Value) error { return walk(s, levels-1) })
	case kind == '[' && levels > 0:
		return s.Elements(func() error { return walk(s, levels-1) })
	}
	_, err := s.Raw()
	return err
}

func agreesWithJSONText(t *testing.T, input []byte) (valid bool) {
	t.Helper()
	valid = jsontext.Value(input).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for _, levels := range []int{0, 1, 100} {
		s := jsontree.Scan(input)
		if accepted := walk(&s, levels) == nil && s.End() == nil; accepted != valid {
			t.Fatalf("%.200q, walked %d levels deep: accepted is %v, and jsontext says %v",
				input, levels, accepted, valid)
		}
	}
	return valid
}

const everyForm = ` {"a":[0,-0.5,12e+3,1E-2,true,false,null,[],{}], ` +
	`"\u00e9\ud800\"\\\/\b\f\n\r\t" : "a longer text, é😀, of some words"}` + "\r\n"

func TestEveryByteInEveryPlaceIsJudgedAsJSONTextDoes(t *testing.T) {
	for at := range len(everyForm) {
		agreesWithJSONText(t, []byte(everyForm[:at]))
		agreesWithJSONText(t, slices.Delete([]byte(everyForm), at, at+1))
		for c := range 256 {
			agreesWithJSONText(t, slices.Insert([]byte(everyForm), at, byte(c)))
			agreesWithJSONText(t, slices.Replace([]byte(everyForm), at, at+1, byte(c)))
		}
	}
}

func TestRandomStringsAreJudgedAsJSONTextDoes(t *testing.T) {
	const edges = "\x00\x1f !\"#[\\]\x7f\x80\x9f\xa0\xa2\xdc\xffnaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
	random, valid := rand.New(rand.NewPCG(1, 2)), 0
	for range 50_000 {
		text := []byte{'"'}
		for range random.IntN(20) {
			text = append(text, edges[random.IntN(len(edges))])
		}
		if agreesWithJSONText(t, append(text, '"')) {
			valid++
		}
	}
	if valid < 10_000 || valid > 40_000 {
		t.Errorf("%d of the strings are valid: the test no longer tries both sides", valid)
	}
}

func TestNestingEndsWhereItDoesForJSONText(t *testing.T) {
	for depth, want := range map[int]bool{10_000: true, 10_001: false, 5_000_000: false} {
		if agreesWithJSONText(t, []byte(strings.Repeat("[", depth)+strings.Repeat("]", depth))) != want {
			t.Errorf("%d levels: want valid to be %v", depth, want)
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add([]byte(everyForm))
	f.Fuzz(func(t *testing.T, input []byte) { agreesWithJSONText(t, input) })
}
