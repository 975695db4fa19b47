package secret

import (
	"slices"
	"strings"
)

// The methods in this file find the credentials in a value that a program is given as data: no shell reads it.

// value goes by the value's name, which may be "".
func (m *Masker) value(name, text string) []span {
	if m.depth > deepest {
		return seal(whole(text))
	}
	m.depth++
	defer func() { m.depth-- }()
	switch roleOf(name) {
	case credential:
		return m.credential(text)
	case aboutCredential:
		return m.credentialOrSetting(text)
	case commandLine:
		if !only(text, nameChars+"+=") && !isJSON(text) {
			return m.script(text)
		}
	case codeSource:
		return m.code(text)
	case location:
		if only(text, lower+digits+"-.:") {
			return m.code(text)
		}
	case identifier:
		if only(text, nameChars+",:") {
			return append(issuedTokens(text), m.knownIn(text)...)
		}
	case unknown, setting:
	}
	return m.data(text)
}

// credential masks a value that is named as one, unless it plainly names something that could be run or dialled.
func (m *Masker) credential(text string) []span {
	start := prefixLength(text, spaces)
	start += schemeLength(text[start:])
	value := strings.TrimRight(text[start:], spaces)
	switch {
	case value == "true", value == "false":
		return nil
	case onlyRefers(value):
		return shift(start, m.defaults(value, "", true))
	case isURL(value):
		return shift(start, m.secretURL(value))
	case isPlainPath(value), strings.ContainsAny(value, "@:=") && packageSpec().MatchString(value):
		return shift(start, m.code(value))
	case familyOf(value) != nil, strings.HasPrefix(value, "/") && only(value, lower+digits+"/-_."):
		return seal(between(start, start+len(value)))
	}
	return between(start, start+len(value))
}

// schemeLength returns the length of "Bearer " or the like at the start of text.
func schemeLength(text string) int {
	scheme, rest, found := strings.Cut(text, " ")
	if !found || !isIn(" bearer basic token ", strings.ToLower(scheme)) {
		return 0
	}
	return len(scheme) + 1 + prefixLength(rest, " ")
}

// credentialOrSetting seals a word, since a flag such as --auth may take no value, and the word be a program.
func (m *Masker) credentialOrSetting(text string) []span {
	switch {
	case isSettingWord(text):
		return nil
	case isURL(text):
		return m.url(text)
	case isLowerWords(text), isHost(text):
		return seal(whole(text))
	}
	return m.credential(text)
}

// password masks a value that stands where only a password can, as in a URL. See defaults for syntax.
func (m *Masker) password(text, syntax string) []span {
	if onlyRefers(text) {
		return m.defaults(text, syntax, true)
	}
	for _, at := range placeholders(text) {
		if _, fallback, _ := strings.Cut(text[at[0]:at[1]], ":-"); strings.ContainsAny(fallback, syntax) {
			return seal(whole(text))
		}
	}
	return whole(text)
}

// code is for a program, package, image or path. Nothing in it is masked but the credentials of a URL.
func (m *Masker) code(text string) []span {
	spans := m.data(text)
	if strings.Contains(text, "://") {
		for i := range spans {
			if spans[i].guessed {
				seal(spans[i : i+1])
			}
		}
		return spans
	}
	isName := func(s span) bool {
		part := text[s.start:s.end]
		return s.guessed && only(part, lower+digits+"-_.") && Issued(part) == "" && !slices.Contains(m.known, part)
	}
	return seal(slices.DeleteFunc(spans, isName))
}

// data is for a value whose name says nothing, and goes by its form.
func (m *Masker) data(text string) []span {
	name, value, assigns := cutName(text, "=")
	header, content, isHeader := cutName(text, ":")
	switch {
	case isSettingWord(text), isLowerWords(text):
		return m.knownIn(text)
	case strings.Contains(text, privateKeyMark) && !isJSON(text):
		return m.freeText(text)
	case isURL(text) && !hasCommandAfterURL(text):
		return m.url(text)
	case isJSON(text):
		return m.json(text)
	case isConnectionString(text):
		return append(m.connectionString(text), m.knownIn(text)...)
	case schemeLength(text) > 0 && !strings.ContainsAny(text[schemeLength(text):], spaces):
		return m.credential(text)
	case isHeader && roleOf(header).isSecret() && strings.HasPrefix(content, " "):
		return m.header(text)
	}
	if spans := m.dataSource(text); spans != nil {
		return spans
	}
	switch {
	case isPlainPath(text) && !strings.Contains(text, " -"):
		return slices.Concat(seal(m.knownIn(text)), issuedTokens(text), m.defaults(text, `/\.`, false))
	case strings.ContainsAny(strings.TrimSpace(text), spaces):
		return m.script(text)
	case slices.Contains(m.known, text):
		return m.knownIn(text)
	case isBase64Key(text), m.quoting && isPartlyMaskedKey(text):
		return guess(whole(text))
	case assigns && !isToken(name) && !isPairs(text) && (roleOf(name) != unknown || !isPassword(text)):
		return assignedTo(name, shift(len(name)+1, m.value(name, value)))
	case !isPathLike(text) && !isPairs(text) && isPassword(text):
		return guess(whole(text))
	}
	return m.freeText(text)
}

// isPartlyMaskedKey knows what the first recipe leaves of a key that has slashes in it.
func isPartlyMaskedKey(text string) bool {
	rest := strings.ReplaceAll(text, Mask, "")
	return rest != text && only(rest, base64Chars) && strings.Contains(rest, "/") &&
		!strings.Contains(strings.TrimRight(rest, "="), "=")
}

// cutName splits NAME=VALUE or NAME:VALUE.
func cutName(text, separator string) (name, value string, found bool) {
	length := prefixLength(text, nameChars)
	if length == 0 || !strings.HasPrefix(text[length:], separator) {
		return "", "", false
	}
	return text[:length], text[length+1:], true
}

func assignedTo(variable string, spans []span) []span {
	for i := range spans {
		spans[i].variable = variable
	}
	return spans
}

// header is for "Name: value". A value that is not plainly a setting is masked, whatever the name.
func (m *Masker) header(text string) []span {
	name, value, found := strings.Cut(text, ":")
	if !found || !only(name, nameChars+" ") {
		return m.freeText(text)
	}
	start := len(name) + 1 + prefixLength(value, " \t")
	spans := m.storedValue(name, text[start:])
	if strings.ContainsAny(strings.TrimSpace(value), "\r\n") {
		seal(spans) // it holds a second header
	}
	return shift(start, spans)
}

// storedValue is for the value of a variable or a header, where secrets belong. So it is masked whole unless it is
// plainly a setting.
func (m *Masker) storedValue(name, text string) []span {
	role := roleOf(name)
	switch {
	case role == credential:
		return m.credential(text)
	case role == aboutCredential && isLowerWords(text) && !isSettingWord(text):
		return whole(text)
	case role == aboutCredential:
		return m.credentialOrSetting(text)
	case role == commandLine, m.isSetting(role, text):
		return m.value(name, text)
	case isURL(text), isConnectionString(text), m.dataSource(text) != nil:
		return m.data(text)
	case isHost(text) && only(text, lower+digits+"-."):
		return seal(whole(text)) // a host under a private domain, or a passphrase with dots
	}
	return m.credential(text)
}

// isSetting reports whether a value is plainly no credential, given the role of its name.
func (m *Masker) isSetting(role role, text string) bool {
	literal := withoutPlaceholders(text)
	switch {
	case isSettingWord(literal), isPlainPath(text), len(text) < shortestKnown && only(text, lower):
		return true
	case role == identifier, role == location, role == codeSource:
		return only(literal, nameChars+",:/@*[] ")
	case role == setting:
		return only(literal, nameChars+`,:/\@*~+; `) && !isToken(literal) && !isBase64Key(literal) &&
			!uuid().MatchString(literal) && !isJumble(literal)
	}
	isList := strings.Contains(text, ",") && only(text, lower+"-_,* ")
	isPath := strings.HasPrefix(text, "/") && only(text, lower+digits+"/-_.")
	isServer := isHost(text) && only(text, lower+digits+"-.:[]") && hasPortOrKnownDomain(text)
	return (isList || isPath || isServer) && !isToken(text)
}

// hasPortOrKnownDomain tells a host from a passphrase that has dots between its words.
func hasPortOrKnownDomain(host string) bool {
	const domains = " com org net io dev ai app co cloud internal local invalid example test "
	last := host[strings.LastIndexByte(host, '.')+1:]
	return strings.Contains(host, ":") || only(last, digits) || isIn(domains, last) || len(last) == len("de")
}

// knownIn finds the launch's own credentials in text. One that is a word or a path, as "postgres" is, may well mean
// something else there, and counts only if it is the whole text.
func (m *Masker) knownIn(text string) (spans []span) {
	for _, value := range m.known {
		isName := isLowerWords(value) || isHost(value) || strings.HasPrefix(value, "-")
		for done := 0; !isName || text == value; {
			i := strings.Index(text[done:], value)
			if i < 0 {
				break
			}
			found := between(done+i, done+i+len(value))
			if isHost(value) || strings.HasPrefix(value, "-") || isPathLike(text) && text != value {
				seal(found)
			}
			spans = append(spans, found...)
			done += i + len(value)
		}
	}
	return guess(spans)
}
