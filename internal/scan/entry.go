package scan

import (
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// An entry is a server's entry in a config, with its command taken apart.
type entry struct {
	*agent.Server
	file       *file
	shown      string           // the command line or URL, with secrets masked
	calls      [][]string       // the programs that it starts, looking through shells
	packages   []launch.Package // what runners such as npx fetch
	containers []container
}

// A container is one that an entry starts.
type container struct {
	image   launch.Package // the zero value if the line names none
	options []launch.Option
}

func newEntry(s *agent.Server, f *file) *entry {
	e := &entry{Server: s, file: f, shown: s.Redacted().String()}
	if s.Command != "" {
		e.addCall(e.argv(), 0)
	}
	return e
}

func (e *entry) argv() []string { return append([]string{e.Command}, e.Args...) }

func (e *entry) addCall(argv []string, depth int) {
	e.calls = append(e.calls, argv)
	argv = shell.Unwrap(argv)
	if shell.Program(argv[0]) == "wsl" && len(argv) > 1 {
		argv = argv[1:]
	}
	if script, ok := shell.InlineScript(argv); ok && depth < 3 {
		for _, call := range shell.Calls(script) {
			e.addCall(call, depth+1)
		}
	}
	if line := launch.Parse(shell.Program(argv[0]), argv[1:]); line != nil {
		e.addLine(line)
	}
}

func (e *entry) addLine(line *launch.Line) {
	if line.Runner.Registry == launch.Image {
		image, _ := line.Main()
		e.containers = append(e.containers, container{image, line.Options})
		return
	}
	if !line.Fetches() {
		return
	}
	for _, p := range line.Packages {
		// These have no name to judge. A file that starts like a name stays, for the policy's lists.
		if p.Origin != launch.FromPath && p.Origin != launch.FromVariable {
			e.packages = append(e.packages, p)
		}
	}
}

// registryPackages returns the packages whose name and version mean what they do in their registry.
func (e *entry) registryPackages() []launch.Package {
	isFromElsewhere := func(p launch.Package) bool { return p.Origin != launch.FromRegistry }
	return slices.DeleteFunc(slices.Clone(e.packages), isFromElsewhere)
}

// words returns every argument of every program that the entry starts.
func (e *entry) words() []string { return slices.Concat(e.calls...) }

// variables returns the names of the entry's environment, sorted.
func (e *entry) variables() []string { return slices.Sorted(maps.Keys(e.Env)) }

// finding reports on the entry, quoting its command line.
func (e *entry) finding(r *inspect.Rule, severity inspect.Severity, message string) report.Finding {
	f := report.NewFinding(r, message, inspect.Quote(e.shown))
	f.Severity, f.Server, f.File, f.Line = severity, e.Name, e.File, e.Line
	return f
}

// findingAt is finding for one setting, such as a variable, which it looks up by key to give its line.
func (e *entry) findingAt(r *inspect.Rule, severity inspect.Severity, message, key, evidence string) report.Finding {
	f := e.finding(r, severity, message)
	f.Evidence = evidence
	if m := e.Entry.Member(key); m != nil {
		f.Line = m.Line
	}
	for _, table := range e.Entry.Fields() {
		if m := table.Value.Member(key); m != nil {
			f.Line = m.Line
		}
	}
	return f
}
