// Package shell parses shell commands and names the risky things that they do. It runs nothing and does no I/O.
package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Kind is one risky thing that a command can do.
type Kind string

// The kinds, worded to follow "it".
const (
	FetchAndRun  Kind = "downloads code and runs it"
	DecodeAndRun Kind = "decodes hidden code and runs it"
	RemoteShell  Kind = "opens a shell to another machine"
	SendsSecret  Kind = "sends credentials over the network"
	ReadsSecret  Kind = "reads a credential store"
	Uploads      Kind = "sends local data over the network"
	Destroys     Kind = "deletes a home folder, a disk or the whole system"
	Persists     Kind = "changes what runs at every start"
	Weakens      Kind = "turns off a protection"
)

// An Act is a command that does something risky.
type Act struct {
	Kind    Kind
	Line    int // from 1
	Command string
}

// Scripts inside scripts (sh -c, eval) are followed this deep.
const deepest = 4

// The parser recurses, and a larger script could nest deeply enough to exhaust its stack.
const largestScript = 128 << 10

// Script returns the risky acts of a POSIX or Bash script. If it is very large or doesn't parse,
// each line is taken alone.
func Script(source string) []Act {
	acts, ok := parsed(source, 0)
	if !ok {
		return slices.Collect(InText(source))
	}
	for _, act := range foreignActs(source) {
		if !slices.ContainsFunc(acts, func(a Act) bool { return a.Kind == act.Kind && a.Line == act.Line }) {
			acts = append(acts, act)
		}
	}
	return acts
}

// parse returns nil for a script that it cannot take whole.
func parse(source string) *syntax.File {
	if len(source) > largestScript {
		return nil
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		return nil
	}
	return file
}

func parsed(source string, depth int) ([]Act, bool) {
	file := parse(source)
	if file == nil {
		return nil, false
	}
	a := analysis{source: source, depth: depth, files: map[string]flow{}, variables: map[string]flow{}}
	a.statements(file.Stmts, 0)
	return a.acts, true
}

// Command returns the risky acts of a program started with these arguments and no shell.
func Command(argv []string) []Act {
	return Script(Join(argv))
}

// Join writes arguments as a command line that a shell would split into them again.
func Join(argv []string) string {
	quoted := slices.Clone(argv)
	for i, arg := range argv {
		if arg == "" || strings.ContainsAny(arg, " \t\n'\"\\|&;<>()`#") {
			quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Program returns a command's name without its folder or Windows extension, in lower case.
func Program(command string) string {
	name := strings.ToLower(path.Base(strings.ReplaceAll(command, `\`, "/")))
	for _, extension := range []string{".exe", ".cmd", ".bat"} {
		name = strings.TrimSuffix(name, extension)
	}
	return strings.TrimRight(name, ".,:!")
}

// InlineScript returns the script that a shell is given on its command line, as by sh -c.
func InlineScript(argv []string) (string, bool) {
	if len(argv) == 0 || !among(Program(argv[0]), shells+" cmd") {
		return "", false
	}
	for i, arg := range argv[1:] {
		flag := strings.ToLower(arg)
		endsInC := len(flag) <= 4 && strings.HasPrefix(flag, "-") && strings.HasSuffix(flag, "c") // -c, -lc
		if flag == "/c" || flag == "-command" || endsInC {
			return strings.Join(argv[i+2:], " "), true
		}
	}
	return "", false
}

// Calls returns the simple commands of a script, each as its words. It returns none if the script doesn't parse.
func Calls(source string) [][]string {
	file := parse(source)
	if file == nil {
		return nil
	}
	var calls [][]string
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			calls = append(calls, literals(source, call.Args))
		}
		return true
	})
	return calls
}

// literals spells out words as the program would get them, with expansions left as they were written.
func literals(source string, words []*syntax.Word) []string {
	out := make([]string, len(words))
	for i, word := range words {
		out[i] = literal(source, word.Parts)
	}
	return out
}

// literal is literals for one word. With no source, it leaves expansions out.
func literal(source string, parts []syntax.WordPart) string {
	var out strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			out.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			out.WriteString(part.Value)
		case *syntax.DblQuoted:
			out.WriteString(literal(source, part.Parts))
		default:
			out.WriteString(sourceOf(source, part))
		}
	}
	return out.String()
}

func sourceOf(source string, node syntax.Node) string {
	end := min(int(node.End().Offset()), len(source))
	return source[min(int(node.Pos().Offset()), end):end]
}

// among reports whether word is one of the space-separated words.
func among(word, words string) bool {
	for candidate := range strings.SplitSeq(words, " ") {
		if candidate == word {
			return true
		}
	}
	return false
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
