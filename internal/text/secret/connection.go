package secret

import (
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// This file reads the ways of naming a database that are not URLs.

const hostKeys = `server|host|hostname|hostaddr|data source|address|addr|driver|dsn|provider|database|dbname|` +
	`endpoint|accountendpoint|blobendpoint|accountname|defaultendpointsprotocol|user id|uid`

var (
	hostPair = lazy.Regexp(`(?i)(?:^|[;,\s])\s*(?:` + hostKeys + `)\s*=`)
	// pairStart matches a name that people write, and seldom a part of a password.
	pairStart = lazy.Regexp(`^\s*(?:[A-Za-z][a-z]+(?:[A-Z][a-z]+)*[A-Z]*|[A-Z]{2,})(?:[ _.-][A-Za-z]+){0,3}\d?\s*=`)
	// goSource is user:password@tcp(host)/database, oracleSource user/password@host, and bareSource user:password@host.
	goSource     = lazy.Regexp(`(?s)^[\w.${}-]*:(.+)@(?:(?:tcp[46]?|unix|cloudsql[\w-]*)\([^()]*\)|)/[\w-]*(\?[^@]*)?$`)
	oracleSource = lazy.Regexp(`(?s)^(?:jdbc:oracle:\w+:[^/@:]+/(.+)@[^@?]+|` +
		`\w+/(.+)@(?://[^@?]+|[\w.-]+:\d+[/:][\w.]+))(\?[^@]*)?$`)
	bareSource = lazy.Regexp(`(?s)^[\w.-]+:(.+)@(?:[\w.-]+:\d{2,5}|localhost|[\w.-]+\.[a-z]{2,12}|\d+(?:\.\d+){3})` +
		`(?:/[\w/-]*)?(\?[^@]*)?$`)
)

// dataSource finds the password in a data source name, such as Go's for MySQL. It returns nil for any other text.
func (m *Masker) dataSource(text string) []span {
	if at := strings.LastIndexByte(text, '@'); at < indexOrEnd(text, ":/") || text[0] == '@' || isURL(text) {
		return nil
	}
	at := goSource().FindStringSubmatchIndex(text)
	if at == nil {
		at = oracleSource().FindStringSubmatchIndex(text)
	}
	if at == nil {
		at = bareSource().FindStringSubmatchIndex(text)
	}
	if at == nil {
		return nil
	}
	spans := []span{}
	// The last group is the query, and the one before it that matched is the password.
	query := at[len(at)-2]
	for group := 2; group < len(at)-2; group += 2 {
		if start, end := at[group], at[group+1]; start >= 0 {
			inside := m.password(text[start:end], "@")
			if hidesHost(text[start:end]) {
				seal(inside)
			}
			spans = append(spans, shift(start, inside)...)
		}
	}
	if query >= 0 {
		spans = append(spans, shift(query, m.urlQuery(text[query:]))...)
	}
	return spans
}

// hidesHost reports whether a client that ends a password at its first "@" would find a host there.
func hidesHost(password string) bool {
	_, rest, found := strings.Cut(password, "@")
	isAddress := strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "tcp(") || strings.HasPrefix(rest, "(DESC")
	return found && (isAddress || isHost(rest[:indexOrEnd(rest, "/?:@")]))
}

func startsPair(text string) bool {
	const longestName = 80
	return pairStart().MatchString(text[:min(len(text), longestName)])
}

// isPairs reports whether text has a further NAME=VALUE after a semicolon, a comma or an ampersand.
func isPairs(text string) bool {
	for i := range len(text) {
		if strings.IndexByte(";,&", text[i]) >= 0 && startsPair(text[i+1:]) {
			return true
		}
	}
	return false
}

// isConnectionString knows ADO's and ODBC's "Server=db;Password=x", and libpq's "host=db password=x".
func isConnectionString(text string) bool {
	if strings.Count(text, "=") < 2 || !startsPair(text) || !hostPair().MatchString(text) {
		return false
	}
	// A script may start with HOST=db, and libpq's names are in lower case.
	return separatorOf(text) == ";" || only(text[:1], lower)
}

func separatorOf(text string) string {
	for i := range len(text) {
		if text[i] == ';' && startsPair(text[i+1:]) {
			return ";"
		}
	}
	return " "
}

func (m *Masker) connectionString(text string) (spans []span) {
	separator := separatorOf(text)
	for start := 0; start < len(text); {
		equals := strings.IndexByte(text[start:], '=')
		if equals < 0 {
			return append(spans, shift(start, tokens(text[start:]))...)
		}
		name := text[start : start+equals]
		spans = append(spans, shift(start, tokens(name))...)
		start += equals + 1
		if separator == ";" || !startsPair(text[start:]) {
			start += prefixLength(text[start:], " ")
		}
		from, to, next := pairValue(text[start:], separator, roleOf(name).isSecret())
		spans = append(spans, shift(start+from, m.connectionValue(name, text[start+from:start+to]))...)
		start += next
	}
	return spans
}

func (m *Masker) connectionValue(name, value string) []span {
	role := roleOf(name)
	if role == aboutCredential && isSettingWord(value) || !role.isSecret() && !strings.Contains(value, "=") {
		return m.value(name, value)
	}
	if !role.isSecret() {
		return m.freeText(value)
	}
	spans := m.password(value, ";")
	// Drivers differ on what quotes a value, so one of them may read another host here.
	if strings.Contains(value, "=") && hostPair().MatchString(value) {
		seal(spans)
	}
	return spans
}

// pairValue returns where the value at the start of text lies within its quotes or braces, and where it ends.
// A password runs on over separators that no name follows.
func pairValue(text, separator string, isPassword bool) (from, to, next int) {
	if end := closingQuote(text, separator); end > 0 {
		return 1, end, end + 1
	}
	for i := range len(text) {
		isLast := i == len(text)-1
		if text[i] == separator[0] && (!isPassword || isLast || startsPair(text[i+1:])) {
			return 0, i, i
		}
	}
	return 0, len(text), len(text)
}

// closingQuote returns the offset of the quote or brace that ends a value, or 0 if the value is not quoted.
func closingQuote(text, separator string) int {
	kind := strings.Index(`"'{`, text[:min(1, len(text))])
	if text == "" || kind < 0 {
		return 0
	}
	closing := `"'}`[kind]
	for i := 1; i < len(text); i++ {
		isDoubled := text[i] == closing && i+1 < len(text) && text[i+1] == closing
		if isDoubled || text[i] == '\\' && separator == " " {
			i++
		} else if text[i] == closing {
			if i+1 == len(text) || strings.ContainsAny(text[i+1:i+2], separator+" ") {
				return i
			}
			return 0
		}
	}
	return 0
}
