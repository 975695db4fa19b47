package agent

import (
	"cmp"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// A server's environment is made in three steps. The agent starts with that of its shell, for which ours stands in.
// It adds variables from files of its own. Then it withholds some from a local server, and sets the entry's on top.

// environmentRules are one agent's. With the zero value a server inherits our environment as it is.
type environmentRules struct {
	// own returns the variables that the agent takes from its files, as KEY=VALUE. They outrank ours.
	own func(s *search, entry *Server) []string
	// ownOnlyFillIn is set if those fill in placeholders, and are not inherited.
	ownOnlyFillIn bool
	// withholds returns the test for a variable that the entry's server does not inherit.
	withholds func(s *search, entry *Server) func(name, value string) bool
	// ignores reports whether the agent drops a variable that an entry sets.
	ignores func(name string) bool
	// placeholder is the format with which an entry asks for a variable that would be withheld.
	placeholder string
}

func (s *Server) environmentRules() environmentRules {
	switch s.Agent {
	case claude.ID:
		return environmentRules{own: claudeVariables}
	case codex.ID:
		return environmentRules{own: codexVariables, withholds: codexWithholds}
	case gemini.ID:
		return environmentRules{
			own: geminiVariables, withholds: geminiWithholds, ignores: (&Server{}).isOverruledByGemini,
			placeholder: "${%s}",
		}
	case copilot.ID:
		return environmentRules{withholds: copilotWithholds}
	case cline.ID:
		return environmentRules{withholds: clineWithholds, placeholder: "${env:%s}"}
	case roo.ID:
		return environmentRules{withholds: sdkWithholds, placeholder: "${env:%s}"}
	case continueDev.ID:
		isPath := func(name string) bool { return name == "PATH" }
		return environmentRules{own: continueVariables, ownOnlyFillIn: true, withholds: sdkWithholds, ignores: isPath}
	case goose.ID:
		return environmentRules{own: gooseSecrets, ignores: ignoredByGoose().MatchString}
	case claudeDesktop.ID:
		return environmentRules{withholds: sdkWithholds}
	case kimi.ID:
		if filepath.Base(filepath.Dir(s.File)) == ".kimi" { // the older Kimi CLI
			return environmentRules{withholds: sdkWithholds}
		}
	}
	return environmentRules{}
}

// environmentOn returns the machine with the variables that fill in the entry's placeholders, and what a local server
// would inherit there.
func (s *Server) environmentOn(m *Machine) (*Machine, transport.Inherited) {
	rules, there := s.environmentRules(), *m
	there.documents = nil
	if s.readOn != nil {
		there.documents = maps.Clone(s.readOn.documents) // servers are probed side by side
	}
	if s.Project != "" && !Within(m.Dir, s.Project) {
		there.Dir = s.Project
	}
	look := newSearch(&there)
	look.agent = Of(s.Agent)

	var inherited transport.Inherited
	// A file that only has the shape of the agent's is one that it never reads, and so gets none of its secrets.
	isStray := s.Scope == Project && s.Project == ""
	withOwn := *m
	if rules.own != nil && !isStray {
		inherited.Added = rules.own(look, s)
		withOwn.Env = slices.Concat(m.Env, inherited.Added)
	}
	if rules.ownOnlyFillIn {
		inherited.Added = nil
	}
	if rules.withholds != nil {
		withholds := rules.withholds(look, s)
		for _, variable := range slices.Concat(m.Env, inherited.Added) {
			if name, _, _ := strings.Cut(variable, "="); withholds(name, withOwn.Getenv(name)) {
				inherited.Withheld = append(inherited.Withheld, name)
			}
		}
	}
	switch s.Agent {
	case claude.ID:
		inherited.Added = append(inherited.Added, claude.projectVariable+"="+cmp.Or(s.Project, m.Dir))
	case gemini.ID:
		inherited.Added = append(inherited.Added, geminiMarker+"=1")
	}
	return &withOwn, inherited
}

// sdkWithholds is the rule of the MCP SDKs, in an agent that leaves it to them.
func sdkWithholds(s *search, _ *Server) func(name, value string) bool {
	if s.OS == "windows" {
		return s.allBut("APPDATA", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATH", "PATHEXT", "PROCESSOR_ARCHITECTURE",
			"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "USERNAME", "USERPROFILE")
	}
	return s.allBut("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER")
}

// clineWithholds goes by the editor's extension. Cline's CLI has the same settings and withholds nothing, which counts
// if it is the only one that the person has.
func clineWithholds(s *search, entry *Server) func(name, value string) bool {
	_, err := exec.LookPath("cline")
	if err == nil && !slices.ContainsFunc(extensionFiles(s.Machine, "saoudrizwan.claude-dev"), exists) {
		return func(string, string) bool { return false }
	}
	return sdkWithholds(s, entry)
}

// copilotWithholds keeps back its own credentials.
func copilotWithholds(*search, *Server) func(name, value string) bool {
	return func(name, _ string) bool {
		return name == "GITHUB_TOKEN" || strings.HasPrefix(name, "COPILOT_PROVIDER_")
	}
}

func codexWithholds(s *search, entry *Server) func(name, value string) bool {
	system := []string{"HOME", "LOGNAME", "USER", "__CF_USER_TEXT_ENCODING", "LANG", "LC_ALL", "TERM", "TZ"}
	if s.OS == "windows" {
		system = []string{
			"PATHEXT", "COMSPEC", "SYSTEMROOT", "WINDIR", "SYSTEMDRIVE", "USERNAME", "USERDOMAIN", "USERPROFILE",
			"HOMEDRIVE", "HOMEPATH", "PROGRAMFILES", "PROGRAMFILES(X86)", "PROGRAMW6432", "PROGRAMDATA",
			"LOCALAPPDATA", "APPDATA", "TEMP", "TMP", "POWERSHELL", "PWSH",
		}
	}
	everywhere := []string{
		"PATH", "SHELL", "TMPDIR", "CODEX_CA_CERTIFICATE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
		"NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "PIP_CERT", "BUNDLE_SSL_CA_CERT",
		"npm_config_cafile", "NPM_CONFIG_CAFILE",
	}
	return s.allBut(slices.Concat(system, everywhere, entry.PassEnv)...)
}

// allBut returns the test of an agent that has an allow-list.
func (m *Machine) allBut(allowed ...string) func(name, value string) bool {
	return func(name, _ string) bool {
		return !slices.ContainsFunc(allowed, func(other string) bool {
			return name == other || m.OS == "windows" && strings.EqualFold(name, other)
		})
	}
}

// EnvironmentHint is for a local server that failed, with what it said. It tells of variables that the server would
// have had in a terminal, and did not get. It is "" if there are none.
func (s *Server) EnvironmentHint(endpoint transport.Endpoint, said string) string {
	title := Of(s.Agent).Title
	isGiven := func(name string) bool { return endpoint.Getenv(name) != "" }
	if lacking := slices.DeleteFunc(slices.Clone(s.PassEnv), isGiven); s.Agent == goose.ID && len(lacking) > 0 {
		return "mcptack does not read Goose's keyring; if the server needs " + strings.Join(lacking, " or ") +
			", export that and run again"
	}
	withheld := slices.DeleteFunc(slices.Clone(endpoint.Inherited.Withheld), isGiven)
	if len(withheld) == 0 {
		return ""
	}
	words := strings.Split(replaceOutside(said, "_", ' '), " ")
	isUnmentioned := func(name string) bool { return len(name) < 3 || !slices.Contains(words, name) }
	named := slices.DeleteFunc(withheld, isUnmentioned)
	what := cmp.Or(strings.Join(slices.Compact(slices.Sorted(slices.Values(named))), " and "), "some of your variables")
	return title + " withholds " + what + " from this server, and so does mcptack; " +
		`name any that it needs in the entry's "` + cmp.Or(Of(s.Agent).format.passEnv, "env") + `"`
}
