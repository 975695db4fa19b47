package eval

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// An answer is what the agent did in one run of a case.
type answer struct {
	text  string
	calls []toolCall
	// notes are about the suite rather than the agent, such as a missing result.
	notes []error
}

// A toolCall is one call by the agent. Its server is "" if no server has such a tool.
type toolCall struct {
	server, name string
	arguments    jsontree.Value
}

// A toolRef names a tool in a suite: NAME on any server, SERVER/NAME, or SERVER__NAME as the agent may know it.
type toolRef string

func (ref toolRef) names(server, name string) bool {
	return string(ref) == name || string(ref) == server+"/"+name || string(ref) == server+"__"+name
}

// A check is one assertion on an answer.
type check struct {
	// label is how reports and baselines know the check.
	label string
	// tool is the one that the check is about, if any.
	tool   toolRef
	passes func(answer) bool
	// saw says what the agent did instead.
	saw func(answer) string
}

var assertionKeys = []string{"toolsCalled", "toolsNotCalled", "calledWith", "contains", "notContains", "matches"}

// checks makes one check of each value under "expect".
func (r *reader) checks(expect *configtree.Member) []check {
	if !r.object(expect.Value, `"expect"`, assertionKeys...) {
		return nil
	}
	var checks []check
	labels := map[string]bool{}
	for _, member := range expect.Value.Members {
		for _, c := range r.assertion(member) {
			if !labels[c.label] {
				labels[c.label] = true
				checks = append(checks, c)
			}
		}
	}
	if len(checks) == 0 && len(r.problems) == 0 {
		r.fail(expect.Line, `"expect" checks nothing`)
	}
	return checks
}

func (r *reader) assertion(member *configtree.Member) (checks []check) {
	switch kind := member.Key; kind {
	case "toolsCalled", "toolsNotCalled":
		if kind == "toolsCalled" && member.Value.Is(configtree.List) && len(member.Value.Items) == 0 {
			calledNone := func(a answer) bool { return len(a.calls) == 0 }
			return []check{{label: "toolsCalled []", passes: calledNone, saw: sawCalls}}
		}
		wantCall := kind == "toolsCalled"
		for _, ref := range r.toolRefs(member) {
			checks = append(checks, check{
				label:  kind + " " + string(ref),
				tool:   ref,
				passes: func(a answer) bool { return (len(a.callsTo(ref)) > 0) == wantCall },
				saw:    sawCalls,
			})
		}
	case "calledWith":
		for _, pattern := range r.calledWith(member) {
			checks = append(checks, pattern.check())
		}
	case "contains", "notContains", "matches":
		for _, item := range r.scalars(member) {
			checks = append(checks, r.textCheck(kind, item))
		}
	}
	return checks
}

func (r *reader) toolRefs(member *configtree.Member) (refs []toolRef) {
	for _, item := range r.scalars(member) {
		refs = append(refs, toolRef(item.Text))
	}
	return refs
}

func (r *reader) textCheck(kind string, item *configtree.Node) check {
	c := check{label: kind + " " + string(jsontree.Quote(item.Text)), saw: sawText}
	if item.Text == "" {
		r.fail(item.Line, "%q is empty", kind)
	}
	if kind != "matches" {
		c.passes = func(a answer) bool { return strings.Contains(a.text, item.Text) == (kind == "contains") }
		return c
	}
	pattern, err := regexp.Compile(item.Text)
	if err != nil {
		why := strings.TrimPrefix(err.Error(), "error parsing regexp: ")
		r.fail(item.Line, `"matches" takes a regular expression in RE2 syntax: %s`, why)
	}
	c.label = "matches /" + item.Text + "/"
	c.passes = func(a answer) bool { return pattern.MatchString(a.text) }
	return c
}

// A callPattern is a tool and its arguments: all of them, or if partial, some.
type callPattern struct {
	tool      toolRef
	arguments jsontree.Value
	partial   bool
}

// calledWith takes {TOOL: ARGUMENTS}, {name, arguments, partial}, or a list of either.
func (r *reader) calledWith(member *configtree.Member) (patterns []callPattern) {
	items := []*configtree.Node{member.Value}
	if member.Value.Is(configtree.List) {
		items = member.Value.Items
	}
	for _, item := range items {
		const what = `"calledWith"`
		named := item.Get("name").Is(configtree.String) || item.Get("tool").Is(configtree.String)
		if !named {
			for _, short := range r.mapping(item, what) {
				patterns = append(patterns, callPattern{tool: toolRef(short.Key), arguments: r.arguments(short)})
			}
			continue
		}
		if r.object(item, what, "name", "tool", "arguments", "partial") && r.require(item, what, "arguments") {
			patterns = append(patterns, callPattern{
				tool:      r.toolName(item),
				arguments: r.arguments(item.Member("arguments")),
				partial:   r.flag(item, "partial"),
			})
		}
	}
	return patterns
}

// toolName reads "name", or "tool" as people also write.
func (r *reader) toolName(n *configtree.Node) toolRef {
	if n.Member("name") == nil && n.Member("tool") != nil {
		return toolRef(r.text(n, "tool"))
	}
	r.require(n, "this entry", "name")
	return toolRef(r.text(n, "name"))
}

func (r *reader) flag(n *configtree.Node, key string) bool {
	value := n.Get(key)
	if value != nil && !value.True() && !value.False() {
		r.fail(n.Member(key).Line, "%q must be true or false", key)
	}
	return value.True()
}

func (r *reader) arguments(member *configtree.Member) jsontree.Value {
	if !member.Value.Is(configtree.Object) {
		r.fail(member.Line, "%q must hold a tool's arguments, such as {order_id: A-1}, not %s",
			member.Key, member.Value.Kind)
	}
	return r.json(member.Value)
}

func (p callPattern) matches(call toolCall) bool {
	if !p.tool.names(call.server, call.name) {
		return false
	}
	return p.arguments.Equal(call.arguments) || p.partial && includes(call.arguments, p.arguments)
}

// includes reports whether whole has every key of part, at any depth, with the same value.
func includes(whole, part jsontree.Value) bool {
	if part.Kind != jsontree.Object || whole.Kind != jsontree.Object {
		return !part.Exists() || whole.Equal(part)
	}
	for m := range part.Members() {
		if !includes(whole.Get(m.Key), m.Value) {
			return false
		}
	}
	return true
}

func (p callPattern) check() check {
	label := fmt.Sprintf("calledWith %s %s", p.tool, p.arguments.JSON())
	if p.partial {
		label += " (partial)"
	}
	return check{
		label: label, tool: p.tool,
		passes: func(a answer) bool { return slices.ContainsFunc(a.calls, p.matches) },
		saw: func(a answer) string {
			var seen []string
			for _, call := range a.callsTo(p.tool) {
				seen = append(seen, string(call.arguments.JSON()))
			}
			if seen == nil {
				return sawCalls(a)
			}
			return "called it with " + strings.Join(seen, ", then ")
		},
	}
}

func (a answer) callsTo(ref toolRef) []toolCall {
	return slices.DeleteFunc(slices.Clone(a.calls), func(c toolCall) bool { return !ref.names(c.server, c.name) })
}

func sawCalls(a answer) string {
	if len(a.calls) == 0 {
		return "called no tool"
	}
	var names []string
	for _, call := range a.calls {
		names = append(names, call.name)
	}
	return "called " + strings.Join(names, ", ")
}

func sawText(a answer) string {
	if a.text == "" {
		return "answered with no text"
	}
	return `answered "` + a.text + `"`
}

func excerpt(text string) string {
	const limit = 300
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// A cannedResult is what a case says that a tool returns.
type cannedResult struct {
	callPattern
	value   jsontree.Value
	isError bool
}

// results takes {TOOL: RESULT}, or a list of {name, arguments, result or error}, of which the first match is used.
func (r *reader) results(n *configtree.Node) (results []cannedResult) {
	if !n.Is(configtree.List) {
		for _, member := range r.mapping(n, `"results"`) {
			anyCall := callPattern{tool: toolRef(member.Key), partial: true}
			results = append(results, cannedResult{callPattern: anyCall, value: r.json(member.Value)})
		}
		return results
	}
	for _, item := range n.Items {
		if !r.object(item, "a result", "name", "tool", "arguments", "result", "error") {
			continue
		}
		result := cannedResult{
			callPattern: callPattern{tool: r.toolName(item), partial: true},
			isError:     item.Member("error") != nil,
		}
		if arguments := item.Member("arguments"); arguments != nil {
			result.arguments = r.arguments(arguments)
		}
		switch {
		case result.isError == (item.Member("result") != nil):
			r.fail(item.Line, `a result must have either "result" or "error"`)
		case result.isError:
			result.value = r.json(item.Get("error"))
		default:
			result.value = r.json(item.Get("result"))
		}
		results = append(results, result)
	}
	return results
}

// text is the result as a model reads it: text as it is, anything else as JSON.
func (c cannedResult) text() string {
	if c.value.Kind == jsontree.String {
		return c.value.Text()
	}
	return string(c.value.JSON())
}
