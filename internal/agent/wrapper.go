package agent

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// Wrapper is the guard's part of a guarded entry's command line. Empty fields are the guard's defaults.
type Wrapper struct {
	Binary   string `json:"binary"`
	Key      string `json:"key"` // of the server in the lock
	Lock     string `json:"lock,omitempty"`
	Home     string `json:"home,omitempty"`
	Signers  string `json:"signers,omitempty"`
	OnChange string `json:"onChange,omitempty"`
	// Extra are further flags of the guard that a person added.
	Extra []string `json:"extra,omitempty"`
	// HasOwnQuotes is set for an agent that may hand the command line to cmd as it stands.
	HasOwnQuotes bool `json:"-"`
}

// guardCall is a parsed "mcptack guard" command line.
type guardCall struct {
	Wrapper
	command []string // what follows "--"

	url, urlVar, transport, bearerVar string
	headers, headerVars               []string

	standsFor, from, copied string // of an override
}

// IsProgram reports whether a command is mcptack. A relative path is not, nor
// is one into the project: a pull request could bring a program of that name.
func IsProgram(command, project string) bool {
	if launch.ProgramName(command) != "mcptack" {
		return false
	}
	if !strings.ContainsAny(command, `/\`) {
		return true
	}
	absolute := strings.HasPrefix(command, "/") ||
		strings.HasPrefix(command[1:], `:\`) || strings.HasPrefix(command[1:], ":/")
	return absolute && !isIndirect(command) && !Within(command, project)
}

// isIndirect reports whether a path may lead somewhere other than where it seems to.
func isIndirect(path string) bool {
	has := func(part string) bool { return strings.Contains(path, part) }
	return strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/dev/") ||
		has("..") || has("//") || has("/./") || has("${")
}

func parseGuardCall(line []string, project string) *guardCall {
	if len(line) < 3 || !IsProgram(line[0], project) {
		return nil
	}
	args := UnquoteGuardArgs(line[1:])
	call := &guardCall{Wrapper: Wrapper{Binary: line[0], HasOwnQuotes: !slices.Equal(args, line[1:])}}
	line = append([]string{line[0]}, args...)
	subcommand := ""
	for i := 1; i < len(line); i++ {
		if line[i] == "--" {
			call.command = line[i+1:]
			break
		}
		flag, value, attached := strings.Cut(line[i], "=")
		switch {
		case !strings.HasPrefix(flag, "-"):
			subcommand += line[i]
		case flag == "--login", flag == "--no-browser":
			call.Extra = append(call.Extra, line[i])
		case attached:
			call.set(flag, value)
		case i+1 < len(line):
			i++
			call.set(flag, line[i])
		}
	}
	local := len(call.command) > 0
	remote := call.url != "" || call.urlVar != ""
	hasOneServer := local != remote
	if call.standsFor != "" {
		hasOneServer = !local && !remote
	}
	if subcommand != "guard" || !hasOneServer {
		return nil
	}
	return call
}

func (c *guardCall) set(flag, value string) {
	switch flag {
	case "--server":
		c.Key = value
	case "--lock":
		c.Lock = value
	case "--home":
		c.Home = value
	case "--signers":
		c.Signers = value
	case "--on-change":
		c.OnChange = value
	case "--url":
		c.url = value
	case "--url-env":
		c.urlVar = value
	case "--transport":
		c.transport = value
	case "--bearer-env":
		c.bearerVar = value
	case "--header":
		c.headers = append(c.headers, value)
	case "--header-env":
		c.headerVars = append(c.headerVars, value)
	case "--stands-for":
		c.standsFor = value
	case "--from":
		c.from = value
	case "--copied":
		c.copied = value
	default:
		c.Extra = append(c.Extra, flag, value)
	}
}

// lookThrough finds the server behind "cmd /c" and the guard, in either order.
func (s *Server) lookThrough() {
	shell, line := cutWindowsShell(s.written)
	if call := parseGuardCall(line, s.checkout()); call != nil && call.standsFor == "" {
		s.Guarded, s.Guard = true, &call.Wrapper
		if len(call.command) == 0 {
			s.adoptRemote(call)
			return
		}
		shell, line = cutWindowsShell(call.command)
	}
	s.shell = shell
	s.Command, s.Args = line[0], line[1:]
}

// checkout is the folder whose files other people may have written.
func (s *Server) checkout() string {
	if s.Scope != Project || Within(s.home, s.Project) {
		return ""
	}
	return s.Project
}

// adoptRemote makes s the remote server that its guard dials.
func (s *Server) adoptRemote(call *guardCall) {
	take := func(variable string) (string, bool) {
		value, set := s.Env[variable]
		delete(s.Env, variable)
		return value, set
	}
	s.URL = call.url
	if call.urlVar != "" {
		url, set := take(call.urlVar)
		if !set {
			url = "${" + call.urlVar + "}"
			s.urlVar = call.urlVar
		}
		s.URL = url
	}
	for _, header := range call.headers {
		name, value, _ := strings.Cut(header, ":")
		s.setHeader(name, strings.TrimSpace(value))
		s.literalHeaders = append(s.literalHeaders, name)
	}
	s.envHeaders = map[string]string{}
	s.headerOf = map[string]string{}
	s.bearerVar = call.bearerVar
	for _, header := range call.headerVars {
		name, variable, _ := strings.Cut(header, "=")
		if value, set := take(variable); set {
			s.setHeader(name, value)
			s.headerOf[variable] = name
		} else {
			s.envHeaders[name] = variable
		}
	}
	s.showHeaderVariables()
	s.Transport, s.transportSaid = transport.Kind(call.transport), true
	if s.Transport != transport.HTTP && s.Transport != transport.SSE {
		s.Transport, s.transportSaid = guessTransport(s.URL), false
	}
}
