package launch

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// CommonSpelling returns the one way of writing a command line that all of its spellings share. The result is itself a
// line that starts the same code with the same arguments, so two lines with one result are one launch. A line is
// returned as it is wherever that is in doubt.
//
// These look alike and stay apart:
//
//   - "p" and "p@latest". For "p", npx runs a copy in the project or a global one without asking the registry, and uvx
//     runs an installed tool. So dropping "@latest" would let a checkout choose the code.
//   - "npx p" and "npx -p p p". Only the package's manifest says which of its programs the first one runs.
//   - Runners that resolve for themselves, such as npx and bunx, and two paths to one runner.
func CommonSpelling(command string, args []string) (string, []string) {
	line := Parse(command, args)
	if line == nil || !line.isPlain(args) {
		return command, args
	}
	var words []string
	switch line.Runner.Name {
	case "npx", "npm exec", "npm x":
		words = line.asNPX(args)
	case "uvx", "uv tool run":
		words = line.asUVX(args)
	case "bun x":
		words = renamed(args, "x", "bunx")
	case "pnpm dlx":
		words = renamed(args, "dlx", "pnpx")
	case "docker run", "podman run":
		words = line.asContainer(args)
	}
	switch {
	case words == nil:
		return command, args
	case words[0] == ProgramName(command):
		return command, words[1:]
	case strings.ContainsAny(command, `/\`): // nothing says that the other program stands beside it
		return command, args
	}
	return words[0], words[1:]
}

// isPlain reports whether each of the runner's own words can be read in only one way, whatever a placeholder holds.
func (l *Line) isPlain(args []string) bool {
	if l.Unclear != "" || !startsPlainly().MatchString(l.operand()) {
		return false
	}
	for _, option := range l.Options {
		switch _, arity := lookUp(l.Runner.syntax, option.Name); arity {
		case isSwitch:
			if option.Value != "" || slices.Contains(args, option.Name+"=") {
				return false
			}
		case takesValue:
			if option.Value == "" || startsWithAny(option.Value, "-=") {
				return false
			}
		default:
			return false
		}
	}
	return true
}

var (
	// Anything else may be an option, a placeholder for one, or a mask.
	startsPlainly = lazy.Regexp(`^[\w@./]`)
	// To uv, these name an interpreter, and what follows is a request for one.
	pythonName = lazy.Regexp(`^(c?python|pypy|graalpy|pyodide)`)
	// To a container's runner, this may be the start of an image's ID.
	hexadecimal = lazy.Regexp(`^[0-9a-f]+$`)
	imageName   = lazy.Regexp(`^[\w./:-]+$`)
)

// operand returns the first word that is no option, or "".
func (l *Line) operand() string {
	if l.Program != "" || len(l.Packages) == 0 || l.Packages[0].Option != "" {
		return l.Program
	}
	return l.Packages[0].Spec
}

func (o Option) words() []string {
	if o.Value == "" {
		return []string{o.Name}
	}
	return []string{o.Name, o.Value}
}

func renamed(args []string, subcommand, program string) []string {
	if args[0] != subcommand {
		return nil
	}
	return append([]string{program}, args[1:]...)
}

// asNPX says -y for every line: npx asks only a person at a terminal, and a server's input is never one.
func (l *Line) asNPX(args []string) []string {
	if l.Runner.syntax == npmSyntax && len(l.Args) > 0 {
		// npm takes options for itself up to "--", and a placeholder may hold one.
		if end := slices.Index(args, "--"); end < 0 || len(args[end+1:]) < len(l.Args) {
			return nil
		}
	}
	words := []string{"npx", "-y"}
	for _, option := range l.Options {
		switch option.Role {
		case AllowsInstall:
		case NamesPackage:
			words = append(words, "-p", option.Value)
		case ChoosesIndex:
			words = append(words, option.words()...)
		case Incidental:
			if strings.HasPrefix(option.Name, "--no-") { // npx passes over the word that follows it
				return nil
			}
			words = append(words, option.Name)
		default:
			return nil
		}
	}
	return slices.Concat(words, []string{l.operand()}, l.Args)
}

// asUVX writes "p==1.0" and "--from p==1.0 p" as "p@1.0".
func (l *Line) asUVX(args []string) []string {
	if slices.Contains(args[:len(args)-len(l.Args)], "--") {
		return nil
	}
	from := slices.DeleteFunc(slices.Clone(l.Options), func(o Option) bool { return o.Role != NamesPackage })
	operand, hasShortForm := l.operand(), false
	if main, _ := l.Main(); len(from) == 0 || len(from) == 1 && from[0].Name == "--from" && l.Program == main.Name {
		if hasShortForm = main.shortForm() != ""; hasShortForm {
			operand = main.shortForm()
		}
	}
	words := []string{"uvx"}
	for _, option := range l.Options {
		if option.Role != NamesPackage || !hasShortForm {
			words = append(words, option.words()...)
		}
	}
	return slices.Concat(words, []string{operand}, l.Args)
}

// shortForm returns "NAME" or "NAME@VERSION" for a Python package that says no more than that, or else "". The name
// must be as the registry has it, since uv takes the program's name from the one form as written, and not the other.
func (p Package) shortForm() string {
	if p.Origin != FromRegistry || p.Name != p.CanonicalName() || pythonName().MatchString(p.Name) {
		return ""
	}
	switch p.Spec {
	case p.Name:
		return p.Name
	case p.Name + "==" + p.Exact, p.Name + "@" + p.Exact:
		if p.Exact != "" {
			return p.Name + "@" + p.Exact
		}
	}
	return ""
}

// asContainer moves only switches, since the order of two values may matter.
func (l *Line) asContainer(args []string) []string {
	if args[0] != "run" && (args[0] != "container" || args[1] != "run") {
		return nil // the client's own options may choose another daemon
	}
	short := map[string]string{
		"--interactive": "-i", "--tty": "-t", "--env": "-e", "--volume": "-v", "--workdir": "-w", "--user": "-u",
		"--publish": "-p",
	}
	var switches, others []string
	for _, option := range l.Options {
		if name, ok := short[option.Name]; ok {
			option.Name = name
		}
		if slices.Contains([]string{"-i", "-t", "--rm", "--init"}, option.Name) {
			switches = append(switches, option.Name)
		} else {
			others = append(others, option.words()...)
		}
	}
	slices.Sort(switches)
	slices.Reverse(switches) // for "-i --rm", as most people write it
	program, _, _ := strings.Cut(l.Runner.Name, " ")
	return slices.Concat([]string{program, "run"}, slices.Compact(switches), others, []string{l.image()}, l.Args)
}

// image leaves out the tag that goes without saying.
func (l *Line) image() string {
	p := l.Packages[0]
	isName := p.Origin == FromRegistry && imageName().MatchString(p.Spec) && !hexadecimal().MatchString(p.Name)
	if isName && p.Spec == p.Name+":latest" {
		return p.Name
	}
	return p.Spec
}
