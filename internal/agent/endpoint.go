package agent

import (
	"cmp"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// Endpoint says how to reach the server itself, past any guard, as its agent would: with placeholders expanded by
// that agent's rules, and in the environment that it gives a server.
// The error is an *UnresolvedError that names each thing that is missing.
func (s *Server) Endpoint(m *Machine) (transport.Endpoint, error) {
	endpoint, causes := s.resolve(m)
	if len(causes) > 0 {
		return transport.Endpoint{}, &UnresolvedError{Causes: causes}
	}
	return endpoint, nil
}

func (s *Server) resolve(m *Machine) (endpoint transport.Endpoint, causes []string) {
	agents, inherited := s.environmentOn(m)
	e := &expander{machine: agents, server: s, forms: Of(s.Agent).expands}
	if s.Transport != transport.Stdio { // the agent itself makes the requests, so nothing is withheld
		endpoint = e.remote()
		endpoint.Inherited.Added = append(inherited.Added, m.editorProxy(s.editor())...)
		return endpoint, e.causes
	}
	endpoint = e.local()
	endpoint.Inherited = inherited
	// A release is fetched with our environment and Env, and must come from the registry that the agent would use.
	forInstaller := slices.DeleteFunc(slices.Clone(inherited.Added), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !isInstallerSetting(name) || slices.Contains(inherited.Withheld, name)
	})
	endpoint.Env = append(forInstaller, endpoint.Env...)
	return endpoint, e.causes
}

func (e *expander) local() transport.Endpoint {
	s := e.server
	endpoint := transport.Endpoint{Command: e.expand(s.Command), Dir: cmp.Or(s.defaultCwd, s.Project, e.machine.Dir)}
	if strings.HasPrefix(endpoint.Command, "~/") {
		endpoint.Command = e.path(endpoint.Command, "")
	}
	for _, arg := range s.Args {
		arg = e.expand(arg)
		if s.Agent == vscode.ID && (arg == "~" || strings.HasPrefix(arg, "~/")) {
			arg = e.machine.Home + arg[1:]
		}
		endpoint.Args = append(endpoint.Args, arg)
	}
	if s.shell != nil && e.machine.OS == "windows" {
		endpoint.Args = slices.Concat(s.shell[1:], []string{endpoint.Command}, endpoint.Args)
		endpoint.Command = s.shell[0]
	}
	if s.Cwd != "" {
		endpoint.Dir = e.path(e.expandAll(s.Cwd), e.workspace())
	}
	endpoint.Env = e.entryVariables()
	return endpoint
}

// entryVariables returns those that the entry sets, as KEY=VALUE. Of two with one name, the later counts.
func (e *expander) entryVariables() []string {
	s := e.server
	var written, inFile []string
	if s.EnvFile != "" {
		text, err := readRegular(e.path(e.expandAll(s.EnvFile), e.workspace()))
		if err != nil {
			e.missing("its envFile cannot be read: %v", err)
		}
		inFile = parseEnvFile(string(text))
	}
	ignores := s.environmentRules().ignores
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		if ignores != nil && ignores(name) {
			continue
		}
		// An agent that expands nothing hands a placeholder to the server as it stands.
		value := e.replace(s.Env[name], e.forms != 0)
		if s.Agent == vscode.ID {
			value = e.valueInVSCode(name, value, inFile)
			isOutranked := func(variable string) bool { return strings.HasPrefix(variable, name+"=") }
			inFile = slices.DeleteFunc(inFile, isOutranked)
		} else if named, isSet := e.machine.LookupEnv(s.Env[name]); isSet && value != "" && s.Agent == copilot.ID {
			value = named // it takes a variable's bare name for a placeholder
		}
		written = append(written, name+"="+value)
	}
	return slices.Concat(s.exported, written, inFile)
}

// valueInVSCode appends an entry's PATH to the one that there is. A null takes a variable away, which here empties it.
func (e *expander) valueInVSCode(name, value string, inFile []string) string {
	soFar := Machine{OS: e.machine.OS, Env: slices.Concat(e.machine.Env, inFile)}
	if e.server.Entry.Get("env", name).Is(configtree.Null) {
		return ""
	}
	if path := soFar.Getenv(name); strings.EqualFold(name, "PATH") && path != "" {
		return path + string(filepath.ListSeparator) + value
	}
	return value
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
			if value := e.machine.Getenv(s.envHeaders[name]); strings.TrimSpace(value) != "" { // or else it is left out
				endpoint.Header.Set(name, value)
			}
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
