package status

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// WriteText prints each agent's servers, the locks, and one line in all.
func (r *Result) WriteText(w io.Writer, style report.Style) {
	if len(r.Servers) == 0 {
		fmt.Fprintln(w, "No MCP servers were found in any agent's settings.")
		return
	}
	for _, a := range agent.All() {
		var rows [][]string
		for _, s := range r.Servers {
			if s.Agent == a.ID {
				rows = append(rows, r.rows(s, style)...)
			}
		}
		for _, hook := range r.Hooks {
			if hook.Agent == a.ID {
				rows = append(rows, hook.row(r.machine, style))
			}
		}
		if len(rows) > 0 {
			fmt.Fprintln(w, style.Bold(a.Title))
			report.Table(w, "  ", rows)
		}
	}
	fmt.Fprintln(w)
	for _, l := range r.Locks {
		if l.exists {
			fmt.Fprintf(w, "Approvals in %s are %s.\n", escape.Line(r.machine.Short(l.File)), l.signing())
		}
	}
	fmt.Fprintln(w, r.summary())
}

// rows gives a server's state on one line, and then a line for each thing that needs saying.
func (r *Result) rows(s *Server, style report.Style) [][]string {
	name := s.Name
	if s.Scope == agent.Local {
		name += " (" + r.machine.Short(s.entry.Project) + ")"
	} else if s.Scope != agent.User && !strings.HasPrefix(name, "plugin:") {
		name += " (" + string(s.Scope) + ")"
	}
	paint := map[State]func(string) string{
		Guarded:     style.Green,
		HookOnly:    style.Yellow,
		Unprotected: style.Red,
		Disabled:    style.Dim,
	}
	var notes []string
	if s.Reason != "" {
		notes = append(notes, escape.Line(s.Reason))
	}
	if s.LaunchChanged && s.State != Disabled {
		notes = append(notes, style.Yellow("its launch changed since it was pinned; run `mcptack check`"))
	}
	if n := s.definitionsWaiting(); n > 0 {
		notes = append(notes, style.Yellow(report.Count(n, "change")+" waiting for review; run `mcptack decide`"))
	}
	if facts := s.facts(); facts != "" {
		notes = append(notes, style.Dim(escape.Line(facts)))
	}
	if s.Floating != "" && s.State != Disabled {
		notes = append(notes, style.Dim("code not pinned: "+escape.Line(s.Floating)))
	}
	rows := [][]string{{escape.Line(name), paint[s.State](strings.ReplaceAll(string(s.State), "-", " ")), ""}}
	for i, note := range notes {
		if i > 0 {
			rows = append(rows, []string{"", "", ""})
		}
		rows[i][2] = note
	}
	return rows
}

func (s *Server) definitionsWaiting() int {
	if s.LaunchChanged {
		return s.Waiting - 1
	}
	return s.Waiting
}

func (s *Server) facts() string {
	if !s.Pinned || s.State == Disabled {
		return ""
	}
	var seen []string
	for _, sighting := range s.Sightings {
		seen = append(seen, review.Ago(sighting.SeenAt, time.Now())+" by "+review.ViewerTitle(sighting.Viewer))
	}
	facts := []string{"not seen on this machine yet", "never changed"}
	if len(seen) > 0 {
		facts[0] = "seen " + strings.Join(seen, ", ")
	}
	if s.TimesChanged > 0 {
		facts[1] = "changed " + report.Count(s.TimesChanged, "time")
	}
	if s.Policy == string(guard.Hold) {
		facts = append(facts, "policy hold")
	}
	return strings.Join(facts, "; ")
}

func (h Hook) row(m *agent.Machine, style report.Style) []string {
	switch {
	case !h.Active:
		return []string{"(hook)", style.Yellow("not active"), escape.Line(h.Reason)}
	case h.Strict:
		return []string{"(hook)", "active", style.Dim("strict; " + escape.Line(m.Short(h.File)))}
	}
	return []string{"(hook)", "active", style.Dim(escape.Line(m.Short(h.File)))}
}

func (l *Lock) signing() string {
	switch {
	case l.Signed && l.Enforced:
		return "signed by " + escape.Line(l.Signer)
	case l.Signed:
		return "signed, but nothing checks the signature; run `mcptack install --signers FILE`"
	}
	return "not signed"
}

func (r *Result) summary() string {
	counts := map[State]int{}
	for _, s := range r.Servers {
		counts[s.State]++
	}
	var parts []string
	for _, state := range []State{Guarded, HookOnly, Unprotected, Disabled} {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], strings.ReplaceAll(string(state), "-", " ")))
		}
	}
	if n := r.waiting(); n > 0 {
		return fmt.Sprintf("%s; %s waiting for review.", strings.Join(parts, ", "), report.Count(n, "change"))
	}
	return strings.Join(parts, ", ") + "."
}

// waiting counts a server once, however many agents run it.
func (r *Result) waiting() int {
	byServer := map[[2]string]int{}
	for _, s := range r.Servers {
		id := [2]string{s.Lock, s.Key}
		byServer[id] = max(byServer[id], s.Waiting)
	}
	total := 0
	for _, n := range byServer {
		total += n
	}
	return total
}

// Notice is the line for the start of a conversation, or "" if all is well.
// Some agents show it to the model too, so it holds counts and no names.
func (r *Result) Notice() string {
	here := &Result{}
	lapsed := 0
	for _, s := range r.Servers {
		if !s.entry.AppliesIn(r.machine) {
			continue
		}
		here.Servers = append(here.Servers, s)
		if s.Lapsed {
			lapsed++
		}
	}
	var news []string
	advice := "status"
	if n := here.waiting(); n > 0 {
		news = append(news, report.Count(n, "change")+" to MCP servers waiting for your review")
		if !slices.ContainsFunc(here.Servers, func(s *Server) bool { return s.LaunchChanged }) {
			advice = "decide"
		}
	}
	if lapsed > 0 {
		news = append(news, report.Count(lapsed, "MCP server")+" not protected")
		advice = "status"
	}
	if slices.ContainsFunc(here.Servers, func(s *Server) bool { return s.lock.Problem != "" }) {
		news = []string{"the lock cannot be used, so MCP calls are refused"}
		advice = "status"
	}
	if len(news) == 0 {
		return ""
	}
	return fmt.Sprintf("mcptack: %s. Run `mcptack %s` in your terminal.", strings.Join(news, "; "), advice)
}
