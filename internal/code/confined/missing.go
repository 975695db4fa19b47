package confined

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// maxSupplied bounds how many credentials a server can ask for by failing, and how many other settings.
const maxSupplied = 8

var (
	variableName = lazy.Regexp(`\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b|\b[A-Z]*(?:APIKEY|TOKEN|PASSWORD)\b`)
	flagName     = lazy.Regexp(`--[a-z][a-z-]*[a-z]`)
	errorCode    = lazy.Regexp(`^(?:E|ERR|ERROR|NO|BAD|INVALID|MISSING)_|_(?:ERROR|INVALID|MISSING|REQUIRED|FOUND)$`)
	asking       = lazy.Regexp(`(?i)\b(?:missing|required?|requires|needs?|must|provide|set|unset|configured?)\b`)
)

// AsksForSomething reports whether a short text reads like a complaint that a setting is missing.
func AsksForSomething(text string) bool {
	const longest = 500
	return len(text) <= longest && asking().MatchString(text)
}

// Supply is for a tool's error. It sets the credentials that this names, or that the server has complained of on its
// standard error, and returns their names. They take effect when the server is opened again.
func (s *Server) Supply(complaint string) []string {
	for line := range strings.Lines(s.box.Stderr()) {
		if AsksForSomething(line) {
			complaint += "\n" + line
		}
	}
	before := len(s.Supplied)
	s.supplyMissing(complaint, s.options.MaySupply)
	return s.Supplied[before:]
}

// supplyMissing sets the credentials that a failed server's last words name, as
// in "RESEND_API_KEY is required". It reports whether another try is worth it.
func (s *Server) supplyMissing(complaint string, may func(name string) bool) bool {
	before := len(s.Supplied)
	for line := range strings.Lines(complaint) {
		for _, name := range variableName().FindAllString(line, -1) {
			isKey := secret.Name(name) || strings.HasSuffix(name, "_ID")
			switch {
			case s.isSet(name), errorCode().MatchString(name):
			case isKey && may != nil && !may(name):
				s.Refused = withSetting(s.Refused, name)
			case isKey && len(s.Supplied) < maxSupplied:
				s.Supplied = append(s.Supplied, name)
				s.spec.Env = append(s.spec.Env, name+"="+s.Decoys.StandIn("$"+name, ""))
			case AsksForSomething(line):
				s.Lacking = withSetting(s.Lacking, name)
			}
		}
		for _, flag := range flagName().FindAllString(line, -1) {
			if secret.Name(flag[2:]) && AsksForSomething(line) && len(s.Supplied) == 0 {
				s.Lacking = withSetting(s.Lacking, flag)
			}
		}
	}
	return len(s.Supplied) > before
}

func (s *Server) isSet(name string) bool {
	return slices.ContainsFunc(s.spec.Env, func(pair string) bool {
		value, found := strings.CutPrefix(pair, name+"=")
		return found && value != ""
	})
}

func withSetting(settings []string, name string) []string {
	if len(settings) >= maxSupplied || slices.Contains(settings, name) {
		return settings
	}
	return append(settings, name)
}
