// Package launch takes apart a command line that fetches the code which it runs, such as "npx -y server@1",
// "uvx --from server==1.0 serve" or "docker run -i acme/server".
//
// It says what the line asks for and judges nothing: what to report, freeze or allow is up to the caller. It does
// no I/O. Parse takes a runner's own line, and Unwrap finds that behind prefixes such as "cmd /c".
package launch

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// A Line is a runner's command line.
type Line struct {
	Runner Runner
	// Options are the runner's own, in the order written.
	Options []Option
	// Packages is what the runner fetches, or the container's image. Extra packages come last.
	Packages []Package
	// Program is the command or file to run, if the line names one. It is "" if a package's own is meant.
	Program string
	// Args follow the package or the program.
	Args []string

	// Unclear is the first option that the runner may read in another way than we do, or "". If there is one, the
	// fields above are a guess, and Candidates holds each word that may be a package.
	Unclear    string
	Candidates []Package
}

// Parse returns nil if the command is no runner. A line that is cut short gives as much as it has.
func Parse(command string, args []string) *Line {
	program := ProgramName(command)
	for _, runner := range runners {
		name, subcommand, _ := strings.Cut(runner.Name, " ")
		if name != program {
			continue
		}
		r := newReader(runner, args)
		if r.readSubcommand(strings.Fields(subcommand)) {
			return r.line(r.readOperands())
		}
	}
	return nil
}

// line puts together what was read. Operands are the places of the words that are no options.
func (r *reader) line(operands []int) *Line {
	line := &Line{Runner: r.runner, Options: r.options, Unclear: r.unclear}
	line.addPackagesOf(r.args, NamesPackage)
	if len(operands) > 0 {
		first, isPackage := r.runner.operand(r.args, operands[0])
		if isPackage && len(line.Packages) == 0 {
			if first.Registry == Image && line.hasRole(MakesImageAPath) {
				first.Origin = FromPath
			}
			line.Packages = []Package{first}
		} else {
			line.Program = r.args[operands[0]]
		}
		line.Args = make([]string, len(operands)-1)
		for i, place := range operands[1:] {
			line.Args[i] = r.args[place]
		}
	}
	line.addPackagesOf(r.args, AddsPackage, AddsFiles)
	if r.unclear != "" {
		line.Candidates = r.candidates(operands)
	}
	return line
}

// addPackagesOf adds the packages of each option that has one of the roles.
func (l *Line) addPackagesOf(args []string, roles ...Role) {
	for _, option := range l.Options {
		if !slices.Contains(roles, option.Role) {
			continue
		}
		start := len(args[option.valueArg]) - len(option.Value)
		for offset, spec := range option.specs(l.Runner.syntax) {
			p := ParsePackage(l.Runner.Registry, spec)
			p.Arg, p.Offset = option.valueArg, start+offset
			p.Option = option.Name
			p.Extra = option.Role != NamesPackage
			if option.Role == AddsFiles && !p.HasAddress() {
				p.Origin, p.Exact = FromPath, ""
			}
			l.Packages = append(l.Packages, p)
		}
	}
}

func (l *Line) hasRole(role Role) bool {
	return slices.ContainsFunc(l.Options, func(o Option) bool { return o.Role == role })
}

// Main returns the package that holds the server. If options name several, that is the first.
// An unclear line has none.
func (l *Line) Main() (Package, bool) {
	if len(l.Packages) == 0 || l.Packages[0].Extra || l.Unclear != "" {
		return Package{}, false
	}
	return l.Packages[0], true
}

var (
	interpreter = lazy.Regexp(`^((ba|z|da|k|a|fi)?sh|pwsh|powershell|cmd|env|node|deno|bun|python[\d.]*|perl|ruby)$`)
	scriptFile  = lazy.Regexp(`(?i)[/\\]|\.(pyw?|[cm]?[jt]sx?|go|sh)$`)
	nodeLoader  = lazy.Regexp(`(^|[\s"'])-r|require|import|loader`)
)

// RunsOtherCode reports whether the line runs more than programs of its packages: a script, a file, a project, or
// an interpreter of its own choice. A bare command is taken for a package's, though it may come from PATH.
func (l *Line) RunsOtherCode() bool {
	return l.RunsOtherProgram() || slices.ContainsFunc(l.Options, func(o Option) bool {
		switch o.Role {
		case ChoosesPython:
			return strings.ContainsAny(o.Value, `/\`)
		case PassesNodeOptions:
			return nodeLoader().MatchString(o.Value)
		}
		return o.Role == RunsCode || o.Role == RunsScript
	})
}

// RunsOtherProgram is the part of RunsOtherCode that the program's name tells.
func (l *Line) RunsOtherProgram() bool {
	if l.Program == "" {
		return false
	}
	isTheProjects := l.Runner.RunsProject() && !l.hasRole(LeavesOutProject)
	return isTheProjects || scriptFile().MatchString(l.Program) || interpreter().MatchString(ProgramName(l.Program))
}

// Inner returns a runner's line that stands among the arguments, as in "npx proxy -- uvx server" or
// "npx proxy --stdio 'npx server'", or nil. Only one that names something to fetch counts.
func (l *Line) Inner() *Line {
	var words []string
	for _, option := range l.Options {
		if option.Name == "--entrypoint" {
			words = append(words, option.Value)
		}
	}
	for _, arg := range append([]string{l.Program}, l.Args...) {
		if _, value, isAttached := strings.Cut(arg, "="); isAttached && isOption(arg) {
			arg = value
		}
		words = append(words, strings.FieldsFunc(arg, partsCommands)...)
	}
	isFetched := func(p Package) bool { return p.Origin == FromRegistry || p.HasAddress() }
	for i, word := range words {
		const longestLine = 200 // in words, so that the work stays linear
		inner := Parse(word, words[i+1:min(i+longestLine, len(words))])
		if inner != nil && inner.Fetches() && slices.ContainsFunc(inner.Packages, isFetched) {
			return inner
		}
	}
	return nil
}

func partsCommands(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`;&|()", r) }

// Fetches is false if the runner was told to run only what is installed, as by "npx --no-install".
func (l *Line) Fetches() bool {
	if l.Unclear != "" {
		return true
	}
	for _, option := range slices.Backward(l.Options) {
		switch option.Role {
		case ForbidsInstall:
			return false
		case AllowsInstall:
			return true
		}
	}
	return true
}
