package install

import (
	"cmp"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Result is what an install or uninstall did, or with DryRun would do.
type Result struct {
	Version int            `json:"version"`
	DryRun  bool           `json:"dryRun"`
	Servers []ServerResult `json:"servers"`
	Hooks   []HookResult   `json:"hooks"`
	Files   []FileResult   `json:"files"`
	// ByHand are the edits to files that are read-only links, which are left to the person.
	ByHand []FileResult     `json:"byHand,omitempty"`
	Notes  []string         `json:"notes"`
	Errors []report.Problem `json:"errors"`

	machine *agent.Machine
}

// ServerResult is what became of one entry.
type ServerResult struct {
	Name    string `json:"name"`
	Agent   string `json:"agent"`
	File    string `json:"file"`
	Pinned  bool   `json:"pinned"`
	Guarded bool   `json:"guarded"`
	Reason  string `json:"reason,omitzero"` // why it has no guard
	// Disabled is set if its agent doesn't start it here.
	Disabled bool `json:"disabled,omitzero"`

	escapesHook, isForbidden bool
}

// HookResult is one agent's hook.
type HookResult struct {
	Agent    string `json:"agent"`
	File     string `json:"file"`
	Obstacle string `json:"obstacle,omitzero"` // why the agent will not run it yet
}

// FileResult is one file that changed.
type FileResult struct {
	File   string `json:"file"`
	Action string `json:"action"`        // create, edit, restore or remove
	Diff   string `json:"diff,omitzero"` // with DryRun
}

func newResult(m *agent.Machine, files *fileSet, dryRun bool) *Result {
	r := &Result{Version: report.Version, DryRun: dryRun, Errors: files.Problems, machine: m}
	for _, f := range files.Files() {
		result := FileResult{File: f.Path, Action: f.action()}
		if dryRun {
			result.Diff = f.diff()
		}
		r.Files = append(r.Files, result)
	}
	return r
}

func (f *File) action() string {
	switch {
	case f.Before == nil:
		return "create"
	case f.After == nil:
		return "remove"
	case f.Exact:
		return "restore"
	}
	return "edit"
}

// Result describes the plan, before or after Apply.
func (p *Plan) Result(dryRun bool) *Result {
	r := newResult(p.machine, &p.fileSet, dryRun)
	now := map[string]*agent.Server{} // a policy may judge an entry differently once it is edited
	for _, entry := range p.machine.Discover(p.Agents...).Servers {
		now[EntryID(entry)] = entry
	}
	for _, s := range p.Servers {
		r.Servers = append(r.Servers, p.resultOf(s, cmp.Or(now[EntryID(s.Server)], s.Server)))
	}
	for _, problem := range p.Unread {
		r.Servers = append(r.Servers, ServerResult{
			Name:   problem.Server,
			Agent:  problem.Agent,
			File:   problem.File,
			Reason: problem.Error(),
		})
	}
	for _, hook := range p.Hooks {
		result := HookResult{Agent: hook.Agent.ID, File: hook.File}
		for _, installed := range p.machine.InstalledHooks(hook.Agent) {
			if installed.File == hook.File {
				result.Obstacle = cmp.Or(installed.Obstacle, installed.SkillObstacle)
			}
		}
		if slices.ContainsFunc(p.byHand, func(f *File) bool { return f.real == store.RealPath(hook.File) }) {
			result.Obstacle = leftReadOnly
		}
		r.Hooks = append(r.Hooks, result)
	}
	for _, f := range p.byHand {
		r.ByHand = append(r.ByHand, FileResult{File: f.Path, Action: f.action(), Diff: f.diff()})
	}
	r.Notes = slices.Clone(p.warnings)
	if !dryRun {
		r.Notes = append(r.Notes, p.notes()...)
	}
	return r
}

// resultOf is given the entry as it stands in the settings now.
func (p *Plan) resultOf(s *Server, now *agent.Server) ServerResult {
	result := ServerResult{
		Name: s.Name, Agent: s.Agent, File: s.File, Pinned: s.Pinned, Guarded: s.Left == "", Reason: s.Left,
		escapesHook: agent.Of(s.Agent).Hook.Misses(p.machine, s.Server) != "",
	}
	isAsPlanned := now.Guarded == result.Guarded
	if isAsPlanned || now.Forbidden == "" {
		result.Disabled, result.Reason = now.Disabled, cmp.Or(now.Forbidden, s.Left)
		result.isForbidden = now.Forbidden != ""
	}
	return result
}

func (p *Plan) notes() []string {
	var notes []string
	isOwn := func(s *Server) bool { return !s.terms.Portable }
	switch {
	case len(p.Servers)+len(p.Hooks) == 0:
		notes = append(notes, "No agent's settings were found; name one with --agent to add its hook anyway.")
	case len(p.Files()) == 0 && !p.renewsCopy:
	case p.Project, p.Shared && len(p.Servers) > 0 && !slices.ContainsFunc(p.Servers, isOwn):
		notes = append(notes, "Commit these files and the lock. Everyone who uses them needs mcptack on their PATH.")
	default:
		if p.Binary.CopyOf != "" {
			copied := p.machine.Short(p.Binary.Path)
			notes = append(notes, "This program is not in a lasting place, so agents run a copy: "+copied)
		}
		if _, err := exec.LookPath("mcptack"); err != nil {
			folder := p.machine.Short(filepath.Dir(p.Binary.Path))
			notes = append(notes, "Add "+folder+" to your PATH, since a refusal will ask you to run `mcptack decide`.")
		}
		notes = append(notes, "Restart your agents. `mcptack uninstall` undoes this.")
	}
	return slices.Concat(p.holdNotes, notes, p.advice())
}

// LockFlags returns the flags that name the lock of the plan's first pinned server: see Terms.Flags.
func (p *Plan) LockFlags() string {
	if i := slices.IndexFunc(p.Servers, func(s *Server) bool { return s.Pinned }); i >= 0 {
		return p.Servers[i].terms.Flags(p.home)
	}
	return ""
}

// advice says what to do about the entries that the plan leaves, and about those that it had to guard again.
func (p *Plan) advice() []string {
	var notes []string
	add := func(note string) {
		if !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	for _, s := range p.Servers {
		switch {
		case s.stays:
			add("A guard keeps its lock until the other one approves its server: run `mcptack pin" +
				p.asked(s.terms, true).Flags(p.home) + "`, and install again.")
		case s.Left == NotPinned && !s.Disabled:
			add("To approve the servers that are not pinned, run `mcptack pin" + s.terms.Flags(p.home) +
				"`, and install again.")
		case s.Left == "" && p.Only == nil && p.survey.Record.LostGuard(s.Server) && !s.terms.Portable &&
			cmp.Or(p.Reguard, p.survey.Record.Reguard) == nil:
			add("A guard had been taken out of the settings. " +
				"To have `mcptack watch` put it back next time, run `mcptack install --reguard`.")
		}
	}
	return notes
}

// Result describes the undoing, before or after Apply.
func (u *Undo) Result(dryRun bool) *Result {
	r := newResult(u.machine, &u.fileSet, dryRun)
	for _, file := range u.Kept {
		note := u.machine.Short(file) + " is shared through git, so what others installed there was left alone; " +
			"--project takes that out too."
		r.Notes = append(r.Notes, note)
	}
	if names := slices.Compact(slices.Sorted(slices.Values(u.Foreign))); len(names) > 0 {
		r.Notes = append(r.Notes, "This includes guards that were written by hand or on another machine: "+
			strings.Join(names, ", ")+".")
	}
	if !dryRun && len(r.Files) > 0 {
		home := u.machine.Short(u.home.Dir)
		r.Notes = append(r.Notes, "Restart your agents. Your approvals and the log stay in "+home+".")
	}
	return r
}

// WriteText prints any diffs, what became of each agent's servers, and the files.
func (r *Result) WriteText(w io.Writer, style report.Style) {
	for _, f := range slices.Concat(r.Files, r.ByHand) {
		writeDiff(w, style, f.Diff)
	}
	for _, a := range agent.All() {
		if rows := r.rows(a, style); len(rows) > 0 {
			fmt.Fprintln(w, style.Bold(a.Title))
			report.Table(w, "  ", rows)
		}
	}
	for _, f := range r.Files {
		verb := strings.ToUpper(f.Action[:1]) + strings.TrimSuffix(f.Action[1:], "e") + "ed"
		if r.DryRun {
			verb = "Would " + f.Action
		}
		fmt.Fprintln(w, verb, escape.Line(r.machine.Short(f.File)))
	}
	if len(r.Files)+len(r.ByHand)+len(r.Errors) == 0 {
		fmt.Fprintln(w, "No file needs to change.")
	}
	for _, note := range r.Notes {
		fmt.Fprintln(w, escape.Line(note))
	}
}

func (r *Result) rows(a *agent.Agent, style report.Style) [][]string {
	hook := slices.IndexFunc(r.Hooks, func(h HookResult) bool { return h.Agent == a.ID })
	var rows [][]string
	for _, s := range r.Servers {
		name := escape.Line(r.title(s))
		switch {
		case s.Agent != a.ID:
		case s.Guarded && !s.isForbidden:
			rows = append(rows, []string{name, style.Green("guarded"), ""})
		case s.Disabled:
			rows = append(rows, []string{name, style.Dim("disabled"), escape.Line(s.Reason)})
		case s.Pinned && !s.escapesHook && hook >= 0 && r.Hooks[hook].Obstacle == "":
			rows = append(rows, []string{name, style.Yellow("hook only"), escape.Line(s.Reason)})
		default:
			rows = append(rows, []string{name, style.Red("unprotected"), escape.Line(s.Reason)})
		}
	}
	switch {
	case hook < 0:
	case r.Hooks[hook].Obstacle != "":
		rows = append(rows, []string{"(hook)", style.Yellow("not active"), escape.Line(r.Hooks[hook].Obstacle)})
	default:
		rows = append(rows, []string{"(hook)", "in place", ""})
	}
	return rows
}

// title adds the file to the name of an entry that has a namesake in its agent.
func (r *Result) title(s ServerResult) string {
	isNamesake := func(other ServerResult) bool {
		return other.Agent == s.Agent && other.Name == s.Name && other.File != s.File
	}
	if slices.ContainsFunc(r.Servers, isNamesake) {
		return s.Name + " (" + r.machine.Short(s.File) + ")"
	}
	return s.Name
}

// Confirm lists the files and asks whether to change them, showing the diff on request.
func Confirm(person *term.Person, style report.Style, m *agent.Machine, files []*File) bool {
	for _, f := range files {
		fmt.Fprintf(person.Out, "  %-7s %s\n", f.action(), escape.Line(m.Short(f.Path)))
	}
	for {
		answer, _ := person.Ask("Make these changes? [y/N, or d for the diff]")
		switch strings.ToLower(answer) {
		case "y", "yes":
			return true
		case "d":
			for _, f := range files {
				writeDiff(person.Out, style, f.diff())
			}
		default:
			return false
		}
	}
}
