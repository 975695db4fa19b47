package confined

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// disarmEnv puts a decoy in the place of each secret, keeping what stands around it.
func (s *Server) disarmEnv(env []string) []string {
	disarmed := make([]string, len(env))
	for i, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		masked := s.mask(value)
		switch {
		case slices.Contains([]string{"", "true", "false", "0", "1"}, value), s.isPath(value):
			masked = value
		case secret.Name(name):
			masked = secret.Mask
		}
		disarmed[i] = name + "=" + s.refill("$"+name, value, masked)
	}
	return disarmed
}

// mask also finds a secret that only its name elsewhere gives away, as when a placeholder put it here.
func (s *Server) mask(text string) string {
	if slices.Contains(s.real, text) {
		return secret.Mask
	}
	// A password such as "postgres" is also part of many honest settings.
	isWord := func(value string) bool { return strings.TrimFunc(value, unicode.IsLower) == "" }
	return slices.DeleteFunc(slices.Clone(s.real), isWord).Mask(text)
}

// isPath tells a path from a secret that starts with a slash: the sandbox has a folder for it.
func (s *Server) isPath(value string) bool {
	folders := slices.Concat(s.spec.Scratch, s.spec.ReadOnly, []string{sandbox.TempDir})
	holdsValue := func(dir string) bool { return sandbox.Within(value, dir) }
	return s.spec.Copy.Holds(value) || slices.ContainsFunc(folders, holdsValue)
}

func (s *Server) disarmArgs(args []string) []string {
	disarmed := secret.Args(args)
	for i, masked := range disarmed {
		if !s.isPath(args[i]) {
			masked = s.mask(masked)
		}
		disarmed[i] = s.refill("the secret in its arguments", args[i], masked)
	}
	return disarmed
}

// refill replaces each mask by a decoy. The first keeps the prefix of the secret that it stands for.
func (s *Server) refill(name, original, masked string) string {
	parts := strings.Split(masked, secret.Mask)
	out := parts[0]
	rest := strings.TrimPrefix(original, parts[0])
	for _, after := range parts[1:] {
		if after != "" {
			rest, _, _ = strings.Cut(rest, after)
		}
		out += s.Decoys.StandIn(name, rest) + after
		rest = ""
	}
	return out
}
