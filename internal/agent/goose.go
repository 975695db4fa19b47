package agent

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

var goose = Agent{
	ID: "goose", Title: "Goose",
	userFiles:       func(m *Machine) []string { return []string{gooseConfig(m)} },
	tables:          [][]string{{"extensions"}},
	timeoutUnit:     time.Second,
	format:          format{command: "cmd", env: "envs", url: "uri", http: "streamable_http"},
	unwrappable:     []string{"socket", "client_id", "client_secret_key"},
	ignoredSwitches: []string{"disabled"},
}

func gooseConfig(m *Machine) string {
	if m.OS == "windows" {
		return m.app("Block/goose/config/config.yaml")
	}
	return m.xdg("goose/config.yaml")
}

// reference is parseReference for the entry's agent. Goose allows spaces within the braces.
func (s *Server) reference(written string) reference {
	ref := parseReference(written)
	if s.Agent == goose.ID {
		ref.name = strings.TrimSpace(ref.name)
	}
	return ref
}

// declares reports whether Goose fills in $NAME and ${NAME} in the entry's URL, headers and folder. It does that only
// for the variables in "envs" and "env_keys".
func (s *Server) declares(name string) bool {
	_, isSet := s.Env[name]
	return s.Agent == goose.ID && (isSet || slices.Contains(s.PassEnv, name))
}

// gooseSecrets looks up the entry's "env_keys": in the environment, and else in the file that Goose keeps where it has
// no keyring.
func gooseSecrets(s *search, entry *Server) (variables []string) {
	secrets := s.load(join(filepath.Dir(gooseConfig(s.Machine)), "secrets.yaml"))
	for _, name := range entry.PassEnv {
		if value, isSet := s.LookupEnv(strings.ToUpper(name)); isSet {
			variables = append(variables, name+"="+value)
		} else if secret := secrets.Get(name); !secret.Absent() {
			variables = append(variables, name+"="+secret.Text)
		}
	}
	return variables
}

var ignoredByGoose = lazy.Regexp(`(?i)^(PATH|PATHEXT|SYSTEMROOT|WINDIR|COMSPEC|TEMP|TMP|LOCALAPPDATA|USERPROFILE|` +
	`HOME(DRIVE|PATH)|SESSIONNAME|APPINIT_DLLS|LD_(LIBRARY_PATH|PRELOAD|AUDIT|DEBUG|BIND_NOW|ASSUME_KERNEL)|` +
	`DYLD_(LIBRARY_PATH|INSERT_LIBRARIES|FRAMEWORK_PATH)|PYTHON(PATH|HOME)|NODE_OPTIONS|RUBYOPT|GEM_(PATH|HOME)|` +
	`CLASSPATH|GO111MODULE|GOROOT)$`)
