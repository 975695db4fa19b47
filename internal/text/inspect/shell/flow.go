package shell

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A flow says where data came from. It follows pipes, substitutions, variables and files, so that a download is still
// known for one when it is run three lines later.
type flow uint8

const (
	downloaded flow = 1 << iota
	decoded
	secret
	local
)

type analysis struct {
	source           string
	depth            int
	files, variables map[string]flow
	acts             []Act
	scripts          int          // how many scripts in arguments have been met
	current          *syntax.Stmt // the whole pipeline, which is what a finding quotes
}

func (a *analysis) report(kind Kind) {
	act := Act{
		Kind:    kind,
		Line:    int(a.current.Pos().Line()),
		Command: strings.TrimRight(sourceOf(a.source, a.current), "; "),
	}
	if !slices.Contains(a.acts[max(0, len(a.acts)-8):], act) {
		a.acts = append(a.acts, act)
	}
}

func (a *analysis) statements(list []*syntax.Stmt, in flow) (out flow) {
	for _, stmt := range list {
		out |= a.statement(stmt, in)
	}
	return out
}

func (a *analysis) statement(stmt *syntax.Stmt, in flow) (out flow) {
	switch stmt.Cmd.(type) {
	case *syntax.CallExpr, *syntax.BinaryCmd, *syntax.DeclClause, nil:
		if a.current == nil {
			a.current = stmt
			defer func() { a.current = nil }()
		}
	}
	for _, r := range stmt.Redirs {
		in |= a.input(r)
	}
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		out = a.call(cmd, in)
	case *syntax.BinaryCmd:
		out = a.statement(cmd.X, in)
		if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
			out = a.statement(cmd.Y, out)
		} else {
			out |= a.statement(cmd.Y, in)
		}
	default:
		out = a.inside(cmd, in)
	}
	if a.current == nil {
		a.current = stmt
		defer func() { a.current = nil }()
	}
	for _, r := range stmt.Redirs {
		switch r.Op {
		case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll, syntax.DplOut:
			a.write(literal(a.source, r.Word.Parts), out)
		}
	}
	return out
}

// inside visits what a compound command or a word holds, and returns what comes out of it.
func (a *analysis) inside(root syntax.Node, in flow) (out flow) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			out |= a.statement(node, in)
			return false
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil {
				a.variables[node.Name.Value] = a.inside(node.Value, 0)
				return false
			}
		case *syntax.ParamExp:
			if node.Param != nil {
				out |= a.variables[node.Param.Value]
			}
		}
		return true
	})
	return out
}

func (a *analysis) input(r *syntax.Redirect) flow {
	switch {
	case r.Hdoc != nil:
		return a.inside(r.Hdoc, 0)
	case r.Op == syntax.RdrIn || r.Op == syntax.WordHdoc:
		return a.inside(r.Word, 0) | a.read(literal(a.source, r.Word.Parts))
	}
	return 0
}

// read returns what a file of that name holds.
func (a *analysis) read(name string) flow {
	if IsSecretPath(name) {
		return secret | local
	}
	return a.files[path.Clean(name)]
}

func (a *analysis) write(name string, data flow) {
	switch {
	case hasAnyPrefix(name, "/dev/tcp/", "/dev/udp/"):
		a.send(data)
		if data&secret == 0 && strings.Contains(sourceOf(a.source, a.current), "sh -i") {
			a.report(RemoteShell)
		}
	case hasAnyPrefix(name, "/dev/sd", "/dev/nvme", "/dev/disk"):
		a.report(Destroys)
	case isStartupPath(name):
		a.report(Persists)
	case !strings.HasPrefix(name, "/dev/"):
		a.files[path.Clean(name)] |= data
	}
}

func (a *analysis) send(data flow) {
	if data&secret != 0 {
		a.report(SendsSecret)
	} else if data&local != 0 {
		a.report(Uploads)
	}
}

func (a *analysis) run(code flow) {
	if code&downloaded != 0 {
		a.report(FetchAndRun)
	} else if code&decoded != 0 {
		a.report(DecodeAndRun)
	}
}

func (a *analysis) call(call *syntax.CallExpr, in flow) flow {
	for _, assign := range call.Assigns {
		a.inside(assign, 0)
	}
	argv := literals(a.source, call.Args)
	skipped := len(argv) - len(Unwrap(argv))
	argv = argv[skipped:]
	if len(argv) == 0 {
		return 0
	}
	c := command{name: Program(argv[0]), args: argv[1:], in: in}
	a.run(a.inside(call.Args[skipped], 0) &^ downloadedName(argv[0]))
	script := slices.Clone(argv)
	for i, word := range call.Args[skipped+1:] {
		before := a.scripts
		c.substituted = append(c.substituted, a.inside(word, 0))
		// Its substitutions have just been read. To read them again at every level of eval $(eval $(…)) never ends.
		if a.scripts-before > 1 {
			script[i+1] = literal("", word.Parts)
		}
	}
	if strings.Contains(argv[0], "/") {
		a.run(a.files[path.Clean(argv[0])])
	}
	if c.name == "eval" {
		a.nested(strings.Join(script[1:], " "))
	} else if source, ok := InlineScript(script); ok {
		a.nested(source)
	}
	return a.apply(c)
}

// downloadedName excuses "$dir/tool", where only a folder's name came from the network.
func downloadedName(name string) flow {
	if strings.Contains(name, "/") && !strings.HasPrefix(name, "$(") {
		return downloaded | decoded
	}
	return 0
}

func (a *analysis) nested(source string) {
	a.scripts++
	if a.depth < deepest {
		acts, _ := parsed(source, a.depth+1)
		for _, act := range acts {
			a.report(act.Kind)
		}
	}
}
