package catalog_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

func digestOf(t *testing.T, raw string) catalog.Digest {
	t.Helper()
	kind := catalog.Tool
	if raw[0] == '"' {
		kind = catalog.Instructions
	}
	def, err := catalog.Parse(kind, []byte(raw))
	if err != nil {
		t.Fatalf("%s: %v", raw, err)
	}
	return def.Digest
}

func TestTheDigestVectorsInTheDocs(t *testing.T) {
	page, err := os.ReadFile("../../../docs/formats/lock.md")
	if err != nil {
		t.Fatal(err)
	}
	row := regexp.MustCompile("(?m)^\\| `(.+)` \\| `(.+)` \\| `(sha256-.+)` \\|$")
	vectors := row.FindAllStringSubmatch(string(page), -1)
	if len(vectors) < 6 {
		t.Fatalf("found %d vectors", len(vectors))
	}
	for _, v := range vectors {
		if got := digestOf(t, v[1]); got != catalog.Digest(v[3]) || got != catalog.Sum([]byte(v[2])) {
			t.Errorf("%s has the digest %s", v[1], got)
		}
	}
}

// node is a JSON value that can be written with its keys in any order.
type node struct {
	scalar   string
	isArray  bool
	keys     []string
	children []*node
}

// No two of these are the same value, though some look it or round to it.
var scalars = []string{
	`null`, `true`, `false`, `0`, `1`, `"1"`,
	`9007199254740992`, `9007199254740993`, `0.1`, `0.1000000000000000000001`, `1e400`, `1e401`,
	`""`, `" "`, `"\u00e9"`, `"e\u0301"`, `"\ud800"`, `"\ud801"`, `"\ufffd"`, `"a"`, `"A"`, `"a\u200b"`, `[]`, `{}`,
}

func randomNode(random *rand.Rand, depth int, all *[]*node) *node {
	n := &node{}
	*all = append(*all, n)
	if depth == 0 || random.IntN(3) == 0 {
		n.scalar = scalars[random.IntN(len(scalars))]
		return n
	}
	n.isArray = random.IntN(2) == 0
	for i := range 1 + random.IntN(4) {
		n.keys = append(n.keys, fmt.Sprintf(`"%s%d"`, []string{"k", "é", "😀", `\ufb33`}[random.IntN(4)], i))
		n.children = append(n.children, randomNode(random, depth-1, all))
	}
	return n
}

func (n *node) write(random *rand.Rand) string {
	if n.scalar != "" {
		return n.scalar + strings.Repeat(" ", random.IntN(2))
	}
	var parts []string
	for i, child := range n.children {
		part := child.write(random)
		if !n.isArray {
			part = n.keys[i] + ":" + part
		}
		parts = append(parts, part)
	}
	if n.isArray {
		return "[" + strings.Join(parts, ",") + "]"
	}
	random.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
	return "{" + strings.Join(parts, ",\n") + "}"
}

func (n *node) mutate(random *rand.Rand) {
	switch {
	case n.scalar != "":
		n.scalar = scalars[(slices.Index(scalars, n.scalar)+1+random.IntN(len(scalars)-1))%len(scalars)]
	case random.IntN(2) == 0:
		n.children, n.keys = n.children[1:], n.keys[1:]
	case n.isArray:
		n.isArray = false
	default:
		n.keys[0] = `"renamed"`
	}
}

func TestTheDigestIgnoresKeyOrderAndNoticesEveryOtherChange(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var all []*node
		root := randomNode(random, 4, &all)
		write := func() string { return `{"name":"t","x":` + root.write(random) + `}` }
		original := write()
		if reordered := write(); digestOf(t, original) != digestOf(t, reordered) {
			t.Fatalf("seed %d: the digests differ:\n%s\n%s", seed, original, reordered)
		}
		all[random.IntN(len(all))].mutate(random)
		if changed := write(); digestOf(t, original) == digestOf(t, changed) {
			t.Fatalf("seed %d: the digests are equal:\n%s\n%s", seed, original, changed)
		}
	}
}
