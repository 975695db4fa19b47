package secret

import (
	"net/url"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/secret/first"
)

// The URLs here hold placeholders, and passwords that nobody escaped. No URL parser takes those.

// authorityEnd holds what ends a URL's host. Browsers and Node take a backslash for a slash.
const authorityEnd = `/?#\`

// schemeEnd returns the offset after "https://" or "jdbc:mysql://" at the start of text, or 0.
func schemeEnd(text string) int {
	length := prefixLength(text, alphanumeric+"+.-:")
	if length > 1 && text[length-1] == ':' && strings.HasPrefix(text[length:], "//") {
		return length + len("//")
	}
	return 0
}

func isURL(text string) bool { return schemeEnd(text) > 0 }

// hasCommandAfterURL reports whether text has white space that is neither in a password nor in JDBC's parameters.
func hasCommandAfterURL(text string) bool {
	afterPassword := text[strings.LastIndexByte(text, '@')+1:]
	return strings.ContainsAny(strings.TrimSpace(afterPassword), spaces) && !isPairs(text)
}

// url finds a URL's password, and the tokens in its path and query. The scheme may be in a placeholder.
func (m *Masker) url(text string) []span {
	spans, hostEnd := m.authority(text)
	filled := fillPlaceholders(text, "0")
	pathEnd := hostEnd + indexOrEnd(filled[hostEnd:], "?#;")
	spans = append(spans, shift(hostEnd, m.urlPath(text[hostEnd:pathEnd]))...)
	if strings.HasPrefix(text[pathEnd:], ";") {
		return append(spans, shift(pathEnd, m.connectionString(text[pathEnd:]))...)
	}
	return append(spans, shift(pathEnd, m.urlQuery(text[pathEnd:]))...)
}

// secretURL is for a URL that is named as a credential, as a webhook's is. Only its host stays.
func (m *Masker) secretURL(text string) []span {
	spans, hostEnd := m.authority(text)
	return append(spans, between(hostEnd+1, len(text))...)
}

// authority finds the credentials before a URL's path, and returns where its host ends.
func (m *Masker) authority(text string) (spans []span, hostEnd int) {
	start := schemeEnd(text)
	filled := fillPlaceholders(text, "0")
	hostStart := start
	ends := authorityEnd
	if strings.HasPrefix(text, "jdbc:") || strings.HasPrefix(text, "sqlserver:") {
		ends += ";"
	}
	if at, certain := userInfoEnd(filled[start:]); at >= 0 && !startsParameters(filled[start:start+at], ends) {
		spans = shift(start, m.userInfo(text[start:start+at]))
		if !certain {
			seal(spans)
		}
		hostStart += at + 1
	}
	hostEnd = hostStart + indexOrEnd(filled[hostStart:], ends)
	host := text[hostStart:hostEnd]
	inHost := slices.Concat(m.knownIn(host), issuedTokens(host))
	if strings.ContainsAny(host, "=") { // as in MySQL's (host=db,password=x)
		inHost = append(inHost, m.named(host)...)
	}
	for _, s := range m.defaults(host, "", false) {
		if !isURL(host[strings.LastIndex(host[:s.start], ":-")+len(":-"):]) {
			s.cover = sealed // unless the default is a whole URL, it is part of the host
		}
		spans = append(spans, shift(hostStart, []span{s})...)
	}
	return append(spans, shift(hostStart, seal(inHost))...), hostEnd
}

// startsParameters reports whether what stands before an "@" is a host and JDBC's parameters, which the "@" is then in.
func startsParameters(beforeAt, hostEnds string) bool {
	host, parameters, found := strings.Cut(beforeAt, ";")
	return found && strings.Contains(hostEnds, ";") && isHostAndPort(host) && startsPair(parameters)
}

// userInfoEnd returns the offset of the "@" before the host in what follows a scheme, or -1. It is not certain if a
// password with punctuation in it could also be read as another host, which is then what a client dials.
func userInfoEnd(rest string) (at int, certain bool) {
	end := indexOrEnd(rest, authorityEnd)
	at = strings.LastIndexByte(rest[:end], '@')
	host := rest[at+1 : end]
	later := strings.IndexByte(rest[end:], '@')
	hasPassword := strings.Contains(rest[:end], ":")
	startsSegment := later > 0 && rest[end+later-1] == '/' && at < 0 && isHostAndPort(host)
	if later < 0 || !hasPassword || isHost(host) && strings.ToLower(host) == host || startsSegment {
		// Some clients end the password at its first "@", and take a list of hosts after it.
		_, afterFirst, _ := strings.Cut(rest[:max(at, 0)], "@")
		return at, !strings.Contains(afterFirst, ",")
	}
	certain = at < 0 && !isHostAndPort(host)
	return passwordEnd(rest, end+later), certain
}

// passwordEnd returns the last "@" from the one at offset on, short of a query that follows a host.
func passwordEnd(rest string, offset int) int {
	for {
		after := rest[offset+1:]
		next := strings.IndexByte(after, '@')
		if next < 0 {
			return offset
		}
		if end := strings.IndexAny(after[:next], "/?"); end > 0 && isHost(after[:end]) {
			return offset
		}
		offset += 1 + next
	}
}

// isHostAndPort reports whether a client could dial this: whatever follows a colon is a port, or a list of hosts.
func isHostAndPort(authority string) bool {
	host, _, _ := strings.Cut(authority, ",")
	_, port, _ := strings.Cut(host[strings.LastIndexByte(host, ']')+1:], ":")
	return only(port, digits)
}

func (m *Masker) userInfo(info string) []span {
	const syntax = authorityEnd + "@"
	colon := strings.IndexByte(fillPlaceholders(info, "0"), ':')
	if colon < 0 {
		if first.Plain().MatchString(info) && m.knownIn(info) == nil {
			return nil
		}
		return m.password(info, syntax)
	}
	user, password := info[:colon], info[colon+1:]
	spans := shift(colon+1, m.password(password, syntax))
	// A token may stand as the user, with no password or a fixed one.
	isTokenUser := isToken(user) || password == "" && !first.Plain().MatchString(user)
	if isTokenUser || !isLowerWords(user) && m.knownIn(user) != nil {
		return append(spans, m.password(user, syntax)...)
	}
	return append(spans, m.defaults(user, syntax, false)...)
}

func (m *Masker) urlPath(path string) (spans []span) {
	previous, start := "", 0
	for filled := range strings.SplitSeq(fillPlaceholders(path, "0"), "/") {
		segment := path[start : start+len(filled)]
		spans = append(spans, shift(start, m.pathSegment(previous, segment))...)
		previous = segment
		start += len(segment) + 1
	}
	return spans
}

// pathSegment takes the segment before for a name, as in /projects/ID or /key/KEY.
func (m *Masker) pathSegment(previous, segment string) []span {
	role := roleOf(previous)
	name, value, assigns := cutName(segment, "=")
	switch {
	case strings.Contains(segment, "{"):
		return append(m.defaults(segment, authorityEnd, role == credential), tokens(fillPlaceholders(segment, " "))...)
	case assigns && roleOf(name).isSecret():
		return shift(len(name)+1, whole(value))
	case first.Plain().MatchString(segment):
		return m.knownIn(segment)
	case role == identifier, isPlainPath(segment):
		return append(issuedTokens(segment), seal(m.knownIn(segment))...)
	case role == credential && only(previous, lower+"-_"):
		return whole(segment)
	case strings.Contains(segment, "@") && !isPassword(segment): // a commit or a version
		return append(tokens(segment), m.knownIn(segment)...)
	case isToken(segment), role == aboutCredential && !isLowerWords(segment) && len(segment) >= shortestKnown,
		len(segment) >= shortestGuess && uuid().MatchString(segment):
		return guess(whole(segment))
	}
	return m.knownIn(segment)
}

// urlQuery is given the query and the fragment, with the "?" or "#" that starts them.
func (m *Masker) urlQuery(query string) (spans []span) {
	filled := fillPlaceholders(query, "0")
	for start := 1; start < len(query); {
		end := start + indexOrEnd(filled[start:], "&#")
		name, _, assigns := strings.Cut(filled[start:end], "=")
		switch {
		case assigns && only(name, nameChars+"[]%") && !isToken(name):
			valueStart := start + len(name) + 1
			// What follows a password and names nothing is the rest of it.
			for roleOf(name) == credential && end < len(query) && !startsParameter(filled[end+1:]) {
				end += 1 + indexOrEnd(filled[end+1:], "&#")
			}
			spans = append(spans, shift(valueStart, m.queryValue(name, query[valueStart:end]))...)
		case query[start-1] == '#':
			spans = append(spans, shift(start-1, tokens(query[start-1:end]))...)
		default:
			spans = append(spans, shift(start, m.queryValue("", query[start:end]))...)
		}
		start = end + 1
	}
	return spans
}

func startsParameter(text string) bool {
	_, _, assigns := cutName(text, "=")
	return assigns
}

func (m *Masker) queryValue(name, value string) []span {
	decoded, err := url.PathUnescape(value)
	if err != nil {
		decoded = value
	}
	role := roleOf(name)
	switch {
	case value == "true", value == "false":
		return nil
	case role == credential, name == "k", name == "code":
		return m.password(value, "&#")
	case onlyRefers(value):
		return m.defaults(value, "&#", role == unknown)
	case isURL(value):
		return m.value("", value)
	case isURL(decoded):
		if len(m.value("", decoded)) > 0 {
			return seal(whole(value))
		}
		return nil
	case role == aboutCredential && !isSettingWord(decoded):
		return whole(value)
	case first.Plain().MatchString(decoded) || isShortName(decoded):
		return m.knownIn(value)
	case m.isSetting(role, decoded) && (role == identifier || len(m.value(name, decoded)) == 0):
		return append(issuedTokens(value), m.knownIn(value)...)
	}
	return m.password(value, "&#")
}

// isShortName reports whether text is lower-case words with a number here and there, as "eu-west-1" and "shop2" are.
func isShortName(text string) bool {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("-_,.:/", r) }) {
		word := strings.TrimRight(part, digits)
		if !only(word, lower) || len(word) > shortestGuess || len(part)-len(word) > 4 {
			return false
		}
	}
	return !isToken(text)
}
