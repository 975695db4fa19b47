// Package first is the first recipe for masking secrets. Locks and scan baselines hold what it made of a launch, so it
// is frozen: for any input it must give what it always has. Improvements go in package secret.
//
// It masks too much to pin a launch with, and misses some passwords.
package first

import (
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// Mask stands where a secret was.
const Mask = "[secret]"

var (
	placeholder = lazy.Regexp(
		`\$\{\{[^}]*\}\}|\$\{[^}]*\}|\{(?:env|file):[^}]*\}|^\$[A-Z_][A-Z0-9_]*$|^%[A-Za-z_]\w*%$`)
	// VendorToken matches the forms of token that well-known vendors issue.
	VendorToken = lazy.Regexp(`\b(?:(?:sk|pk|rk)[-_][\w-]{16,}|gh[pousr]_\w{16,}|github_pat_\w{16,}|glpat-[\w-]{16,}|` +
		`xox[a-z]-[\w-]{10,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|` +
		`(?:ntn|secret|hf|npm|sbp|figd|lin_api|pat|tvly)[_-][A-Za-z0-9_]{20,}|` +
		`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)`)
	urlInText = lazy.Regexp(`[A-Za-z][A-Za-z0-9+.-]*://[^\s"']+`)
	// What leads to a value, as in NAME=v, name: v, "name": "v" or --name v, and then that value.
	valueName  = lazy.Regexp(`--?[A-Za-z][\w.-]*\s+|[A-Za-z][\w.-]*\\?["']?\s*[=:]\s*`)
	namedValue = lazy.Regexp(
		`^(?:\\?"[^"]*"|'[^']*'|(?i:bearer|basic|token)\s+[^\s"']+|(?:\$\{[^}]*\}|[^\s"';,&|{}])+)`)
	scheme       = lazy.Regexp(`(?i)\b(bearer|basic)(\s+)([\w.~+/=-]{6,})`)
	basicInProse = lazy.Regexp(`^[Bb]asic [a-z]+\.?$`) // "basic metadata": Base64 has capitals
	longWord     = lazy.Regexp(`(?:sha256:|#|@)?[A-Za-z0-9_+=-]{20,}`)
	filePath     = lazy.Regexp(`^(?:--?[\w-]+=)?(?:~|\.{0,2}|[A-Za-z]:)[/\\][^=?"'+\s]*$`)
	substitution = lazy.Regexp("[$<]\\(|`")
	nonSpace     = lazy.Regexp(`\S+`)
	uuid         = lazy.Regexp(`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	// Plain matches a few short words, one capitalised word, or a small number such as a version.
	Plain = lazy.Regexp(`^(?:[a-z]{1,16}(?:[,_-][a-z]{1,16})*|[A-Z][a-z]{1,8}|v?[0-9]{1,4}(?:[.-][0-9]{1,2}){0,2})$`)
)

var (
	// harmlessEndings name where a secret is kept or how it is used, not the secret.
	harmlessEndings = []string{
		"file", "path", "dir", "env", "var", "name", "type", "mode", "method", "url", "uri", "endpoint",
		"port", "host", "server", "limit", "timeout", "helper", "command", "id", "tokens",
	}
	// secretParts mark a secret anywhere in a name, and secretWords only as a whole word.
	secretParts = []string{
		"token", "secret", "passw", "passphrase", "apikey", "accesskey", "privatekey", "credential", "authorization",
	}
	secretWords = []string{"key", "auth", "pass", "pwd", "pw", "pat", "bearer", "jwt", "cookie", "sig", "signature"}
)

// Name reports whether a variable, flag, header or parameter of this name
// holds a credential.
func Name(name string) bool {
	words := SplitName(name)
	if len(words) == 0 || words[0] == "no" || slices.Contains(harmlessEndings, words[len(words)-1]) {
		return false
	}
	joined := strings.Join(words, "")
	return slices.ContainsFunc(secretParts, func(part string) bool { return strings.Contains(joined, part) }) ||
		slices.ContainsFunc(words, func(word string) bool { return slices.Contains(secretWords, word) })
}

// SplitName gives the lower-case words of snake_case, kebab-case or camelCase.
func SplitName(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// Args returns a command's arguments with their secrets masked.
func Args(args []string) []string {
	masked := make([]string, len(args))
	for i, arg := range args {
		flag := ""
		if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.ContainsAny(args[i-1], "= ") {
			flag = args[i-1]
		}
		name, value, assigned := strings.Cut(arg, "=")
		header, content, hasColon := strings.Cut(arg, ":")
		switch {
		case (flag == "-H" || flag == "--header") && hasColon:
			masked[i] = header + ":" + Value(content)
		case (flag == "-u" || flag == "--user") && hasColon && !Plain().MatchString(content):
			masked[i] = header + ":" + Value(content)
		case Name(flag) && !strings.HasPrefix(arg, "--"):
			masked[i] = Value(arg)
		case assigned && !strings.ContainsAny(name, ` "'{:/`) && Name(name) && isOneValue(flag, name, value):
			masked[i] = name + "=" + Value(value)
		case filePath().MatchString(arg):
			masked[i] = arg // folders have generated names too
		default:
			masked[i] = Text(arg)
		}
	}
	return masked
}

// isOneValue tells NAME=VALUE from a script that begins with an assignment, whose rest must stay in sight.
func isOneValue(flag, name, value string) bool {
	isVariable := (flag == "-e" || flag == "--env") && name == strings.ToUpper(name)
	return isVariable || strings.HasPrefix(name, "-") || !strings.ContainsAny(value, " \t\n;&|`(")
}

// Value masks a value that is known to be a credential, unless it only refers to one.
func Value(value string) string {
	trimmed := strings.TrimSpace(value)
	indent := value[:strings.Index(value, trimmed)]
	kind, rest, spaced := strings.Cut(trimmed, " ")
	if spaced && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(kind)) {
		return indent + kind + " " + Value(rest)
	}
	onlyRefers := strings.Trim(placeholder().ReplaceAllString(trimmed, ""), ":") == ""
	if trimmed == "true" || trimmed == "false" || onlyRefers {
		return withoutDefault(value)
	}
	return indent + Mask
}

// withoutDefault masks the default of ${NAME:-default}.
func withoutDefault(value string) string {
	return placeholder().ReplaceAllStringFunc(value, func(reference string) string {
		if name, fallback, found := strings.Cut(reference, ":-"); found && fallback != "}" {
			return name + ":-" + Mask + "}"
		}
		return reference
	})
}

// Text masks the secrets within free text, such as a shell command or JSON.
func Text(text string) string {
	// What is masked is not pinned, so a mask must never reach over the start of a command.
	var out strings.Builder
	done := 0
	for _, at := range substitution().FindAllStringIndex(text, -1) {
		out.WriteString(piece(text[done:at[0]]) + text[at[0]:at[1]])
		done = at[1]
	}
	return out.String() + piece(text[done:])
}

func piece(text string) string {
	var out strings.Builder
	done := 0
	for _, at := range urlInText().FindAllStringIndex(text, -1) {
		out.WriteString(words(text[done:at[0]]))
		out.WriteString(URL(text[at[0]:at[1]]))
		done = at[1]
	}
	out.WriteString(words(text[done:]))
	return out.String()
}

func words(text string) string {
	text = placeholder().ReplaceAllStringFunc(text, func(reference string) string {
		if name, _, found := strings.Cut(reference, ":-"); found && Name(name) {
			return withoutDefault(reference)
		}
		return reference
	})
	text = scheme().ReplaceAllStringFunc(named(text), func(match string) string {
		if basicInProse().MatchString(match) {
			return match
		}
		return scheme().ReplaceAllString(match, "$1$2"+Mask)
	})
	return nonSpace().ReplaceAllStringFunc(text, func(word string) string {
		if filePath().MatchString(strings.Trim(word, `"',;`)) {
			return word
		}
		return tokens(word)
	})
}

// named masks each value whose name says that it is a secret.
func named(text string) string {
	var out strings.Builder
	done := 0
	for _, at := range valueName().FindAllStringIndex(text, -1) {
		before, name, rest := text[:at[0]], text[at[0]:at[1]], text[at[1]:]
		// An image tag (org/auth:1.2) and a default (${KEY:-x}) only look like a name and a value.
		tagged := strings.HasSuffix(name, ":") && (strings.HasSuffix(before, "/") || strings.HasSuffix(before, "{"))
		if at[0] < done || tagged || !Name(name) || strings.HasPrefix(rest, "--") {
			continue
		}
		value := namedValue().FindString(rest)
		inner := strings.Trim(value, `\"'`)
		out.WriteString(text[done:at[1]] + strings.Replace(value, inner, Value(inner), 1))
		done = at[1] + len(value)
	}
	return out.String() + text[done:]
}

// tokens masks what looks like a credential whatever it is called.
func tokens(text string) string {
	text = VendorToken().ReplaceAllString(text, Mask)
	return longWord().ReplaceAllStringFunc(text, func(word string) string {
		// A digest or commit says which code runs, and must be pinned.
		if strings.HasPrefix(word, "sha256:") || word[0] == '#' || word[0] == '@' {
			return word
		}
		// Each side of an "=" is judged by itself. Padding belongs to the last.
		unpadded := strings.TrimRight(word, "=")
		parts := strings.Split(unpadded, "=")
		parts[len(parts)-1] += word[len(unpadded):]
		for i, part := range parts {
			if len(part) >= 20 && HasRandomPart(part, "-_") {
				parts[i] = Mask
			}
		}
		return strings.Join(parts, "=")
	})
}

// HasRandomPart cuts token at the separators, and reports whether any part is random.
func HasRandomPart(token, separators string) bool {
	parts := strings.FieldsFunc(token, func(r rune) bool { return strings.ContainsRune(separators, r) })
	return slices.ContainsFunc(parts, random)
}

// random reports whether a run of letters and digits reads as generated rather than written.
func random(run string) bool {
	if len(run) < 16 {
		return false
	}
	var counts [256]float64
	digits, turns := 0, 0
	for i := range len(run) {
		counts[run[i]]++
		if class(run[i]) == '0' {
			digits++
		}
		if i > 0 && class(run[i]) != class(run[i-1]) && (class(run[i-1]) != 'A' || class(run[i]) != 'a') {
			turns++
		}
	}
	entropy := 0.0
	for _, count := range counts {
		if share := count / float64(len(run)); share > 0 {
			entropy -= share * math.Log2(share)
		}
	}
	return entropy >= 3 && (digits >= 3 && turns >= 3 || digits >= 8 && turns > 0 || turns*4 >= len(run))
}

func class(c byte) byte {
	switch {
	case '0' <= c && c <= '9':
		return '0'
	case 'A' <= c && c <= 'Z':
		return 'A'
	}
	return 'a'
}
