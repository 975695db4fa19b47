package agent

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// Endpoint says how to reach the server itself, past any guard, with
// placeholders expanded by its agent's rules and its envFile loaded.
// The error is an *UnresolvedError that names each thing that is missing.
func (s *Server) Endpoint(m *Machine) (transport.Endpoint, error) {
	e := &expander{machine: m, server: s, forms: Of(s.Agent).expands}
	var endpoint transport.Endpoint
	if s.Transport == transport.Stdio {
		endpoint = e.local()
	} else {
		endpoint = e.remote()
	}
	if len(e.causes) > 0 {
		return transport.Endpoint{}, &UnresolvedError{Causes: e.causes}
	}
	return endpoint, nil
}

func (e *expander) local() transport.Endpoint {
	s := e.server
	endpoint := transport.Endpoint{Command: e.expand(s.Command), Dir: cmp.Or(s.defaultCwd, s.Project, e.machine.Dir)}
	if strings.HasPrefix(endpoint.Command, "~/") {
		endpoint.Command = e.path(endpoint.Command, "")
	}
	for _, arg := range s.Args {
		endpoint.Args = append(endpoint.Args, e.expand(arg))
	}
	if s.shell != nil && e.machine.OS == "windows" {
		endpoint.Args = slices.Concat(s.shell[1:], []string{endpoint.Command}, endpoint.Args)
		endpoint.Command = s.shell[0]
	}
	if s.Cwd != "" {
		endpoint.Dir = e.path(e.expandAll(s.Cwd), e.workspace())
	}
	endpoint.Env = slices.Clone(s.exported)
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		// An agent that expands nothing hands a placeholder to the server as it stands.
		endpoint.Env = append(endpoint.Env, name+"="+e.replace(s.Env[name], e.forms != 0))
	}
	if s.EnvFile != "" {
		text, err := readRegular(e.path(e.expandAll(s.EnvFile), e.workspace()))
		if err != nil {
			e.missing("its envFile cannot be read: %v", err)
		}
		endpoint.Env = append(endpoint.Env, parseEnvFile(string(text))...)
	}
	return endpoint
}

func (e *expander) remote() transport.Endpoint {
	s := e.server
	endpoint := transport.Endpoint{Header: http.Header{}}
	if s.urlVar != "" {
		endpoint.URL = e.variable(s.urlVar)
	} else {
		endpoint.URL = e.expandAll(s.URL)
	}
	if s.transportSaid {
		endpoint.Transport = s.Transport
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		switch {
		case name == "Authorization" && s.bearerVar != "":
			endpoint.Header.Set(name, "Bearer "+e.variable(s.bearerVar))
		case s.envHeaders[name] != "":
			endpoint.Header.Set(name, e.variable(s.envHeaders[name]))
		default:
			endpoint.Header.Set(name, e.expandAll(s.Headers[name]))
		}
	}
	if s.HeadersHelper != "" {
		e.missing("its headers come from a helper command, which only %s runs", Of(s.Agent).Title)
	}
	return endpoint
}

// parseEnvFile reads KEY=VALUE lines as editors do: with comments, quotes and "export".
func parseEnvFile(text string) []string {
	var variables []string
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	for text != "" {
		line, rest, _ := strings.Cut(text, "\n")
		name, value, found := strings.Cut(line, "=")
		name = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(name), "export "))
		if found && name != "" && !strings.ContainsAny(name, "# \t") {
			value, rest = envValue(strings.TrimLeft(text[len(line)-len(value):], " \t"))
			variables = append(variables, name+"="+value)
		}
		text = rest
	}
	return variables
}

// envValue takes one value, which in quotes may span lines, and returns the lines after it.
func envValue(text string) (value, rest string) {
	if text != "" && strings.ContainsRune("\"'`", rune(text[0])) {
		for i := 1; i < len(text); i++ {
			if text[i] == '\\' && text[0] == '"' {
				i++
			} else if text[i] == text[0] {
				_, rest, _ = strings.Cut(text[i:], "\n")
				if text[0] == '"' {
					return strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\"`, `"`).Replace(text[1:i]), rest
				}
				return text[1:i], rest
			}
		}
	}
	value, rest, _ = strings.Cut(text, "\n")
	value, _, _ = strings.Cut(value, " #")
	return strings.TrimSpace(value), rest
}
