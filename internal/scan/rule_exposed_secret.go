package scan

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var exposedSecret = rule{
	Rule: inspect.Rule{
		ID: "exposed-secret", Severity: inspect.High, OWASP: inspect.SecretExposure,
		Summary: "A credential is written into a config, an instruction file or a script",
		Fix:     "Put a placeholder such as ${TOKEN} there and keep the value in the environment. If the file was ever shared, rotate the credential.",
	},
	entry: secretsInEntry,
	setting: func(r *inspect.Rule, s setting) (found []report.Finding) {
		if !s.under(serverTables) && s.under("env") && isCredential(s.key(), s.value.Text) {
			f := s.file.finding(r, s.value.Line, "sets "+s.key()+" to a credential", s.key()+"="+secret.Mask)
			f.Severity = exposure(s.file)
			found = one(f)
		}
		return found
	},
	file: func(r *inspect.Rule, f *file) (found []report.Finding) {
		if f.roles&(roleGuide|roleScript) == 0 {
			return nil
		}
		number := 0
		for line := range strings.Lines(f.text) {
			number++
			if token := secret.Issued(line); token != "" && !strings.HasPrefix(token, "eyJ") { // documents are full of sample JWTs
				finding := f.finding(r, number, "holds an access token", inspect.Quote(strings.ReplaceAll(line, token, secret.Mask)))
				if finding.Severity = exposure(f); isTypedByHand(token) {
					finding.Severity = inspect.Low
				}
				found = append(found, guess(finding))
			}
		}
		return found
	},
}

// isTypedByHand recognises the runs that people put into a sample token.
func isTypedByHand(token string) bool {
	return slices.ContainsFunc(strings.Fields("123456 abc123 a1b2c3 abcdefg"), func(run string) bool { return strings.Contains(strings.ToLower(token), run) })
}

// exposure is lower in the user's own settings, which nobody else is meant to see.
func exposure(f *file) inspect.Severity {
	if f.personal {
		return inspect.Medium
	}
	return inspect.High
}

func secretsInEntry(r *inspect.Rule, e *entry) (found []report.Finding) {
	for _, table := range []map[string]string{e.Env, e.Headers} {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if isCredential(name, table[name]) {
				found = append(found, e.findingAt(r, exposure(e.file), "sets "+name+" to a credential", name, name+"="+secret.Mask))
			}
		}
	}
	if urlHasCredential(e.URL) {
		found = append(found, e.finding(r, exposure(e.file), "has a credential in its URL"))
	}
	if slices.ContainsFunc(e.calls, argumentsHaveCredential) {
		found = append(found, e.finding(r, exposure(e.file), "has a credential on its command line, where other programs can read it"))
	}
	return found
}

func argumentsHaveCredential(argv []string) bool {
	for i, arg := range argv {
		name, value := "", arg
		if at := strings.IndexAny(arg, "=:"); at > 0 && !strings.Contains(arg[:at], "/") && !strings.HasPrefix(arg[at:], "://") {
			name, value = arg[:at], arg[at+1:]
		} else if i > 0 && strings.HasPrefix(argv[i-1], "-") && !strings.Contains(argv[i-1], "=") && !strings.HasPrefix(arg, "-") {
			name = argv[i-1]
		}
		if isCredential(name, value) {
			return true
		}
	}
	return false
}

// isCredential is stricter than masking, which can afford to hide too much: a finding needs a value that looks real.
func isCredential(name, value string) bool {
	value = strings.TrimSpace(value)
	if scheme, rest, ok := strings.Cut(value, " "); ok && hasWord("bearer basic token", strings.ToLower(scheme)) {
		name, value = "token", rest
	}
	if _, fallback, ok := strings.Cut(value, ":-"); ok && strings.HasPrefix(value, "${") {
		value = strings.TrimSuffix(fallback, "}")
	}
	if secret.Issued(value) != "" || urlHasCredential(value) {
		return true
	}
	isWord := !strings.ContainsFunc(value, unicode.IsDigit) && len(value) < 12
	isPlace := strings.IndexAny(value, "/~.") == 0 || strings.Contains(value, "://") || strings.Contains(value, `:\`)
	return secret.Name(name) && len(value) >= 7 && !isWord && !isPlace && !isPlaceholder(value)
}

func urlHasCredential(address string) bool {
	_, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		return false
	}
	rest, query, _ := strings.Cut(rest, "?")
	if at := strings.LastIndex(rest, "@"); at > 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		if password != "" && password != user && !strings.Contains(user, "/") && !isPlaceholder(password) && !hasWord("password pass secret", password) {
			return true
		}
	}
	for pair := range strings.SplitSeq(query, "&") {
		if name, value, _ := strings.Cut(pair, "="); !strings.Contains(value, "://") && isCredential(name, value) {
			return true
		}
	}
	return secret.Issued(address) != ""
}

// isPlaceholder recognises a reference to a value, and the stand-ins that people leave in samples.
func isPlaceholder(value string) bool {
	if strings.IndexAny(value, "$%<[{") == 0 || strings.Contains(value, "${") || strings.Contains(value, "{{") {
		return true
	}
	lower := strings.ToLower(value)
	isVariableName := strings.Contains(value, "_") && strings.Trim(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
	return isVariableName || slices.ContainsFunc(strings.Fields("your xxxx ... *** changeme change-me change_me placeholder replace redacted _here -here dummy insert"),
		func(mark string) bool { return strings.Contains(lower, mark) })
}
