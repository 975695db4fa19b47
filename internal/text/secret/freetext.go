package secret

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// This file reads text whose syntax is not known, such as a program in JavaScript.

const privateKeyMark = "PRIVATE KEY"

var (
	privateKey = lazy.Regexp(`-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----((?:[\w+/=\s\\:,]|-[\w])+)`)
	urlInText  = lazy.Regexp("[A-Za-z][A-Za-z0-9+.-]*://(?:[^\\s/@\"']*:[^\\s\"]*@)?[^\\s\"'`]+")
	// sourceInText starts where a data source name could.
	sourceInText = lazy.Regexp("jdbc:oracle:[^\\s]+@[^\\s\"'`]+|[\\w.-]+:[^\\s\"]+@(?:tcp[46]?|unix)\\([^\\s\"'`]+")
	// valueName is what leads to a value, as in NAME=v, name: v, "name": "v" or --name v.
	valueName  = lazy.Regexp(`--?[A-Za-z][\w.-]*(?:\s+|["'],\s*)|[A-Za-z][\w.-]*\\?["']?\]?\s*[=:]\s*|\b[Bb]earer\s+`)
	namedValue = lazy.Regexp(
		`^(?:\\?"([^"]*?)\\?"|'([^']*)'|((?i:bearer |basic |token )?(?:\$\{[^{}]*\}|[^\s"';,&|)}])+))`)
)

// freeText finds all that could be a credential.
func (m *Masker) freeText(text string) []span {
	spans := m.passwords(text)
	rest := []byte(text)
	for _, at := range urlsIn(text) {
		spans = append(spans, shift(at[0], m.url(text[at[0]:at[1]]))...)
		copy(rest[at[0]:], strings.Repeat(" ", at[1]-at[0]))
	}
	text = string(rest)
	syntax := ""
	if !onlyRefers(text) {
		syntax = `/\@;&,= `
	}
	return slices.Concat(spans, m.named(text), m.defaults(text, syntax, false),
		tokens(fillPlaceholders(text, " ")), m.knownIn(text))
}

func urlsIn(text string) [][]int {
	if !strings.Contains(text, "://") {
		return nil
	}
	return urlInText().FindAllStringIndex(text, -1)
}

// passwords finds the credentials that their surroundings leave no doubt about, even in prose.
func (m *Masker) passwords(text string) (spans []span) {
	if strings.Contains(text, privateKeyMark) {
		for _, at := range privateKey().FindAllStringSubmatchIndex(text, -1) {
			spans = append(spans, between(at[2], at[3])...)
		}
	}
	if strings.Contains(text, "@") {
		for _, at := range urlsIn(text) {
			inAuthority, _ := m.authority(text[at[0]:at[1]])
			spans = append(spans, shift(at[0], inAuthority)...)
		}
		for _, at := range sourceInText().FindAllStringIndex(text, -1) {
			spans = append(spans, shift(at[0], m.dataSource(text[at[0]:at[1]]))...)
		}
	}
	return slices.Concat(spans, m.connectionStringsIn(text), base64Keys(text))
}

// connectionStringsIn takes a connection string to run to the end of its line, or to the quote that it stands in.
func (m *Masker) connectionStringsIn(text string) (spans []span) {
	if !strings.Contains(text, "=") {
		return nil
	}
	for done := 0; done < len(text); {
		at := hostPairInText().FindStringSubmatchIndex(text[done:])
		if at == nil {
			break
		}
		start, ends := done+at[2], "\n"
		if start > 0 && strings.ContainsAny(text[start-1:start], `"'`) {
			ends += text[start-1 : start]
		}
		done = start + indexOrEnd(text[start:], ends)
		if isConnectionString(text[start:done]) {
			found := slices.DeleteFunc(m.connectionString(text[start:done]), func(s span) bool { return s.guessed })
			spans = append(spans, shift(start, found)...)
		}
	}
	return spans
}

var hostPairInText = lazy.Regexp(`(?i)\b((?:` + hostKeys + `|password|pwd)=)`)

// base64Keys finds the keys that have a slash in them, and so look like paths at first sight.
func base64Keys(text string) (spans []span) {
	const shortest = 40
	for start := 0; start < len(text); {
		end := start + prefixLength(text[start:min(len(text), start+4096)], alphanumeric+"+/")
		inURL := start > 0 && strings.ContainsAny(text[start-1:start], ".-_")
		if run := text[start:end]; len(run) >= shortest && !inURL && strings.Contains(run, "/") && isBase64Key(run) {
			spans = append(spans, between(start, end+prefixLength(text[end:], "="))...)
		}
		start = max(end, start+1)
	}
	return guess(spans)
}

// named finds each value whose name says that it is a secret.
func (m *Masker) named(text string) (spans []span) {
	if !strings.ContainsAny(text, "=: ,") {
		return nil
	}
	done := 0
	for _, at := range valueName().FindAllStringIndex(text, -1) {
		before, name, rest := text[:at[0]], text[at[0]:at[1]], text[at[1]:]
		// An image's tag (org/auth:1.2) and a default (${KEY:-x}) only look like a name and a value.
		tagged := strings.HasSuffix(name, ":") && (strings.HasSuffix(before, "/") || strings.HasSuffix(before, "${"))
		if at[0] < done || tagged || !roleOf(name).isSecret() || strings.HasPrefix(rest, "--") {
			continue
		}
		value := namedValue().FindStringSubmatchIndex(rest)
		for group := 2; group < len(value); group += 2 {
			if start, end := value[group], value[group+1]; start >= 0 {
				spans = append(spans, shift(at[1]+start, m.value(name, rest[start:end]))...)
				done = at[1] + end
			}
		}
	}
	return spans
}

// foreignCode is for a script in a language that is not read here. A credential in it is masked if no language would
// make anything of it: it is a plain token, or stands in quotes that it cannot leave.
func (m *Masker) foreignCode(script string) []span {
	m.evaluate(script)
	spans := m.freeText(script)
	for i, s := range spans {
		hidden := script[s.start:s.end]
		isQuoted := s.start > 0 && s.end < len(script) && script[s.start-1] == script[s.end] &&
			strings.ContainsAny(script[s.end:s.end+1], `"'`)
		if !only(hidden, tokenChars+"%") && (!isQuoted || !only(hidden, tokenChars+"!#%^&*?;|<>")) {
			spans[i].sealCode(script)
		}
		if s.guessed && loadsModule().MatchString(script[max(0, s.start-len("import_module('")):s.start]) {
			seal(spans[i : i+1])
		}
	}
	return spans
}

var loadsModule = lazy.Regexp(`(?i)(?:require|import|from|spawn|exec|system|run|host)\w*\W{1,3}$`)
