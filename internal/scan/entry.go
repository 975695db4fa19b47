package scan

import (
	"maps"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/text/secret/first"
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
	isFrozen   bool // a release runs in place of the launch

	// hasUnnamedCode is set if a runner is given a path or a variable for a package, or a line is unclear.
	hasUnnamedCode bool
	runsOtherCode  bool           // see launch.Line.RunsOtherCode
	unclear        []*launch.Line // the lines whose package or image is a guess
}

// A container is one that an entry starts.
type container struct {
	image   launch.Package // the zero value if the line names none, or is unclear
	options []launch.Option
}

func newEntry(s *agent.Server, f *file) *entry {
	e := &entry{Server: s, file: f, shown: s.Quoted()}
	if s.Command != "" {
		e.addCall(e.argv(), 0)
	}
	return e
}

func (e *entry) argv() []string { return append([]string{e.Command}, e.Args...) }

func (e *entry) addCall(argv []string, depth int) {
	e.calls = append(e.calls, argv)
	argv = shell.Unwrap(argv)
	argv = shell.Unwrap(launch.Unwrap(argv[0], argv[1:]).Words)
	if script, ok := shell.InlineScript(argv); ok {
		e.addScript(script, depth)
	}
	e.addRunner(argv, depth)
}

// maxNesting is how many shells and runners are looked through.
const maxNesting = 3

func (e *entry) addScript(script string, depth int) {
	if depth < maxNesting {
		for _, call := range shell.Calls(script) {
			e.addCall(call, depth+1)
		}
	}
}

// addRunner also follows a runner that starts another, as "uv run npx server" does.
func (e *entry) addRunner(argv []string, depth int) {
	line := launch.Parse(shell.Program(argv[0]), argv[1:])
	if line == nil {
		return
	}
	if depth > maxNesting {
		e.hasUnnamedCode = true
		return
	}
	e.addLine(line)
	for _, option := range line.Options {
		if option.Role == launch.RunsScript {
			e.addScript(option.Value, depth)
		}
	}
	e.addRunner(append([]string{line.Program}, line.Args...), depth+1)
}

func (e *entry) addLine(line *launch.Line) {
	e.runsOtherCode = e.runsOtherCode || line.RunsOtherCode()
	if line.Unclear != "" {
		e.hasUnnamedCode = true
		e.unclear = append(e.unclear, line)
	}
	if line.Runner.Registry == launch.Image {
		image, _ := line.Main()
		e.containers = append(e.containers, container{image, line.Options})
		e.hasUnnamedCode = e.hasUnnamedCode || image.Origin == launch.FromPath
		return
	}
	for _, p := range line.Packages {
		switch {
		case p.Origin == launch.FromPath, p.Origin == launch.FromVariable:
			e.hasUnnamedCode = true // a file that starts like a name stays, for the block-list
		case !line.Fetches():
			e.runsOtherCode = true
		case line.Unclear == "" || !p.HasAddress(): // a guessed address is more likely an option's value
			e.packages = append(e.packages, p)
		}
	}
}

// registryPackages returns the packages whose name and version mean what they do in their registry.
func (e *entry) registryPackages() []launch.Package {
	isFromElsewhere := func(p launch.Package) bool { return p.Origin != launch.FromRegistry }
	return slices.DeleteFunc(slices.Clone(e.packages), isFromElsewhere)
}

// unclearFindings reports the lines whose container image, or else whose package, cannot be told.
func (e *entry) unclearFindings(r *inspect.Rule, images bool) (found []report.Finding) {
	for _, line := range e.unclear {
		if (line.Runner.Registry == launch.Image) == images {
			message := "what " + line.Runner.Name + " runs cannot be told, since it has an option that mcptack " +
				"cannot read with certainty: " + inspect.Quote(secret.Text(line.Unclear))
			found = append(found, e.finding(r, r.Severity, message))
		}
	}
	return found
}

// words returns every argument of every program that the entry starts.
func (e *entry) words() []string { return slices.Concat(e.calls...) }

// variables returns the names of the entry's environment, sorted.
func (e *entry) variables() []string { return slices.Sorted(maps.Keys(e.Env)) }

// finding reports on the entry, quoting its command line.
func (e *entry) finding(r *inspect.Rule, severity inspect.Severity, message string) report.Finding {
	f := report.NewFinding(r, message, inspect.Quote(e.shown))
	f.Severity, f.Server, f.File, f.Line = severity, e.Name, e.File, e.Line
	f.FormerEvidence = inspect.QuoteMasked(e.FirstRedacted().String(), first.Text)
	return f
}

// findingAt is finding for one setting, such as a variable, which it looks up by key to give its line.
func (e *entry) findingAt(r *inspect.Rule, severity inspect.Severity, message, key, evidence string) report.Finding {
	f := e.finding(r, severity, message)
	f.Evidence, f.FormerEvidence = evidence, ""
	inFile := e.Alone().Entry
	if m := inFile.Member(key); m != nil {
		f.Line = m.Line
	}
	for _, table := range inFile.Fields() {
		if m := table.Value.Member(key); m != nil {
			f.Line = m.Line
		}
	}
	return f
}
