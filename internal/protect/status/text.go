package status

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// WriteText prints each agent's servers, those that are in no settings, the locks, and one line in all.
func (r *Result) WriteText(w io.Writer, style report.Style) {
	if len(r.Servers) == 0 {
		fmt.Fprintln(w, "No MCP servers were found in any agent's settings.")
	}
	for _, a := range agent.All() {
		writeSection(w, style.Bold(a.Title), r.rowsOf(a, style))
	}
	writeSection(w, style.Bold("In no settings here"), r.unlistedRows(style))
	if len(r.Servers)+len(r.Unlisted)+len(r.Locks) == 0 {
		return
	}
	fmt.Fprintln(w)
	report.WriteProblems(w, "skipped", r.Skipped)
	for _, l := range r.Locks {
		file := escape.Line(r.machine.Short(l.File))
		switch {
		case l.Problem != "":
			fmt.Fprintln(w, style.Red("The lock "+file+" cannot be used")+escape.Line(afterColon(l.Advice))+".")
		case l.read.Exists:
			fmt.Fprintf(w, "Approvals in %s are %s.\n", file, l.signing())
		}
	}
	if summary := r.summary(); summary != "" {
		fmt.Fprintln(w, summary+".")
	}
}

func afterColon(text string) string {
	if text == "" {
		return ""
	}
	return ": " + text
}

func writeSection(w io.Writer, title string, rows [][]string) {
	if len(rows) > 0 {
		fmt.Fprintln(w, title)
		report.Table(w, "  ", rows)
	}
}

func (r *Result) rowsOf(a *agent.Agent, style report.Style) [][]string {
	var rows [][]string
	for _, s := range r.Servers {
		if s.Agent == a.ID {
			rows = append(rows, rowsFor(escape.Line(r.title(s)), s.paintedLabel(style), s.lines(style))...)
		}
	}
	for _, hook := range r.Hooks {
		if hook.Agent == a.ID {
			rows = append(rows, hook.row(r.machine, style))
		}
	}
	return rows
}

func (r *Result) unlistedRows(style report.Style) [][]string {
	var rows [][]string
	for _, u := range r.Unlisted {
		lock := style.Dim(escape.Line(r.machine.Short(u.Lock)))
		rows = append(rows, rowsFor(escape.Line(u.Key), lock, noteLines(u.Notes, style))...)
	}
	return rows
}

// rowsFor gives a server's state on one line, and then a line for each further thing that needs saying.
func rowsFor(name, state string, lines []string) [][]string {
	rows := [][]string{{name, state, ""}}
	for i, line := range lines {
		if i > 0 {
			rows = append(rows, []string{"", "", ""})
		}
		rows[i][2] = line
	}
	return rows
}

func (r *Result) title(s *Server) string {
	switch {
	case s.Scope == agent.Local, s.Scope == agent.Project && s.entry.Elsewhere() != "":
		return s.Name + " (" + r.machine.Short(s.Project) + ")"
	case s.Scope != agent.User && !strings.HasPrefix(s.Name, "plugin:"):
		return s.Name + " (" + string(s.Scope) + ")"
	}
	return s.Name
}

// refused is the label of a server whose guard or hook has no lock to go by.
const refused = "refused"

// Label is the server's state in a word or two.
func (s *Server) Label() string {
	if s.refusesAll() {
		return refused
	}
	return label(s.State)
}

func label(state State) string { return strings.ReplaceAll(string(state), "-", " ") }

func (s *Server) paintedLabel(style report.Style) string {
	switch {
	case s.State == Disabled:
		return style.Dim(s.Label())
	case s.State == Unprotected, s.LockUnusable, s.Unwatched, !s.Pinned:
		return style.Red(s.Label())
	case s.State == HookOnly, s.LaunchChanged:
		return style.Yellow(s.Label())
	}
	return style.Green(s.Label())
}

func (s *Server) lines(style report.Style) []string {
	var lines []string
	if s.Reason != "" {
		lines = append(lines, escape.Line(s.Reason))
	}
	lines = append(lines, noteLines(s.Notes, style)...)
	if facts := s.facts(); facts != "" {
		lines = append(lines, style.Dim(escape.Line(facts)))
	}
	if s.Floating != "" && s.State != Disabled {
		lines = append(lines, style.Dim("code not pinned: "+escape.Line(s.Floating)))
	}
	return lines
}

func noteLines(notes []Note, style report.Style) []string {
	var lines []string
	for _, note := range notes {
		if note.NeedsAttention {
			lines = append(lines, style.Yellow(escape.Line(note.Text)))
		} else {
			lines = append(lines, style.Dim(escape.Line(note.Text)))
		}
	}
	return lines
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
	count := func(n int, noun, what string) {
		if n > 0 {
			facts = append(facts, report.Count(n, noun)+" "+what)
		}
	}
	count(s.Blocked, "change", "kept blocked")
	count(s.Held, "change", "on hold")
	count(s.SwitchedOff, "tool", "switched off")
	return strings.Join(facts, "; ")
}

func (h Hook) row(m *agent.Machine, style report.Style) []string {
	switch {
	case !h.Active:
		return []string{"(hook)", style.Yellow("not active"), escape.Line(h.Reason)}
	case h.lock.Problem != "":
		return []string{"(hook)", style.Red("refusing"), "its lock cannot be used"}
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
		return "signed, but nothing checks the signature until mcptack install is given --signers FILE"
	}
	return "not signed"
}

func (r *Result) summary() string {
	counts := map[string]int{}
	attention := 0
	for _, s := range r.Servers {
		counts[s.Label()]++
		if s.Unwatched || s.LostGuard && s.State == HookOnly {
			attention++
		}
	}
	var states, parts []string
	for _, name := range []string{label(Guarded), label(HookOnly), refused, label(Unprotected), label(Disabled)} {
		if counts[name] > 0 {
			states = append(states, fmt.Sprintf("%d %s", counts[name], name))
		}
	}
	if len(states) > 0 {
		parts = append(parts, strings.Join(states, ", "))
	}
	if attention > 0 {
		parts = append(parts, report.Count(attention, "server")+" in need of a guard or a watch")
	}
	if r.Waiting > 0 {
		parts = append(parts, report.Count(r.Waiting, "change")+" waiting for review")
	}
	return strings.Join(parts, "; ")
}
