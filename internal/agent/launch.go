package agent

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// Launch is how a server is started or reached, in one form for all agents and
// systems, and with no secret in it. This is the form that a lock holds.
type Launch struct {
	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	Cwd     string   `json:"cwd,omitempty"`
	Env     []string `json:"env,omitempty"` // names only
	EnvFile string   `json:"envFile,omitempty"`
	// Loads holds the values of the variables that decide which code runs.
	Loads map[string]string `json:"loads,omitempty"`

	URL           string   `json:"url,omitempty"`
	Headers       []string `json:"headers,omitempty"` // names only, in lower case
	HeadersHelper string   `json:"headersHelper,omitempty"`

	// Settings holds the values of the other variables, or of the headers: see secret.Masker.Setting.
	Settings map[string]string `json:"settings,omitempty"`
	Recipe   int               `json:"recipe,omitzero"`

	// isScript says for the command and each argument whether a shell or an interpreter reads it.
	isScript []bool
}

// Launch returns the entry as the definition that is pinned. To compare it with a lock, use ApprovedLaunch.
func (s *Server) Launch() catalog.Definition { return s.Redacted().pinned() }

// pinned returns a masked launch as a definition.
func (l Launch) pinned() catalog.Definition {
	if l.needsSecondRecipe() {
		l.Recipe = lock.SecondRecipe
	}
	return l.definition()
}

func (l Launch) definition() catalog.Definition {
	raw, err := json.Marshal(l, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		panic(err) // strings always marshal
	}
	// The only failure is a key that repeats after invalid bytes are replaced, which Parse marks as ambiguous.
	definition, _ := catalog.Parse(catalog.Launch, raw)
	return definition
}

// Redacted returns the entry in a form that is safe to store and to show.
func (s *Server) Redacted() Launch { return s.mask(s.unmasked()) }

// Shown is Redacted in the entry's own spelling.
func (s *Server) Shown() Launch { return s.mask(s.asWritten()) }

// unmasked returns the entry in the form that is the same for all agents and systems, secrets and all.
func (s *Server) unmasked() Launch {
	common := s.asWritten().mapText(Of(s.Agent).expands.normalize)
	if !strings.ContainsAny(s.Command, `/\`) && isRunner(launch.ProgramName(s.Command)) {
		common.Command = launch.ProgramName(s.Command) // npx.cmd on Windows is npx elsewhere
	}
	return common
}

// asWritten returns the entry with its secrets. Settings has the value of every variable or header.
func (s *Server) asWritten() Launch {
	l := Launch{Settings: map[string]string{}}
	if s.Transport != transport.Stdio {
		l.URL, l.HeadersHelper = s.URL, s.HeadersHelper
		for _, written := range slices.Sorted(maps.Keys(s.Headers)) {
			name, value := strings.ToLower(written), s.Headers[written]
			if earlier, repeated := l.Settings[name]; repeated {
				value = earlier + ", " + value
			}
			l.Headers = append(l.Headers, name)
			l.Settings[name] = value
		}
		slices.Sort(l.Headers)
		return l
	}
	l.Command, l.Args, l.Cwd, l.EnvFile = s.Command, s.Args, s.Cwd, s.EnvFile
	names := slices.AppendSeq(slices.Clone(s.PassEnv), maps.Keys(s.Env))
	l.Env = slices.Compact(slices.Sorted(slices.Values(names)))
	l.Loads = map[string]string{}
	for name, value := range s.Env {
		if LoadsCode(name) {
			l.Loads[name] = value
		} else {
			l.Settings[name] = value
		}
	}
	return l
}

// mask takes the secrets out of the entry's launch.
func (s *Server) mask(l Launch) Launch {
	masker := secret.NewMasker(s.Env, s.Headers)
	line, isScript := masker.CommandLine(append([]string{l.Command}, l.Args...), s.shell != nil)
	l.Command, l.Args, l.isScript = line[0], line[1:], isScript
	l.Cwd, l.EnvFile = masker.Path(l.Cwd), masker.Path(l.EnvFile)
	l.URL, l.HeadersHelper = masker.URL(l.URL), masker.Script(l.HeadersHelper)
	// What is masked in one value can depend on the scripts that were read before it, so the order is fixed.
	l.Loads = mapValues(l.Loads, masker.Loads)
	written := l.Settings
	l.Settings = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if value, ok := masker.Setting(name, written[name]); ok {
			l.Settings[name] = value
		}
	}
	return l
}

// mapText returns a copy of the launch in which change has been applied to all but names.
func (l Launch) mapText(change func(string) string) Launch {
	l.Args = slices.Clone(l.Args)
	for i, arg := range l.Args {
		l.Args[i] = change(arg)
	}
	for _, text := range []*string{&l.Command, &l.Cwd, &l.EnvFile, &l.URL, &l.HeadersHelper} {
		*text = change(*text)
	}
	l.Loads, l.Settings = mapValues(l.Loads, change), mapValues(l.Settings, change)
	return l
}

// mapValues goes through a table in the order of its names.
func mapValues(table map[string]string, change func(string) string) map[string]string {
	changed := make(map[string]string, len(table))
	for _, name := range slices.Sorted(maps.Keys(table)) {
		changed[name] = change(table[name])
	}
	return changed
}

// String writes the command line or URL for people. It is not escaped for a terminal.
func (l Launch) String() string {
	if l.URL != "" {
		return l.URL
	}
	words := append([]string{l.Command}, l.Args...)
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t") {
			words[i] = `"` + word + `"`
		}
	}
	return strings.Join(words, " ")
}

// Values returns NAME=VALUE for each variable or header of which more than a mask is pinned.
func (l Launch) Values() (values []string) {
	for _, table := range []map[string]string{l.Loads, l.Settings} {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if table[name] != secret.Mask {
				values = append(values, name+"="+table[name])
			}
		}
	}
	return values
}

// LoadsCode reports whether a variable's value decides which code a process loads, or where it is fetched from.
func LoadsCode(name string) bool {
	name = strings.ToUpper(name)
	switch name {
	case "PATH", "PATHEXT", "COMSPEC", "SHELL", "BASH_ENV", "ENV", "ZDOTDIR",
		"LD_PRELOAD", "LD_LIBRARY_PATH", "LD_AUDIT", "GCONV_PATH", "OPENSSL_CONF",
		"NODE_OPTIONS", "NODE_PATH", "BUN_OPTIONS", "BUN_CONFIG_REGISTRY",
		"YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER",
		"NPM_CONFIG_REGISTRY", "NPM_CONFIG_USERCONFIG", "NPM_CONFIG_NODE_OPTIONS",
		"NPM_CONFIG_SCRIPT_SHELL", "NPM_CONFIG_PREFIX",
		"PYTHONPATH", "PYTHONHOME", "PYTHONSTARTUP", "PYTHONUSERBASE", "PYTHONWARNINGS", "VIRTUAL_ENV",
		"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_CONFIG_FILE",
		"UV_INDEX", "UV_INDEX_URL", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL",
		"UV_FIND_LINKS", "UV_PYTHON", "UV_CONFIG_FILE",
		"RUBYOPT", "RUBYLIB", "GEM_PATH", "PERL5OPT", "PERL5LIB", "PERLLIB", "PHPRC", "PHP_INI_SCAN_DIR",
		"CLASSPATH", "JAVA_HOME", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS", "JAVA_OPTS",
		"DOTNET_STARTUP_HOOKS", "CORECLR_PROFILER_PATH", "GOFLAGS", "GOPROXY", "GIT_SSH_COMMAND", "DOCKER_HOST":
		return true
	}
	return strings.HasPrefix(name, "DYLD_")
}
