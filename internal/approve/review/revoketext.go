package review

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// Confirm shows a person all that the plan would revoke and what follows from that, and asks them.
func (p *RevokePlan) Confirm(person *term.Person) bool {
	for _, one := range p.Revoked {
		if one.IsServer() {
			fmt.Fprintf(person.Out, "  forget      %s, with all its pins and decisions\n", escape.Line(one.Server))
		} else {
			fmt.Fprintf(person.Out, "  switch off  %s\n", one.title())
		}
	}
	writeLines(person.Out, p.Notes)
	return person.Confirm("Revoke this in " + escape.Line(p.Lock) + "?")
}

func (r Revoked) title() string {
	title := escape.Line(report.Name(r.String()))
	if r.Kind == catalog.Tool || r.Kind.Single() {
		return title
	}
	return title + " (" + report.KindName(r.Kind) + ")"
}

// WriteText says what was revoked.
func (p *RevokePlan) WriteText(w io.Writer, style report.Style) {
	saved := 0
	for _, one := range p.Revoked {
		saved += one.Tokens
		if one.IsServer() {
			fmt.Fprintf(w, "Forgot %s.\n", style.Bold(escape.Line(one.Server)))
		} else {
			fmt.Fprintf(w, "Switched off %s.\n", style.Bold(one.title()))
		}
	}
	for _, one := range p.Off {
		fmt.Fprintf(w, "%s is switched off already.\n", style.Bold(one.title()))
	}
	if saved > 0 {
		fmt.Fprintf(w, "Behind a guard, that saves %s in every request.\n", report.Count(saved, "token"))
	}
	if !p.needsPerson { // who has read them already
		writeLines(w, p.Notes)
	}
}

// WriteList says what is switched off.
func (p *RevokePlan) WriteList(w io.Writer, style report.Style) {
	if len(p.Off) == 0 {
		fmt.Fprintf(w, "Nothing is switched off in %s.\n", escape.Line(p.Lock))
		return
	}
	fmt.Fprintln(w, style.Bold("Switched off in "+escape.Line(p.Lock)+":"))
	for _, one := range p.Off {
		fmt.Fprintln(w, "  "+one.title())
	}
}

// WriteWayBack says how to take the plan back. It is not for an agent to read.
func (p *RevokePlan) WriteWayBack(w io.Writer) {
	if p.ID != 0 {
		fmt.Fprintf(w, "To take this back, run `%s`.\n", escape.Line(undoCommand(p.state, p.lockID, p.ID)))
	}
	names := slices.DeleteFunc(slices.Concat(p.Revoked, p.Off), Revoked.IsServer)
	_, inHome := HomeOf(p.state)
	switch {
	case len(names) == 0:
	case !inHome:
		fmt.Fprintln(w, "To switch a name on, undo the decision that mcptack log shows, or import a lock that pins it.")
	default:
		fmt.Fprintln(w, escape.Line("To switch on again later, run "+p.switchOnCommand(names)+"."))
	}
}

// switchOnCommand picks the server if there is one name, since pin would otherwise want to start every other.
func (p *RevokePlan) switchOnCommand(names []Revoked) string {
	if len(names) > 1 {
		return "`" + Command(p.state, p.lockID, "pin --update --only SERVER/NAME") + "`"
	}
	words := "pin --update --only " + quote.ForShell(names[0].String())
	if names[0].Kind == catalog.File {
		return "`" + Command(p.state, p.lockID, words) + "`"
	}
	if len(names[0].entries) == 0 {
		return "`" + Command(p.state, p.lockID, words) + "`, with the --config FILE or command that it was pinned from"
	}
	return p.commandFor(names[0].entries[0], words)
}

// commandFor is a command about one entry, and where to run it.
func (p *RevokePlan) commandFor(e *coverage.Entry, words string) string {
	command := "`" + Command(p.state, p.lockID, words) + " --server " + quote.ForShell(e.Name) + "`"
	if folder := e.Elsewhere(); folder != "" {
		command += " in " + folder
	}
	return command
}

// Summary is WriteText in a sentence or two, without the notes. It is not escaped.
func (p *RevokePlan) Summary() string {
	var servers []string
	saved := 0
	for _, one := range p.Revoked {
		servers = append(servers, one.Server)
		saved += one.Tokens
	}
	servers = slices.Compact(servers)
	what := report.Count(len(p.Revoked), "definition") + " of " + list(servers)
	switch {
	case len(p.Revoked) == 0:
		return "That is switched off already."
	case p.Forgets():
		return "Forgot " + list(servers) + "."
	case len(p.Revoked) == 1:
		what = Title(p.Revoked[0].Server, p.Revoked[0].Kind, report.Name(p.Revoked[0].Name))
	}
	if saved == 0 {
		return fmt.Sprintf("Switched %s off.", what)
	}
	return fmt.Sprintf("Switched %s off. Behind a guard, that saves %s in every request.",
		what, report.Count(saved, "token"))
}

// noteOnForgotten tells of an entry that still names a server once that is forgotten.
func (p *RevokePlan) noteOnForgotten(e *coverage.Entry, pins *lock.Server) string {
	effect := "its tools run unchecked"
	staysOff := e.Guarded && agent.ReleaseOf(e.Launch(), pins) != nil
	switch {
	case staysOff:
		effect = "its guard does not start it"
	case e.Guarded && e.Policy != guard.Warn:
		effect = "its guard starts it, hides its tools and refuses their calls"
	case e.Protection == coverage.HookOnly && e.Hook.Strict:
		effect = "the hook refuses its calls"
	}
	if e.Guarded && !staysOff && source.IsKeptBlocked(e.Server, pins) {
		effect += ". The launch that was kept blocked starts again"
	}
	pin := "pin"
	if pins.IsFrozen() {
		pin = "pin --freeze"
	}
	return fmt.Sprintf("%s still has %s, so %s. Remove the entry from %s, or approve it afresh with %s.",
		agent.Of(e.Agent).Title, e.Name, effect, e.File, p.commandFor(e, pin))
}

// noteOnAddon tells what comes of revoking a skill, a plugin or one of their files.
func (p *RevokePlan) noteOnAddon(subject lock.Subject) string {
	if !subject.IsServer() {
		return "An agent still reads a file that is switched off, until mcptack's hook has set it aside."
	}
	note := subject.Server + " stays installed, and is no longer checked. Agents still load it, unless the hook " +
		"is strict. To be rid of it, remove it from the agent."
	home, ok := HomeOf(p.state)
	if !ok {
		return note
	}
	held, _ := addon.AllHeld(home) // status tells of a damaged record
	if slices.ContainsFunc(held, func(h addon.Held) bool { return h.Lock == p.lockID && h.Key == subject.Server }) {
		note += " Its update stays set aside: to have that, trust it before you revoke, or install it again."
	}
	return note
}

// noteNamesakes tells of the other keys of the same servers, such as a project's, that still approve a revoked name.
func (p *RevokePlan) noteNamesakes(l *lock.Lock, revoked []lock.Subject) {
	for _, key := range slices.Sorted(maps.Keys(l.Servers)) {
		var names []string
		for _, one := range revoked {
			there := lock.Subject{Server: key, Kind: one.Kind, Name: one.Name}
			isNamesake := lock.Key(key).Name() == lock.Key(one.Server).Name()
			isKept := isNamesake && l.Servers[key].Pin(one.Kind, one.Name) != nil && !slices.Contains(revoked, there)
			if isKept && !slices.Contains(names, one.Name) {
				names = append(names, one.Name)
			}
		}
		if len(names) > 0 {
			p.Notes = append(p.Notes, fmt.Sprintf("%[1]s is pinned by itself, and still has %[2]s. "+
				"To switch a name off there too, revoke %[1]s/NAME.", key, listSome(names)))
		}
	}
}

// noteOnUnguarded tells of an entry whose agent is still shown what is switched off.
func noteOnUnguarded(e *coverage.Entry) string {
	calls := "and can call it"
	if e.Protection == coverage.HookOnly {
		calls = "though the hook refuses calls to such a tool"
	}
	return fmt.Sprintf("%s has no guard on %s, so it is still shown what is switched off, %s. "+
		"`mcptack status` says why it has none.", agent.Of(e.Agent).Title, e.Name, calls)
}
