package status

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/code/release"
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
	writeSection(w, style.Bold("Skills and plugins"), r.skillRows(style))
	writeSection(w, style.Bold("In no settings here"), r.unlistedRows(style))
	if len(r.Servers)+len(r.Skills)+len(r.Unlisted)+len(r.Locks)+len(r.Skipped) == 0 {
		return
	}
	fmt.Fprintln(w)
	report.WriteProblems(w, "skipped", r.Skipped)
	for _, line := range paintAll(style, r.freezing) {
		fmt.Fprintln(w, line)
	}
	if advice := r.adviceOnSkills(); advice != "" {
		fmt.Fprintln(w, advice)
	}
	if slices.ContainsFunc(r.Skills, (*Skill).isOpenCodePlugin) {
		fmt.Fprintln(w, "A server that an OpenCode plugin adds is listed once OpenCode has started with mcptack's "+
			"hook, unless that plugin loads after the hook, as a project's does.")
	}
	for _, l := range r.Locks {
		if l.Problem != "" || l.read.Exists {
			fmt.Fprintln(w, paint(style, l.sentence(r.machine)))
		}
	}
	if summary := r.summary(); summary != "" {
		fmt.Fprintln(w, summary+".")
	}
}

func (skill *Skill) isOpenCodePlugin() bool {
	isCode := skill.Kind == agent.PluginAddon || slices.Contains([]string{".js", ".ts"}, filepath.Ext(skill.Path))
	return isCode && slices.Contains(skill.Agents, "opencode")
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
			rows = append(rows, rowsFor(escape.Line(r.title(s)), paint(style, s.tonedLabel()), s.lines(style))...)
		}
	}
	for _, hook := range r.Hooks {
		if hook.Agent == a.ID {
			label, why := hook.words(r.machine)
			rows = append(rows, []string{"(hook)", paint(style, label), paint(style, why)})
		}
	}
	return append(rows, r.coverRows(a, style)...)
}

func (r *Result) unlistedRows(style report.Style) [][]string {
	var rows [][]string
	for _, u := range r.Unlisted {
		lock := style.Dim(escape.Line(r.machine.Short(u.Lock)))
		rows = append(rows, rowsFor(escape.Line(u.Key), lock, paintAll(style, remarksOf(u.Notes)))...)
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

func (s *Server) tonedLabel() review.Remark {
	tone := review.Good
	switch {
	case s.GuardInTheWay:
		tone = review.Bad
	case s.State == Disabled:
		tone = review.Plain
	case s.State == Unprotected, s.LockUnusable, s.Unwatched, !s.Pinned:
		tone = review.Bad
	case s.State == HookOnly, s.LaunchChanged:
		tone = review.Warn
	}
	return remark(tone, s.Label())
}

func remark(tone, text string) review.Remark { return review.Remark{Tone: tone, Text: text} }

func paint(style report.Style, r review.Remark) string {
	text := escape.Line(r.Text)
	switch r.Tone {
	case review.Bad:
		return style.Red(text)
	case review.Warn:
		return style.Yellow(text)
	case review.Good:
		return style.Green(text)
	case review.Plain:
		return style.Dim(text)
	}
	return text
}

func paintAll(style report.Style, remarks []review.Remark) (lines []string) {
	for _, r := range remarks {
		lines = append(lines, paint(style, r))
	}
	return lines
}

func (s *Server) lines(style report.Style) []string {
	remarks := s.remarks()
	if facts := s.facts(); len(facts) > 0 {
		if s.Policy == string(guard.Hold) {
			facts = append(facts, "policy hold")
		}
		remarks = append(remarks, remark(review.Plain, strings.Join(facts, "; ")))
	}
	return paintAll(style, append(remarks, s.remarksOnCode()...))
}

func (s *Server) remarks() (remarks []review.Remark) {
	if s.Reason != "" {
		remarks = append(remarks, remark(review.Normal, s.Reason))
	}
	return append(remarks, remarksOf(s.Notes)...)
}

func remarksOf(notes []Note) (remarks []review.Remark) {
	for _, note := range notes {
		tone := review.Plain
		if note.NeedsAttention {
			tone = review.Warn
		}
		remarks = append(remarks, remark(tone, note.Text))
	}
	return remarks
}

// remarksOnCode is for a floating launch of which neither a note nor an offer to freeze tells.
func (s *Server) remarksOnCode() []review.Remark {
	if s.Floating == "" || s.State == Disabled || s.Release != nil || s.isOfferedFreezing {
		return nil
	}
	return []review.Remark{remark(review.Plain, "not frozen: it starts whatever "+s.Floating+" resolves to")}
}

func (s *Server) facts() []string {
	if !s.Pinned || s.State == Disabled {
		return nil
	}
	facts := review.Facts{TimesChanged: s.TimesChanged, Blocked: s.Blocked, Held: s.Held, SwitchedOff: s.SwitchedOff}
	for _, sighting := range s.Sightings {
		facts.Seen = append(facts.Seen, review.SeenBy(sighting.Viewer, sighting.SeenAt))
	}
	return facts.Phrases()
}

func (h Hook) words(m *agent.Machine) (label, why review.Remark) {
	switch {
	case !h.Active:
		return remark(review.Warn, "not active"), remark(review.Normal, h.Reason)
	case h.lock.Problem != "":
		return remark(review.Bad, "refusing"), remark(review.Normal, "its lock cannot be used")
	case h.Strict:
		return remark(review.Normal, "active"), remark(review.Plain, "strict; "+m.Short(h.File))
	}
	return remark(review.Normal, "active"), remark(review.Plain, m.Short(h.File))
}

// sentence is for a lock that exists, or has a problem.
func (l *Lock) sentence(m *agent.Machine) review.Remark {
	if l.Problem != "" {
		return remark(review.Bad, "The lock "+m.Short(l.File)+" cannot be used"+afterColon(l.Advice)+".")
	}
	return remark(review.Normal, fmt.Sprintf("Approvals in %s are %s.", m.Short(l.File), l.signing()))
}

func (l *Lock) signing() string {
	switch {
	case l.Signed && l.Enforced:
		return "signed by " + l.Signer
	case l.Signed:
		return "signed, but nothing checks the signature until mcptack install is given --signers FILE"
	}
	return "not signed"
}

func (r *Result) summary() string {
	counts := map[string]int{}
	attention, inTheWay := 0, 0
	for _, s := range r.Servers {
		counts[s.Label()]++
		if s.Unwatched || s.LostGuard && s.State == HookOnly {
			attention++
		}
		if s.GuardInTheWay {
			inTheWay++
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
	if inTheWay > 0 {
		parts = append(parts, report.Count(inTheWay, "guard")+" in the way")
	}
	isEdited := func(s *Server) bool { return s.Release != nil && s.Release.Store == release.Edited }
	if slices.ContainsFunc(r.Servers, isEdited) {
		parts = append(parts, "the release store was edited")
	}
	if skills := r.summaryOfSkills(); skills != "" {
		parts = append(parts, skills)
	}
	if r.Waiting > 0 {
		parts = append(parts, report.Count(r.Waiting, "change")+" waiting for review")
	}
	return strings.Join(parts, "; ")
}
