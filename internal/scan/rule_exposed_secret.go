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
		Fix: "Put a placeholder such as ${TOKEN} there and keep the value in the environment. " +
			"If the file was ever shared, rotate the credential.",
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
	file: func(r *inspect.Rule, f *file) []report.Finding {
		if f.roles&(roleGuide|roleScript) == 0 {
			return nil
		}
		var found report.Alike
		number := 0
		for line := range strings.Lines(f.text) {
			number++
			token := secret.Issued(line)
			if token == "" || strings.HasPrefix(token, "eyJ") { // documents are full of sample JWTs
				continue
			}
			evidence := inspect.Quote(strings.ReplaceAll(line, token, secret.Mask))
			finding := f.finding(r, number, "holds an access token", evidence)
			finding.Severity = exposure(f)
			if isTypedByHand(token) {
				finding.Severity = inspect.Low
			}
			found.Add(guess(finding))
		}
		return found.Findings
	},
}

// isTypedByHand recognises the runs that people put into a sample token.
func isTypedByHand(token string) bool {
	return containsAnyOf(strings.ToLower(token), "123456 abc123 a1b2c3 abcdefg")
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
				message := "sets " + name + " to a credential"
				found = append(found, e.findingAt(r, exposure(e.file), message, name, name+"="+secret.Mask))
			}
		}
	}
	if urlHasCredential(e.URL) {
		found = append(found, e.finding(r, exposure(e.file), "has a credential in its URL"))
	}
	if slices.ContainsFunc(e.calls, argumentsHaveCredential) {
		const message = "has a credential on its command line, where other programs can read it"
		found = append(found, e.finding(r, exposure(e.file), message))
	}
	return found
}

func argumentsHaveCredential(argv []string) bool {
	before := ""
	for _, arg := range argv {
		if isCredential(nameAndValue(before, arg)) {
			return true
		}
		before = arg
	}
	return false
}

// nameAndValue splits NAME=VALUE and NAME:VALUE. Any other argument is a value, named by an option before it.
func nameAndValue(before, arg string) (name, value string) {
	at := strings.IndexAny(arg, "=:")
	if at > 0 && !strings.Contains(arg[:at], "/") && !strings.HasPrefix(arg[at:], "://") {
		return arg[:at], arg[at+1:]
	}
	awaitsValue := strings.HasPrefix(before, "-") && !strings.Contains(before, "=")
	if awaitsValue && !strings.HasPrefix(arg, "-") {
		return before, arg
	}
	return "", arg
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
		isSample := password == user || isPlaceholder(password) || hasWord("password pass secret", password)
		if password != "" && !isSample && !strings.Contains(user, "/") {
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
	const marks = "your xxxx ... *** changeme change-me change_me placeholder replace redacted _here -here dummy insert"
	isVariableName := strings.Contains(value, "_") && strings.Trim(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == ""
	return isVariableName || containsAnyOf(strings.ToLower(value), marks)
}
