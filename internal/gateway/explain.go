package gateway

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/gateway/access"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Explanation is the result of the policy command.
type Explanation struct {
	Version int           `json:"version"`
	Rules   []access.Rule `json:"rules"` // all of them, the most specific first
	Views   []View        `json:"views"`
}

// View is what one caller gets.
type View struct {
	User  string       `json:"user,omitzero"`
	Teams []string     `json:"teams"`
	Tools []ToolAccess `json:"tools"`
}

// ToolAccess is the decision on one approved tool. With no rule, it is enabled.
type ToolAccess struct {
	Server  string       `json:"server"`
	Name    string       `json:"name"`
	Enabled bool         `json:"enabled"`
	Rule    *access.Rule `json:"rule,omitzero"`
}

// Explain says which approved tools a user gets, with notes on what the answer lacks. With no teams given, there is
// a view for each set of teams that the user's keys have. A missing lock is an error only if it was named.
func (a Admin) Explain(user string, teams []string, lockNamed bool) (result Explanation, notes []string, err error) {
	list, err := a.Store.ReadAccess()
	if err != nil {
		return Explanation{}, nil, err
	}
	served, err := a.Store.ServedLock()
	switch {
	case errors.Is(err, store.ErrNoLock) && !lockNamed:
		served = lock.New()
		notes = append(notes, "no lock has been served yet; name one with --lock FILE to see its tools")
	case err != nil:
		return Explanation{}, nil, err
	}
	if user != "" && len(teams) == 0 && len(list.TeamsOf(user, time.Now())) == 0 {
		notes = append(notes, user+" has no active key; give a token's groups with --team")
	}
	return explain(list, served, user, teams), notes, nil
}

func explain(list *access.List, l *lock.Lock, user string, teams []string) Explanation {
	result := Explanation{Version: access.Version, Rules: access.Ranked(list.Rules)}
	sets := list.TeamsOf(user, time.Now())
	if len(teams) > 0 || len(sets) == 0 {
		sets = [][]string{teams}
	}
	for _, teams := range sets {
		view := View{User: user, Teams: teams}
		policy := list.PolicyFor(user, teams)
		for _, key := range l.Keys() {
			server := lock.Key(key).Name()
			for _, tool := range l.Servers[key].Names(catalog.Tool) {
				enabled, rule := policy.Judge(server, tool)
				view.Tools = append(view.Tools, ToolAccess{server, tool, enabled, rule})
			}
		}
		result.Views = append(result.Views, view)
	}
	return result
}

func (v View) who() string {
	teams := "no team"
	if len(v.Teams) > 0 {
		teams = strings.Join(v.Teams, ", ")
	}
	switch {
	case v.User != "":
		return fmt.Sprintf("%s (%s)", v.User, teams)
	case len(v.Teams) > 0:
		return "A member of " + teams
	}
	return "A caller with no rule of their own or their team's"
}

// WriteText lists every rule only when no user or team was asked about.
func (e Explanation) WriteText(w io.Writer, style report.Style) {
	general := e.Views[0].User == "" && len(e.Views[0].Teams) == 0
	if len(e.Rules) == 0 {
		fmt.Fprint(w, "There are no rules, so every approved tool is enabled for everyone.\n\n")
	} else if general || len(e.Views[0].Tools) == 0 {
		fmt.Fprintln(w, style.Bold("Rules, the most specific first:"))
		for _, rule := range e.Rules {
			fmt.Fprintln(w, "  "+escape.Line(rule.String()))
		}
		fmt.Fprintln(w)
	}
	for i, view := range e.Views {
		if i > 0 {
			fmt.Fprintln(w)
		}
		view.writeText(w, style)
	}
}

func (v View) writeText(w io.Writer, style report.Style) {
	enabled := slices.DeleteFunc(slices.Clone(v.Tools), func(tool ToolAccess) bool { return !tool.Enabled })
	heading := fmt.Sprintf("%s gets %d of %s.", v.who(), len(enabled), report.Count(len(v.Tools), "approved tool"))
	fmt.Fprintln(w, style.Bold(escape.Line(heading)))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, tool := range v.Tools {
		status, why := style.Green("enabled "), "no rule"
		if !tool.Enabled {
			status = style.Red("disabled")
		}
		if tool.Rule != nil {
			why = tool.Rule.String()
		}
		name := escape.Line(tool.Server + "/" + tool.Name)
		fmt.Fprintf(table, "  %s\t%s\t%s\n", status, name, style.Dim(escape.Line(why)))
	}
	_ = table.Flush()
}
