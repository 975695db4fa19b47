package agent

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// The spellings of each setting, over all agents.
var (
	commandKeys = []string{"command", "cmd"}
	envKeys     = []string{"env", "environment", "envs"}
	urlKeys     = []string{"httpUrl", "url", "serverUrl", "serverURL", "uri"}
	headerKeys  = []string{"headers", "http_headers"}
	typeKeys    = []string{"type", "transport", "transportType"}
)

// errNoServer marks an entry that starts no server: a built-in extension, or a switch for an entry elsewhere.
var errNoServer = errors.New("not a server")

// entryReader reads an entry's settings and keeps the first fault.
type entryReader struct {
	agent *Agent
	entry *configtree.Node
	err   error
	line  int
}

func (r *entryReader) fail(at *configtree.Node, format string, args ...any) {
	if r.err == nil {
		r.err, r.line = fmt.Errorf(format, args...), at.Line
	}
}

// find returns the first of these keys that has a value.
func find(entry *configtree.Node, keys ...string) (string, *configtree.Node) {
	for _, key := range keys {
		if n := entry.Get(key); !n.Absent() {
			return key, n
		}
	}
	return "", nil
}

func isScalar(n *configtree.Node) bool { return !n.Is(configtree.List) && !n.Is(configtree.Object) }

func (r *entryReader) text(keys ...string) string {
	key, n := find(r.entry, keys...)
	if n != nil && n.Kind != configtree.String {
		r.fail(n, "%q must be a string, not %s", key, n.Kind)
	}
	return n.Str()
}

func (r *entryReader) list(key string, n *configtree.Node) []string {
	if !n.Absent() && n.Kind != configtree.List {
		r.fail(n, "%q must be a list of strings, not %s", key, n.Kind)
	}
	for _, item := range n.Elements() {
		if !isScalar(item) || item.Absent() {
			r.fail(item, "%q must hold only strings, not %s", key, item.Kind)
		}
	}
	return n.Strings()
}

func (r *entryReader) table(key string, n *configtree.Node) map[string]string {
	if !n.Absent() && n.Kind != configtree.Object {
		r.fail(n, "%q must be an object of names and values, not %s", key, n.Kind)
	}
	var values map[string]string
	for _, member := range n.Fields() {
		if !isScalar(member.Value) {
			r.fail(member.Value, "each value in %q must be a string, not %s", key, member.Value.Kind)
		}
		if values == nil {
			values = map[string]string{}
		}
		values[member.Key] = member.Value.Text
	}
	return values
}

// settings returns the object that holds command or URL, which some agents nest in the entry.
func settings(entry *configtree.Node) (*configtree.Node, []string) {
	for _, key := range []string{"transport", "config"} {
		if name, _ := find(entry.Get(key), slices.Concat(commandKeys, urlKeys, typeKeys)...); name != "" {
			if own, _ := find(entry, slices.Concat(commandKeys, urlKeys)...); own == "" {
				return entry.Get(key), []string{key}
			}
		}
	}
	return entry, nil
}

// read fills s from its entry. On failure it returns the line at fault.
func (s *Server) read(a *Agent) (line int, err error) {
	if !s.Entry.Is(configtree.Object) {
		return s.Line, fmt.Errorf("the entry must be an object, not %s", s.Entry.Kind)
	}
	entry, _ := settings(s.Entry)
	r := &entryReader{agent: a, entry: entry}
	s.readSwitches(a)
	s.StartTimeout = startTimeout(entry, a.timeoutUnit)
	s.Env = r.table(find(entry, envKeys...))
	s.EnvFile, s.Cwd = r.text("envFile"), r.text("cwd", "working_directory")
	s.PassEnv = passedVariables(entry)
	s.readCommand(r)
	s.readRemote(r)
	if r.err == nil {
		s.chooseTransport(r)
	}
	if r.err == nil && s.Transport == transport.Stdio {
		s.lookThrough()
	}
	return r.line, r.err
}

func (s *Server) readSwitches(a *Agent) {
	s.Disabled, s.IgnoredSwitch = false, ""
	switchOff := func(key string) {
		if slices.Contains(a.ignoredSwitches, key) {
			s.IgnoredSwitch = key
		} else {
			s.Disabled = true
		}
	}
	if s.Entry.Get("disabled").True() {
		switchOff("disabled")
	}
	if s.Entry.Get("enabled").False() {
		switchOff("enabled")
	}
}

func (s *Server) readCommand(r *entryReader) {
	key, command := find(r.entry, commandKeys...)
	args := r.list("args", r.entry.Get("args"))
	switch {
	case command == nil:
	case command.Kind == configtree.List:
		s.written = append(r.list(key, command), args...)
	case command.Kind == configtree.Object && command.Get("path").Is(configtree.String):
		s.written = append([]string{command.Get("path").Text}, r.list("args", command.Get("args"))...)
		s.Env = r.table("env", command.Get("env"))
	case command.Kind == configtree.String:
		s.written = append(splitCommand(command.Text, len(args) > 0), args...)
	default:
		r.fail(command, "%q must be a string, not %s", key, command.Kind)
	}
	if len(s.written) > 0 && strings.TrimSpace(s.written[0]) == "" {
		s.written = nil
	}
}

func (s *Server) readRemote(r *entryReader) {
	s.URL = strings.TrimSpace(r.text(urlKeys...))
	s.Headers = r.table(find(r.entry, headerKeys...))
	for name, value := range r.table("headers", r.entry.Get("requestOptions", "headers")) {
		s.setHeader(name, value)
	}
	s.HeadersHelper = r.text("headersHelper", "http_headers_helper")
	s.envHeaders = r.table(find(r.entry, "env_http_headers"))
	s.bearerVar = r.text("bearer_token_env_var", "bearerTokenEnvVar")
	s.showHeaderVariables()
}

// showHeaderVariables lists the headers that come from variables among Headers, as placeholders.
func (s *Server) showHeaderVariables() {
	for name, variable := range s.envHeaders {
		s.setHeader(name, "${"+variable+"}")
	}
	if s.bearerVar != "" {
		s.setHeader("Authorization", "Bearer ${"+s.bearerVar+"}")
	}
}

func (s *Server) setHeader(name, value string) {
	if s.Headers == nil {
		s.Headers = map[string]string{}
	}
	s.Headers[name] = value
}

func (s *Server) chooseTransport(r *entryReader) {
	_, said := find(r.entry, typeKeys...)
	switch letters(said.Str()) {
	case "stdio", "local":
		s.Transport = transport.Stdio
	case "http", "https", "streamablehttp", "streamable", "httpstream", "streamhttp":
		s.Transport, s.transportSaid = transport.HTTP, true
	case "sse", "httpsse":
		s.Transport, s.transportSaid = transport.SSE, true
	case "remote", "url":
		s.Transport = guessTransport(s.URL)
	case "builtin", "platform", "frontend", "inlinepython":
		r.err = errNoServer
	case "":
		s.inferTransport(r)
	default:
		r.fail(said, "unsupported transport %q; mcptack speaks stdio, http and sse", said.Text)
	}
	s.transportSaid = s.transportSaid && !r.agent.triesBothTransports
	remote := s.Transport != transport.Stdio
	switch {
	case r.err != nil:
	case !remote && s.written == nil:
		r.fail(r.entry, `the entry has no "command"`)
	case !remote:
		s.URL, s.Headers = "", nil
	case s.URL == "":
		r.fail(r.entry, `the entry has no "url"`)
	case !isWebURL(s.URL):
		r.fail(r.entry, "unsupported transport: the URL must start with http:// or https://")
	default:
		s.written = nil
	}
}

func (s *Server) inferTransport(r *entryReader) {
	switch {
	case s.written != nil:
		s.Transport = transport.Stdio
	case r.entry.Get("httpUrl") != nil:
		s.Transport, s.transportSaid = transport.HTTP, true
	case s.URL != "":
		s.Transport = guessTransport(s.URL)
	case s.Disabled || s.IgnoredSwitch != "":
		r.err = errNoServer
	case len(r.entry.Members) == 1 && r.entry.Get("enabled") != nil:
		r.err = errNoServer
	case r.agent.layering != nil && len(r.entry.Members) > 0 && !changesLaunch(r.entry):
		r.err = errNoServer // settings for an entry in another file
	case r.entry.Get("settings") != nil || r.entry.Get("uses") != nil:
		r.fail(r.entry, "an extension starts this server, and its command is not in the settings")
	default:
		r.fail(r.entry, `the entry has neither "command" nor "url"`)
	}
}

func guessTransport(url string) transport.Kind {
	if path, _, _ := strings.Cut(url, "?"); strings.HasSuffix(strings.TrimRight(path, "/"), "/sse") {
		return transport.SSE
	}
	return transport.HTTP
}

func isWebURL(url string) bool {
	scheme, _, _ := strings.Cut(strings.ToLower(url), "://")
	return scheme == "http" || scheme == "https" || strings.ContainsAny(scheme, "${%")
}

func passedVariables(entry *configtree.Node) []string {
	var names []string
	_, list := find(entry, "env_vars", "env_keys")
	for _, item := range list.Elements() {
		if name := item.Str() + item.Get("name").Str(); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func startTimeout(entry *configtree.Node, timeoutUnit time.Duration) time.Duration {
	for _, setting := range []struct {
		key  string
		unit time.Duration
	}{
		{"startup_timeout_sec", time.Second},
		{"startup_timeout_ms", time.Millisecond},
		{"startupTimeoutMs", time.Millisecond},
		{"connectionTimeout", time.Millisecond},
		{"timeout", timeoutUnit},
	} {
		if amount, err := strconv.ParseFloat(entry.Get(setting.key).Str(), 64); err == nil && amount > 0 {
			return time.Duration(min(amount*float64(setting.unit), float64(24*time.Hour)))
		}
	}
	return 0
}
