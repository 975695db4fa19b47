package agent

import (
	"os"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

// Gemini CLI lays the person's entry over an extension's, key by key. So the extension's folder, URL and variables
// would reach the guard, and the override has to cancel them. It also starts the person's entry by itself, and offers
// the tools of both, so the override has to repeat the extension's lists of tools.

var geminiOverriding = overriding{
	tables: map[Scope]func(*Machine) (string, []string){
		Plugin: func(m *Machine) (string, []string) { return geminiSettings(m), []string{"mcpServers"} },
	},
	settings:          geminiOverrideSettings,
	addsToEntry:       true,
	faultsEmptyServer: true,
}

var geminiToolLists = []string{"includeTools", "excludeTools"}

// isSetByPerson reports whether the person's entry for an extension's server has a setting of their own.
func (s *Server) isSetByPerson(key string) bool {
	return s.policy.Get(key) != nil && !slices.Contains(copiedKeys(s.policy), key)
}

// hasTwoToolLists reports whether an override would have to change a list of the person's.
func (s *Server) hasTwoToolLists() bool {
	inBoth := func(key string) bool { return s.isSetByPerson(key) && s.Entry.Get(key) != nil }
	return slices.ContainsFunc(geminiToolLists, inBoth)
}

// passedPrefix begins the names under which an override hands its guard the agent's own variables. Gemini CLI keeps
// those that look like secrets from a server, unless its entry names them.
const passedPrefix = "MCPTACK_AGENT_"

// homeVariables say where the guard finds the lock and the extension, which the extension must not decide.
var homeVariables = []string{"HOME", "USERPROFILE", "MCPTACK_HOME", "GEMINI_CLI_HOME"}

func geminiOverrideSettings(s *Server) tree.Fields {
	var env tree.Fields
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(s.variablesUsed(), homeVariables...)))) {
		if name == replaceOutside(name, "_", '_') {
			env = env.With(passedPrefix+name, "${"+name+"}")
		}
	}
	copied := slices.DeleteFunc(
		append(copySettings(s.Entry, tree.List, geminiToolLists...), copySettings(s.Entry, tree.Number, "timeout")...),
		func(setting tree.Field) bool { return s.isSetByPerson(setting.Key) })
	var keys []string
	for _, setting := range copied {
		keys = append(keys, setting.Key)
	}
	env = env.With(copiedVariable, strings.Join(keys, " "))
	return copied.With("cwd", ".").With("url", "").With("httpUrl", "").With("env", env)
}

// withoutGeminiOverride returns the edits that leave only the person's own settings in an entry.
func withoutGeminiOverride(path []string, entry *tree.Node) (edits []tree.Edit) {
	for _, key := range append(copiedKeys(entry), "command", "args", "cwd", "url", "httpUrl") {
		edits = append(edits, tree.Delete(append(slices.Clone(path), key)))
	}
	for _, variable := range entry.Get("env").Fields() {
		if strings.HasPrefix(variable.Key, passedPrefix) || variable.Key == copiedVariable {
			edits = append(edits, tree.Delete(append(slices.Clone(path), "env", variable.Key)))
		}
	}
	return edits
}

// TakePassedVariables takes the variables that an override has passed out of this process's environment, and returns
// them under their own names. Those that name a home folder become the process's own.
func TakePassedVariables() (passed []string) {
	for _, variable := range os.Environ() {
		rest, isPassed := strings.CutPrefix(variable, passedPrefix)
		if !isPassed {
			continue
		}
		name, value, _ := strings.Cut(rest, "=")
		_ = os.Unsetenv(passedPrefix + name) // this and Setenv fail only for a name that no variable can have
		switch isHome := slices.Contains(homeVariables, name); {
		case isHome && value == "":
			_ = os.Unsetenv(name)
		case isHome:
			_ = os.Setenv(name, value)
		case value != "":
			passed = append(passed, rest)
		}
	}
	return passed
}

// isOverruledByGemini reports whether Gemini CLI would not give a server one of its extension's variables, because the
// person's entry sets it too, or because it loads code.
func (s *Server) isOverruledByGemini(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	blocked := []string{
		"NODE_OPTIONS", "NODE_CLI_FLAGS", "_FORCE_NODE_OPTIONS", "NODE_PATH", "ELECTRON_RUN_AS_NODE", "PYTHONPATH",
		"PYTHONSTARTUP", "RUBYOPT", "RUBYLIB", "PERL5OPT", "PERL5LIB", "PERL5DB", "LD_PRELOAD", "LD_AUDIT", "LD_DEBUG",
		"LD_PROFILE", "LD_LIBRARY_PATH", "BASH_ENV", "ENV", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "CLASSPATH",
		"DOTNET_STARTUP_HOOKS", "CORECLR_PROFILER_PATH", "CORECLR_ENABLE_PROFILING",
	}
	isPersons := s.policy.Get("env", name) != nil
	return isPersons || slices.Contains(blocked, strings.ToUpper(name)) || strings.HasPrefix(name, "DYLD_")
}
