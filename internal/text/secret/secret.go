// Package secret takes credentials out of command lines and URLs, so that what is left can be pinned, logged and shown.
//
// It goes by the name that a value is given, by where it stands, and by its shape. Placeholders such as ${TOKEN} hold
// no secret and stay as they are.
//
// Text, Args, URL and Value are for quoting, and mask generously. What is masked is not compared, so a launch is pinned
// through a Masker, which masks nothing that decides what runs.
package secret

import (
	"strings"

	"github.com/mcptack/mcptack/internal/text/secret/first"
)

// Mask stands where a secret was.
const Mask = first.Mask

// Name reports whether a variable, flag, header or parameter of this name holds a credential.
func Name(name string) bool { return first.Name(name) }

// SplitName gives the lower-case words of snake_case, kebab-case or camelCase.
func SplitName(name string) []string { return first.SplitName(name) }

// Value masks a value that is known to be a credential, unless it only refers to one.
func Value(value string) string { return first.Value(value) }

// Args returns a command's arguments with their secrets masked.
func Args(args []string) []string {
	m := newQuoter()
	m.anyProgram = true
	line, _ := m.CommandLine(append([]string{"program"}, args...), false)
	return first.Args(line[1:])
}

// URL masks a URL's password, and whatever else in it is not plainly harmless. The URL may hold placeholders.
func URL(raw string) string { return first.URL(newQuoter().URL(raw)) }

// Text masks the secrets within free text, such as a shell command or JSON.
func Text(text string) string {
	m := newQuoter()
	return first.Text(m.apply(text, m.passwords(text)))
}

// Recognised returns the harmless start of the first private key or vendor's token in text, or "".
// Unlike Text it goes by shape alone, so that it can raise an alarm.
func Recognised(text string) string {
	if strings.Contains(text, "PRIVATE KEY-----") {
		return "-----BEGIN PRIVATE KEY----- "
	}
	for _, token := range first.VendorToken().FindAllString(text, -1) {
		if strings.HasPrefix(token, "AKIA") || first.HasRandomPart(token, "-_") {
			return token[:4]
		}
	}
	return ""
}

// Issued returns the first token in text that has a known vendor's form and is no placeholder, or "".
func Issued(text string) string {
	for _, token := range first.VendorToken().FindAllString(text, -1) {
		if first.HasRandomPart(token, "-_.") && !strings.Contains(strings.ToUpper(token), "EXAMPLE") {
			return token
		}
	}
	return ""
}
