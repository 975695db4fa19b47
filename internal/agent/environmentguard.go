package agent

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// An agent reaches a remote server with its own proxy and certificates. The guard is a local server to it, from which
// it may withhold those. So a guarded entry asks for them by name, whether or not they are set yet, and holds no value.
// It does so under passedPrefix, since an agent may hand on the placeholder of a variable that is not set.

const (
	// editorVariable names the editor whose settings may have a proxy.
	editorVariable = "MCPTACK_EDITOR"
	// expandVariable lists the variables that the guard fills into its URL and headers, in Goose's place.
	expandVariable = "MCPTACK_EXPAND"
)

// editors keep their settings as VS Code does.
var editors = []string{"Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"}

// guardVariables are what the guard of a remote server needs of its agent's environment.
func (s *Server) guardVariables() []string {
	names := append(slices.Clone(networkVariables), "ALL_PROXY", "all_proxy", "MCPTACK_HOME")
	var needless []string
	if s.Agent != codex.ID {
		needless = append(needless, "CODEX_CA_CERTIFICATE")
	}
	if s.Agent == gemini.ID { // which withholds only what looks like a secret
		needless = append(needless, "NO_PROXY", "no_proxy", "DBUS_SESSION_BUS_ADDRESS", "MCPTACK_HOME")
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(needless, name) })
}

// envForGuard returns the variables that wrapping adds to a remote entry, beside its URL and headers.
func (s *Server) envForGuard() (env tree.Fields) {
	if placeholder := s.environmentRules().placeholder; placeholder != "" {
		for _, name := range s.guardVariables() {
			env = env.With(passedPrefix+name, fmt.Sprintf(placeholder, name))
		}
	}
	if editor := s.editor(); editor != "" {
		env = env.With(editorVariable, editor)
	}
	if names := slices.DeleteFunc(s.variablesUsed(), func(n string) bool { return !s.declares(n) }); len(names) > 0 {
		env = env.With(expandVariable, strings.Join(names, " "))
	}
	return env
}

// envForOverride is envForGuard for an override. It is no part of the override's digest.
func (s *Server) envForOverride() tree.Fields {
	if s.URL == "" || s.Agent != gemini.ID {
		return nil
	}
	return tree.Fields{}.With("env", s.envForGuard())
}

// isForGuard reports whether a variable of a guarded remote entry is one that envForGuard may have put there.
func isForGuard(name string) bool {
	return strings.HasPrefix(name, passedPrefix) || name == editorVariable || name == expandVariable
}

// editor names the editor through which the entry's agent makes its requests, or is "".
func (s *Server) editor() string {
	switch s.Agent {
	case zed.ID:
		return zed.Title
	case vscode.ID, cline.ID, roo.ID:
		holdsFile := func(editor string) bool { return strings.Contains(filepath.ToSlash(s.File), "/"+editor+"/User/") }
		return editors[max(0, slices.IndexFunc(editors, holdsFile))]
	}
	return ""
}

// editorProxy returns the proxy in an editor's settings, as variables.
func (m *Machine) editorProxy(editor string) []string {
	s := newSearch(&Machine{})
	s.agent = &other
	var proxy, exceptions string
	if editor == zed.Title {
		proxy = s.load(zed.userFiles(m)[0]).Get("proxy").Str()
	} else if slices.Contains(editors, editor) {
		settings := s.load(m.app(editor + "/User/settings.json"))
		if settings.Get("http.proxySupport").Str() != "off" {
			proxy = settings.Get("http.proxy").Str()
			exceptions = strings.Join(settings.Get("http.noProxy").Strings(), ",")
		}
	}
	if proxy == "" {
		return nil
	}
	exceptions = cmp.Or(exceptions, m.Getenv("NO_PROXY"))
	return []string{"HTTPS_PROXY=" + proxy, "HTTP_PROXY=" + proxy, "NO_PROXY=" + exceptions}
}

// adopted returns the variables that a guard sets for itself, if this is the environment that it was started with.
func (m *Machine) adopted() (variables []string) {
	for _, name := range (&Server{}).guardVariables() {
		value := m.Getenv(passedPrefix + name)
		// "gemini mcp add" writes values over placeholders. One that Gemini CLI does not withhold is then an old one.
		isOld := m.Getenv(geminiMarker) != "" && !geminiTakesForSecret(name, value)
		if value != "" && !strings.HasPrefix(value, "${") && m.Getenv(name) == "" && !isOld {
			variables = append(variables, name+"="+value)
		}
	}
	withPassed := *m
	withPassed.Env = slices.Concat(m.Env, variables)
	variables = append(variables, withPassed.editorProxy(m.Getenv(editorVariable))...)

	expanded := strings.Fields(m.Getenv(expandVariable))
	for _, variable := range m.Env {
		isOfServer := strings.HasPrefix(variable, headerPrefix) || strings.HasPrefix(variable, urlVariable)
		if len(expanded) == 0 || !isOfServer {
			continue
		}
		variables = append(variables, placeholderPattern().ReplaceAllStringFunc(variable, func(written string) string {
			if name := strings.TrimSpace(parseReference(written).name); slices.Contains(expanded, name) {
				return m.Getenv(name)
			}
			return written
		}))
	}
	return variables
}

// AdoptPassedVariables gives this process, which is a guard, the variables that its entry has asked the agent for.
func AdoptPassedVariables() {
	m := MachineWithoutHome()
	m.Home, _ = os.UserHomeDir() // without one, no editor has settings
	for _, variable := range m.adopted() {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value) // it fails only for a name that no variable can have
	}
}

// ThroughGuard is Endpoint for a remote entry, in the environment that its guard has, or would have once it is wrapped.
// Even with an error, it names the variables for the network in which that differs from the agent's.
func (s *Server) ThroughGuard(m *Machine) (guarded transport.Endpoint, differing []string, err error) {
	direct, causes := s.resolve(m)
	if len(causes) > 0 {
		err = &UnresolvedError{Causes: causes}
	}
	guard := *s
	guard.Env = map[string]string{}
	maps.Copy(guard.Env, s.Env)
	if !s.Guarded {
		guard.PassEnv = s.guardVariables()
		for _, variable := range s.envForGuard() {
			guard.Env[variable.Key] = fmt.Sprint(variable.Value)
		}
	}
	if s.Scope == Plugin { // which gets an override
		guard.PassEnv = networkVariables
	}
	agents, inherited := guard.environmentOn(m)
	e := &expander{machine: agents, server: &guard, forms: Of(s.Agent).expands, keepsUnset: true}
	guarded = direct
	guarded.Inherited, guarded.Env = inherited, e.entryVariables()
	started := &Machine{Home: m.Home, OS: m.OS, Env: guarded.Environ()}
	guarded.Env = append(guarded.Env, started.adopted()...)
	for _, name := range (&Server{}).guardVariables() {
		isForNetwork := name != "DBUS_SESSION_BUS_ADDRESS" && name != "MCPTACK_HOME"
		if isForNetwork && guarded.Getenv(name) != direct.Getenv(name) {
			differing = append(differing, name)
		}
	}
	return guarded, differing, err
}

// HasOutdatedWrapping reports whether the entry's guard lacks something that it needs by now, and would get if it
// were wrapped anew. Either an earlier release wrapped it, or the agent has written over a placeholder.
func (s *Server) HasOutdatedWrapping(m *Machine) bool {
	if !s.Guarded || s.URL == "" || s.Override != nil {
		return false
	}
	for _, variable := range s.envForGuard() {
		written, isThere := s.Env[variable.Key]
		isOverwritten := isThere && s.Agent == gemini.ID
		if written != variable.Value && (isOverwritten || variable.Key == expandVariable) {
			return true
		}
	}
	unwrapped := *s
	unwrapped.Guarded = false
	_, now, _ := s.ThroughGuard(m) // what is not filled in has no bearing on the network
	_, anew, _ := unwrapped.ThroughGuard(m)
	return len(anew) < len(now)
}
