package gateway

import (
	"os"
	"slices"
	"strings"
)

// DatabaseVariable holds the database's URL, to keep a password off the command line.
const DatabaseVariable = "MCPTACK_DATABASE"

// withholdCredentials takes the database's and every server's credentials out of this process's environment. Local
// servers inherit it, and their tools may show it to a caller. A server still gets what its own entry names, since
// the entries' placeholders have been resolved.
func withholdCredentials(servers []*Server, hasDatabase bool) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		ofDatabase := name == DatabaseVariable || hasDatabase && strings.HasPrefix(name, "PG")
		ofServer := slices.ContainsFunc(servers, func(s *Server) bool { return s.hasCredential(value) })
		if ofDatabase || ofServer {
			_ = os.Unsetenv(name)
		}
	}
}

// hasCredential reports whether a value is a secret that the server's entry gives it.
func (s *Server) hasCredential(value string) bool {
	if s.secrets.Mask(value) == value {
		return false
	}
	given := slices.Concat(s.endpoint.Args, s.endpoint.Env, []string{s.endpoint.URL})
	for _, values := range s.endpoint.Header {
		given = append(given, values...)
	}
	return slices.ContainsFunc(given, func(text string) bool { return strings.Contains(text, value) })
}
