// Package report holds what commands found, and renders it. Whatever came from a server or a file is hostile:
// it passes through package escape before it is printed.
package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// Problem is something that could not be checked, or a warning. It is the element of every "errors" list.
type Problem struct {
	Server  string `json:"server,omitzero"`
	File    string `json:"file,omitzero"`
	Line    int    `json:"line,omitzero"`
	Message string `json:"message"`
	// Ours is Message without the server's words, or "" if it has none. WithholdProblems puts it in Message's place.
	Ours string `json:"-"`
}

// ProblemOf returns the problem of an error that may quote a server. Server may be "".
func ProblemOf(server string, err error) Problem {
	p := Problem{Server: server, Message: err.Error()}
	if ours := quote.Ours(err); ours != p.Message {
		p.Ours = ours
	}
	return p
}

// Err undoes ProblemOf.
func (p Problem) Err() error { return quote.New(p.Message, cmp.Or(p.Ours, p.Message)) }

// Where names the file, line and server that are known, each followed by a colon.
func (p Problem) Where() string {
	var where string
	switch {
	case p.File != "" && p.Line > 0:
		where = fmt.Sprintf("%s:%d: ", p.File, p.Line)
	case p.File != "":
		where = p.File + ": "
	}
	if p.Server != "" {
		where += p.Server + ": "
	}
	return where
}

// WriteProblems prints each problem after a label such as "error".
func WriteProblems(w io.Writer, label string, problems []Problem) {
	for _, p := range problems {
		first, rest, _ := strings.Cut(p.Message, "\n")
		fmt.Fprintf(w, "%s: %s\n", label, escape.Line(p.Where()+first))
		for line := range strings.Lines(rest) {
			fmt.Fprintf(w, "  | %s\n", escape.Line(strings.TrimRight(line, "\r\n")))
		}
	}
}
