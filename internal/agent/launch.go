package agent

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/catalog"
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
}

// Launch returns the entry as the definition that is pinned.
func (s *Server) Launch() catalog.Definition {
	raw, err := json.Marshal(s.Redacted(), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		panic(err) // strings always marshal
	}
	// The only failure is a key that repeats after invalid bytes are replaced, which Parse marks as ambiguous.
	definition, _ := catalog.Parse(catalog.Launch, raw)
	return definition
}

// Redacted returns the entry in a form that is safe to store and to show.
func (s *Server) Redacted() Launch {
	redacted := s.redact(Of(s.Agent).expands)
	if !strings.ContainsAny(s.Command, `/\`) && isRunner(launch.ProgramName(s.Command)) {
		redacted.Command = launch.ProgramName(s.Command) // npx.cmd on Windows is npx elsewhere
	}
	return redacted
}

// Shown is Redacted in the entry's own spelling.
func (s *Server) Shown() Launch { return s.redact(0) }

// redact masks secrets, and writes these forms of placeholder in the common one.
func (s *Server) redact(forms placeholders) Launch {
	known := s.knownSecrets()
	clean := func(text string) string { return known.Replace(forms.normalize(text)) }
	if s.Transport != transport.Stdio {
		launch := Launch{URL: secret.URL(clean(s.URL)), HeadersHelper: secret.Text(clean(s.HeadersHelper))}
		for name := range s.Headers {
			launch.Headers = append(launch.Headers, strings.ToLower(name))
		}
		slices.Sort(launch.Headers)
		return launch
	}
	launch := Launch{Command: clean(s.Command), Cwd: clean(s.Cwd), EnvFile: clean(s.EnvFile)}
	if strings.ContainsAny(s.Command, "= ") {
		launch.Command = secret.Text(launch.Command)
	}
	for _, arg := range s.Args {
		launch.Args = append(launch.Args, clean(arg))
	}
	launch.Args = secret.Args(launch.Args)
	names := slices.AppendSeq(slices.Clone(s.PassEnv), maps.Keys(s.Env))
	launch.Env = slices.Compact(slices.Sorted(slices.Values(names)))
	launch.Loads = map[string]string{}
	for name, value := range s.Env {
		if LoadsCode(name) {
			launch.Loads[name] = secret.Text(clean(value))
		}
	}
	return launch
}

// knownSecrets masks the entry's own credentials wherever else in it they stand.
func (s *Server) knownSecrets() *strings.Replacer {
	var values []string
	for _, table := range []map[string]string{s.Env, s.Headers} {
		for name, value := range table {
			value = strings.TrimPrefix(value, "Bearer ")
			isPlaceholderOrPath := strings.ContainsAny(value, "{$") || strings.HasPrefix(value, "/")
			if secret.Name(name) && len(value) >= 8 && !isPlaceholderOrPath {
				values = append(values, value)
			}
		}
	}
	slices.Sort(values)
	var pairs []string
	for _, value := range slices.Backward(values) {
		pairs = append(pairs, value, secret.Mask)
	}
	return strings.NewReplacer(pairs...)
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
