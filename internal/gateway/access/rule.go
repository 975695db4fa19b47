package access

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/lock"
)

// Effect is what a rule does to the tools that it matches.
type Effect string

const (
	Enable  Effect = "enable"
	Disable Effect = "disable"
)

// Rule enables or disables tools for one user, one team, or everyone.
type Rule struct {
	Effect Effect `json:"effect"`
	Tools  string `json:"tools"` // SERVER/TOOL, with globs
	Team   string `json:"team,omitzero"`
	User   string `json:"user,omitzero"`
}

// Check refuses a rule that could not be applied as it reads.
func (r Rule) Check() error {
	switch {
	case r.Effect != Enable && r.Effect != Disable:
		return errors.New(`its effect must be "enable" or "disable"`)
	case r.Team != "" && r.User != "":
		return errors.New("a rule is for a team or for a user, not both")
	case r.Team != "":
		return cmp.Or(CheckName("team", r.Team), checkPattern(r.Tools))
	case r.User != "":
		return cmp.Or(CheckName("user", r.User), checkPattern(r.Tools))
	}
	return checkPattern(r.Tools)
}

func checkPattern(pattern string) error {
	server, tool := split(pattern)
	padded := pattern != strings.TrimSpace(pattern)
	if server == "" || tool == "" || padded || strings.ContainsFunc(pattern, unreadable) {
		const examples = "github/delete_repo, 'github/*' or '*/delete_*'"
		return fmt.Errorf("%q is not SERVER/TOOL: write it as in %s", pattern, examples)
	}
	for _, part := range []string{server, tool} {
		if _, err := path.Match(part, ""); err != nil {
			return fmt.Errorf("%q is not a valid glob: check its brackets and backslashes", pattern)
		}
	}
	return nil
}

// split cuts at the last slash, since servers' names have slashes more often than tools' do.
func split(pattern string) (server, tool string) {
	i := strings.LastIndexByte(pattern, '/')
	return pattern[:max(i, 0)], pattern[i+1:]
}

// Whom says whom the rule is for.
func (r Rule) Whom() string {
	switch {
	case r.User != "":
		return "user " + r.User
	case r.Team != "":
		return "team " + r.Team
	}
	return everyone
}

const everyone = "everyone"

func (r Rule) isFor(user string, teams []string) bool {
	return (r.User == "" || r.User == user) && (r.Team == "" || slices.Contains(teams, r.Team))
}

func (r Rule) String() string { return fmt.Sprintf("%s %s for %s", r.Effect, r.Tools, r.Whom()) }

// Matches reports whether the rule is about a tool. Either name may have slashes of its own.
func (r Rule) Matches(server, tool string) bool {
	for i := range len(r.Tools) {
		if r.Tools[i] == '/' && lock.Glob(r.Tools[:i], server) && lock.Glob(r.Tools[i+1:], tool) {
			return true
		}
	}
	return false
}

// precision ranks a glob: an exact name first, and then by how many characters it spells out.
func precision(pattern string) int {
	const exact = 1 << 20
	spelled, wild := 0, false
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '*', '?':
			wild = true
		case '[':
			wild = true
			i += max(0, strings.IndexByte(pattern[i:], ']'))
		case '\\':
			spelled++
			i++
		default:
			spelled++
		}
	}
	if wild {
		return spelled
	}
	return exact
}

// rank is higher for the rule that wins: by whom it is for, its tool, its server, and last for disabling.
func (r Rule) rank() []int {
	server, tool := split(r.Tools)
	forUser, forTeam := min(len(r.User), 1), min(len(r.Team), 1)
	disables := slices.Index([]Effect{Enable, Disable}, r.Effect)
	return []int{forUser, forTeam, precision(tool), precision(server), disables}
}

// Ranked returns rules with the most specific first.
func Ranked(rules []Rule) []Rule {
	return slices.SortedFunc(slices.Values(rules), func(a, b Rule) int {
		return cmp.Or(slices.Compare(b.rank(), a.rank()), strings.Compare(a.String(), b.String()))
	})
}

func (r Rule) sameSubject(other Rule) bool {
	return r.Tools == other.Tools && r.Team == other.Team && r.User == other.User
}

// Set adds a rule in place of any for the same pattern and people. It reports whether that changed anything.
func (l *List) Set(rule Rule) bool {
	if slices.Contains(l.Rules, rule) {
		return false
	}
	l.Unset(rule)
	l.Rules = Ranked(append(l.Rules, rule))
	return true
}

// Unset removes the rule for the same pattern and people, and reports whether there was one.
func (l *List) Unset(rule Rule) bool {
	before := len(l.Rules)
	l.Rules = slices.DeleteFunc(l.Rules, rule.sameSubject)
	return len(l.Rules) < before
}

// Policy is the rules that apply to one caller, the most specific first.
type Policy []Rule

// PolicyFor returns the rules for a user who is in those teams.
func (l *List) PolicyFor(user string, teams []string) Policy {
	var rules []Rule
	for _, rule := range l.Rules {
		if rule.isFor(user, teams) {
			rules = append(rules, rule)
		}
	}
	return Ranked(rules)
}

// Judge says whether a tool is enabled, and by which rule. With no rule, it is.
func (p Policy) Judge(server, tool string) (enabled bool, by *Rule) {
	for i := range p {
		if p[i].Matches(server, tool) {
			return p[i].Effect == Enable, &p[i]
		}
	}
	return true, nil
}

// Overrules reports whether one rule wins over another for someone whom both are for. Who is in which team is
// known only from keys.
func (l *List) Overrules(winner, loser Rule, now time.Time) bool {
	if slices.Compare(winner.rank(), loser.rank()) <= 0 {
		return false
	}
	return loser.Whom() == everyone || winner.Whom() == loser.Whom() || slices.ContainsFunc(l.Keys, func(key Key) bool {
		return key.Active(now) && winner.isFor(key.User, key.Teams) && loser.isFor(key.User, key.Teams)
	})
}
