package install

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// diff returns the file's change as a unified diff. People paste these, so secrets are masked.
func (f *File) diff() string {
	before, after := f.Path, f.Path
	if f.Before == nil {
		before = "/dev/null"
	} else if f.After == nil {
		after = "/dev/null"
	}
	return udiff.Unified(before, after, masked(f.Path, f.Before), masked(f.Path, f.After))
}

func writeDiff(w io.Writer, style report.Style, diff string) {
	for line := range strings.Lines(diff) {
		line = strings.ReplaceAll(escape.Line(strings.TrimRight(line, "\r\n")), "⇥", "\t")
		switch {
		case strings.HasPrefix(line, "+"):
			line = style.Green(line)
		case strings.HasPrefix(line, "-"):
			line = style.Red(line)
		}
		fmt.Fprintln(w, line)
	}
}

// masked returns a file's text with the values that may be secrets replaced.
func masked(path string, data []byte) string {
	document, _, err := parse(path, data)
	if err != nil {
		return string(data) // only our own plugin is shown without having parsed
	}
	hidden := map[*configtree.Node]string{}
	var walk func(n *configtree.Node, key, parentKey string)
	walk = func(n *configtree.Node, key, parentKey string) {
		if _, seen := hidden[n]; seen {
			return
		}
		switch {
		case n.Kind != configtree.String:
			hidden[n] = n.Text
		case secret.Name(key) || isValueTable(parentKey):
			hidden[n] = secret.Value(n.Text)
		default:
			hidden[n] = secret.Args([]string{n.Text})[0]
		}
		for _, member := range n.Members {
			walk(member.Value, member.Key, key)
		}
		for i, arg := range secret.Args(n.Strings()) {
			item := n.Items[i]
			walk(item, "", "")
			if item.Kind == configtree.String && arg != item.Text {
				hidden[item] = arg
			}
		}
	}
	walk(document.Root, "", "")
	return document.Display(hidden, secret.Text)
}

func isValueTable(key string) bool {
	return slices.Contains([]string{"env", "envs", "environment", "headers", "http_headers"}, key)
}
