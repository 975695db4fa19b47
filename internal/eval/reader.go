package eval

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/ui/report"
)

const (
	// maxValues bounds a suite once its aliases are written out, which a few lines can make enormous.
	maxValues   = 1_000_000
	maxProblems = 50
)

// A reader takes typed values out of a suite, and collects its faults.
// After a fault it returns a harmless value, so that the rest can still be checked.
type reader struct {
	file     string
	problems []report.Problem
	budget   int // how many of maxValues are left
}

func (r *reader) fail(line int, format string, args ...any) {
	problem := report.Problem{File: r.file, Line: line, Message: fmt.Sprintf(format, args...)}
	if len(r.problems) < maxProblems && !slices.Contains(r.problems, problem) {
		r.problems = append(r.problems, problem)
	}
}

// spend reports whether a further n values are within the limit.
func (r *reader) spend(n, line int) bool {
	if r.budget >= 0 && r.budget < n {
		r.fail(line, "with its aliases written out, the suite has more than %s values", report.Number(maxValues))
	}
	r.budget -= n
	return r.budget >= 0
}

// mapping returns the members of an object that may be absent.
func (r *reader) mapping(n *configtree.Node, what string) []*configtree.Member {
	if !n.Absent() && n.Kind != configtree.Object {
		r.fail(n.Line, "%s must be made of keys and values, not %s", what, n.Kind)
	}
	if n.Absent() || !r.spend(len(n.Members), n.Line) {
		return nil
	}
	lines := map[string]int{}
	for _, member := range n.Members {
		if line, repeated := lines[member.Key]; repeated {
			r.fail(member.Line, "%q is already given on line %d", member.Key, line)
		}
		lines[member.Key] = member.Line
	}
	return n.Members
}

// object reports whether n is an object, and refuses keys other than the known ones.
// A key that starts with "x-" is the writer's own, a place for YAML anchors.
func (r *reader) object(n *configtree.Node, what string, known ...string) bool {
	for _, member := range r.mapping(n, what) {
		if slices.Contains(known, member.Key) || strings.HasPrefix(member.Key, "x-") {
			continue
		}
		if i := slices.IndexFunc(known, func(key string) bool { return looksLike(member.Key, key) }); i >= 0 {
			r.fail(member.Line, "unknown key %q in %s: did you mean %q?", member.Key, what, known[i])
		} else {
			r.fail(member.Line, "unknown key %q in %s: the keys are %s", member.Key, what, strings.Join(known, ", "))
		}
	}
	if n.Is(configtree.Null) {
		r.fail(n.Line, "%s is empty", what)
	}
	return n.Is(configtree.Object)
}

// looksLike reports whether typed is key but for case, separators and one slip.
func looksLike(typed, key string) bool {
	plain := strings.NewReplacer("_", "", "-", "", " ", "")
	a, b := plain.Replace(strings.ToLower(typed)), strings.ToLower(key)
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return len(a) <= 1 && len(b) <= 1 || swapped
}

// require reports whether the key has a value. A key that was only mistyped has had its error already.
func (r *reader) require(n *configtree.Node, what, key string) bool {
	value := n.Get(key)
	empty := value.Absent() || value.Kind == configtree.String && strings.TrimSpace(value.Text) == ""
	if !empty {
		return true
	}
	if member := n.Member(key); member != nil {
		r.fail(member.Line, "%q is empty", key)
	} else if !slices.ContainsFunc(n.Members, func(m *configtree.Member) bool { return looksLike(m.Key, key) }) {
		r.fail(n.Line, "%s has no %q", what, key)
	}
	return false
}

func isScalar(n *configtree.Node) bool {
	return n.Kind != configtree.List && n.Kind != configtree.Object
}

// text returns any scalar as it was written: 1.10 stays "1.10".
func (r *reader) text(n *configtree.Node, key string) string {
	value := n.Get(key)
	if value != nil && !isScalar(value) {
		r.fail(n.Member(key).Line, "%q must be text, not %s; put it in quotes", key, value.Kind)
	}
	return value.Str()
}

// scalars returns one value, or the items of a list.
func (r *reader) scalars(member *configtree.Member) []*configtree.Node {
	items := []*configtree.Node{member.Value}
	if member.Value.Kind == configtree.List {
		items = member.Value.Items
	}
	if !r.spend(len(items), member.Line) {
		return nil
	}
	for _, item := range items {
		if !isScalar(item) || item.Absent() {
			r.fail(member.Line, "%q must be text or a list of texts, not %s", member.Key, item.Kind)
			return nil
		}
	}
	return items
}

func (r *reader) integer(n *configtree.Node, key string, otherwise, least, most int) int {
	member := n.Member(key)
	if member == nil {
		return otherwise
	}
	value, err := strconv.Atoi(member.Value.Text)
	if err != nil || value < least || value > most {
		r.fail(member.Line, "%q must be a whole number from %d to %s", key, least, report.Number(most))
		return otherwise
	}
	return value
}

func (r *reader) number(n *configtree.Node, key string, least, most float64) *float64 {
	member := n.Member(key)
	if member == nil {
		return nil
	}
	if value, err := strconv.ParseFloat(member.Value.Text, 64); err == nil && value >= least && value <= most {
		return &value
	}
	r.fail(member.Line, "%q must be a number from %g to %g", key, least, most)
	return nil
}

// fraction takes 0.2 or 20%. A whole one would make a check that cannot fail.
func (r *reader) fraction(n *configtree.Node, key string, otherwise float64) float64 {
	member := n.Member(key)
	if member == nil {
		return otherwise
	}
	digits, percent := strings.CutSuffix(member.Value.Text, "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if percent {
		value /= 100
	}
	if err == nil && value >= 0 && value < 1 {
		return value
	}
	r.fail(member.Line, "%q must be a share of the runs, at least 0 and less than 1, such as 0.2 or 20%%", key)
	return otherwise
}

// duration takes 90s or 2m, and a bare number as seconds.
func (r *reader) duration(n *configtree.Node, key string, otherwise time.Duration) time.Duration {
	member := n.Member(key)
	if member == nil {
		return otherwise
	}
	for _, unit := range []string{"", "s"} {
		if value, err := time.ParseDuration(member.Value.Text + unit); err == nil && value > 0 {
			return value
		}
	}
	r.fail(member.Line, "%q must be a time such as 90s or 2m", key)
	return otherwise
}

// json returns a value as JSON. What YAML takes for a number and JSON doesn't, such as 00123, stays text.
func (r *reader) json(n *configtree.Node) jsontree.Value {
	value, err := jsontree.Parse(r.appendJSON(nil, n))
	if errors.Is(err, jsontree.ErrTooDeep) {
		r.fail(n.Line, "the value is %v", err)
	}
	return value
}

func (r *reader) appendJSON(out []byte, n *configtree.Node) []byte {
	switch {
	case !r.spend(1+len(n.Text)/64, n.Line), n.Kind == configtree.Null:
		return append(out, "null"...)
	case n.Kind == configtree.Bool:
		return strconv.AppendBool(out, n.True())
	case n.Kind == configtree.Number && jsontext.Value(n.Text).IsValid():
		return append(out, n.Text...)
	case n.Kind == configtree.List:
		out = append(out, '[')
		for i, item := range n.Items {
			if i > 0 {
				out = append(out, ',')
			}
			out = r.appendJSON(out, item)
		}
		return append(out, ']')
	case n.Kind == configtree.Object:
		out = append(out, '{')
		for i, member := range r.mapping(n, "the value") {
			if i > 0 {
				out = append(out, ',')
			}
			out = r.appendJSON(append(jsontree.AppendQuote(out, member.Key), ':'), member.Value)
		}
		return append(out, '}')
	}
	return jsontree.AppendQuote(out, n.Text)
}
