package status

import (
	"fmt"
	"io"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Listing is the servers in some settings, as written there but for their secrets.
type Listing struct {
	Version int              `json:"version"`
	Servers []Listed         `json:"servers"`
	Errors  []report.Problem `json:"errors"`

	machine *agent.Machine
}

// Listed is one entry. Its command or URL is the server's own, also behind a guard.
type Listed struct {
	Name      string         `json:"name"`
	Agent     string         `json:"agent"`
	Scope     agent.Scope    `json:"scope"`
	Project   string         `json:"project,omitzero"`
	File      string         `json:"file"`
	Line      int            `json:"line"`
	Transport transport.Kind `json:"transport"`
	Command   string         `json:"command"`
	Args      []string       `json:"args"`
	URL       string         `json:"url"`
	Disabled  bool           `json:"disabled"`
	Guarded   bool           `json:"guarded"`
	Override  string         `json:"override,omitzero"` // the file that its guard stands in, if that is an override
	// MergedWith are the other files that its agent takes a part of it from.
	MergedWith []string `json:"mergedWith,omitempty"`
	// Forbidden says which policy keeps its agent from loading it.
	Forbidden string `json:"forbidden,omitzero"`
}

// List restates an inventory for output.
func List(m *agent.Machine, found agent.Inventory) *Listing {
	l := &Listing{Version: report.Version, Errors: source.Problems(found.Problems), machine: m}
	for _, s := range found.Servers {
		shown := s.Shown()
		l.Servers = append(l.Servers, Listed{
			Name:      s.Name,
			Agent:     s.Agent,
			Scope:     s.Scope,
			Project:   s.Project,
			File:      s.File,
			Line:      s.Line,
			Transport: s.Transport,
			Command:   shown.Command,
			Args:      shown.Args,
			URL:       shown.URL,
			Disabled:  s.Disabled,
			Guarded:   s.Guarded,
			Override:  overrideFile(s),

			MergedWith: s.MergedWith(),
			Forbidden:  s.Forbidden,
		})
	}
	return l
}

func overrideFile(s *agent.Server) string {
	if s.Override == nil {
		return ""
	}
	return s.Override.File
}

// WriteText prints the servers under their agents and files.
func (l *Listing) WriteText(w io.Writer, style report.Style) {
	if len(l.Servers) == 0 {
		fmt.Fprintln(w, "No MCP servers were found.")
	}
	var rows [][]string
	for i, s := range l.Servers {
		notes := []string{string(s.Scope)}
		if s.Scope == agent.Local {
			notes[0] += " to " + escape.Line(l.machine.Short(s.Project))
		}
		if s.Override != "" {
			notes = append(notes, style.Green("guarded by an override"))
		} else if s.Guarded {
			notes = append(notes, style.Green("guarded"))
		}
		if s.Disabled {
			notes = append(notes, "disabled"+afterColon(escape.Line(s.Forbidden)))
		}
		for _, file := range s.MergedWith {
			notes = append(notes, "merged with "+escape.Line(l.machine.Short(file)))
		}
		launch := agent.Launch{Command: s.Command, Args: s.Args, URL: s.URL}
		rows = append(rows, []string{escape.Line(s.Name), strings.Join(notes, ", "), escape.Line(launch.String())})
		lastOfFile := i+1 == len(l.Servers) || l.Servers[i+1].File != s.File || l.Servers[i+1].Agent != s.Agent
		if lastOfFile {
			file := escape.Line(l.machine.Short(s.File))
			fmt.Fprintf(w, "%s  %s\n", style.Bold(agent.Of(s.Agent).Title), style.Dim(file))
			report.Table(w, "  ", rows)
			rows = nil
		}
	}
}
