package scan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// PolicyVersion is the version of a policy file.
const PolicyVersion = 1

// ReadPolicy reads a policy in YAML, JSON or TOML. A key that it doesn't know is an error: a misspelled "block" must
// not pass for an empty one.
func ReadPolicy(path string) (*Policy, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the policy: %w", err)
	}
	return parsePolicy(path, text)
}

func parsePolicy(path string, text []byte) (*Policy, error) {
	syntax, named := configtree.SyntaxOf(path)
	if !named && !strings.HasPrefix(strings.TrimSpace(string(text)), "{") {
		syntax = configtree.YAML
	}
	document, err := configtree.Parse(text, syntax)
	if fault, ok := errors.AsType[*configtree.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", path, fault.Line, fault)
	}
	r := policyReader{path: path}
	root := document.Root
	if version := root.Get("version"); !version.Absent() && version.Str() != strconv.Itoa(PolicyVersion) {
		r.fail(version, "this mcptack reads policies of version %d only; upgrade it", PolicyVersion)
	}
	r.object(root, "a policy", "version allow block severity ignore")
	p := &Policy{
		file:     path,
		allow:    r.matchers(root, "allow"),
		block:    r.matchers(root, "block"),
		severity: r.severities(root.Get("severity")),
	}
	for _, item := range r.list(root, "ignore") {
		p.ignores = append(p.ignores, r.ignore(item))
	}
	return p, r.err
}

// A policyReader keeps the first fault that it meets.
type policyReader struct {
	path string
	err  error
}

func (r *policyReader) fail(at *configtree.Node, format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%s:%d: %s", r.path, max(1, at.Line), fmt.Sprintf(format, args...))
	}
}

func (r *policyReader) object(n *configtree.Node, what, keys string) {
	expected := strings.ReplaceAll(keys, " ", ", ")
	if !n.Is(configtree.Object) && !n.Absent() {
		r.fail(n, "%s must be an object with some of: %s", what, expected)
	}
	for _, m := range n.Fields() {
		at := &configtree.Node{Line: m.Line}
		if !hasWord(keys, m.Key) {
			r.fail(at, "%s has no key %q; it can have: %s", what, m.Key, expected)
		} else if n.Member(m.Key) != m {
			r.fail(at, "%q is given twice; merge the two", m.Key)
		}
	}
}

func (r *policyReader) list(parent *configtree.Node, key string) []*configtree.Node {
	n := parent.Get(key)
	if !n.Absent() && !n.Is(configtree.List) {
		r.fail(n, "%q must be a list, not %s", key, n.Kind)
	}
	return n.Elements()
}

func (r *policyReader) text(parent *configtree.Node, key string) string {
	n := parent.Get(key)
	switch {
	case n == nil, strings.TrimSpace(n.Str()) != "":
	case n.Kind == configtree.List, n.Kind == configtree.Object:
		r.fail(n, "%q must be one piece of text; repeat the entry for each value", key)
	default:
		r.fail(n, "%q is empty", key)
	}
	return strings.TrimSpace(n.Str())
}

func (r *policyReader) matchers(root *configtree.Node, key string) []matcher {
	items := r.list(root, key)
	if root.Get(key).Absent() {
		return nil
	}
	matchers := []matcher{}
	for _, item := range items {
		m := matcher{server: item.Str()}
		if !item.Is(configtree.String) {
			r.object(item, "an entry of "+key, "server package image host command reason")
			m = matcher{
				server:  r.text(item, "server"),
				pkg:     r.text(item, "package"),
				image:   r.text(item, "image"),
				host:    r.text(item, "host"),
				command: r.text(item, "command"),
				reason:  r.text(item, "reason"),
			}
		}
		if m == (matcher{reason: m.reason}) {
			r.fail(item, "an entry of %s needs a server, package, image, host or command", key)
		}
		matchers = append(matchers, m)
	}
	return matchers
}

func (r *policyReader) severities(n *configtree.Node) map[string]inspect.Severity {
	if !n.Absent() && !n.Is(configtree.Object) {
		r.fail(n, `"severity" must map rule ids to severities`)
	}
	severities := map[string]inspect.Severity{}
	for _, m := range n.Fields() {
		var severity inspect.Severity
		if err := severity.UnmarshalText([]byte(m.Value.Str())); err != nil {
			r.fail(m.Value, "%v", err)
		}
		for _, id := range r.rules(m.Value, m.Key) {
			severities[id] = severity
		}
	}
	return severities
}

// rules returns the ids that a pattern matches.
func (r *policyReader) rules(at *configtree.Node, pattern string) []string {
	var ids []string
	for _, rule := range Rules() {
		if matchGlob(pattern, rule.ID) {
			ids = append(ids, rule.ID)
		}
	}
	if len(ids) == 0 {
		r.fail(at, "there is no rule %q; mcptack scan --rules lists them", pattern)
	}
	return ids
}

func (r *policyReader) ignore(item *configtree.Node) ignore {
	r.object(item, "an ignore", "rule server name file reason expires")
	ig := ignore{
		rule:   r.text(item, "rule"),
		server: r.text(item, "server"),
		name:   r.text(item, "name"),
		file:   r.text(item, "file"),
		reason: r.text(item, "reason"),
		line:   item.Line,
	}
	expires := r.text(item, "expires")
	if ig.rule == "" || ig.reason == "" || expires == "" {
		r.fail(item, "an ignore needs a rule, a reason, and the date on which it expires")
	}
	ids := r.rules(item, ig.rule)
	canBeIgnored := func(id string) bool { return !isChange(id) }
	if len(ids) > 0 && !slices.ContainsFunc(ids, canBeIgnored) {
		r.fail(item, "%s cannot be ignored; approve the change with mcptack pin --update", ig.rule)
	}
	var err error
	date, _, _ := strings.Cut(expires, "T")
	if ig.expires, err = time.Parse(time.DateOnly, date); err != nil {
		r.fail(item, `"expires" must be a date written as YYYY-MM-DD`)
	}
	return ig
}
