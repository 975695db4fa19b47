package secret

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
	"github.com/mcptack/mcptack/internal/text/secret/first"
)

const (
	digits       = "0123456789"
	lower        = "abcdefghijklmnopqrstuvwxyz"
	upper        = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphanumeric = lower + upper + digits
	nameChars    = alphanumeric + "_-."
	base64Chars  = alphanumeric + "+/="
	spaces       = " \t\r\n"
	// tokenChars mean nothing to a shell, within a word.
	tokenChars = nameChars + "+/=~@:,"
)

// shortestGuess is the length below which a value is not taken for a token by its shape.
const shortestGuess = 16

var (
	hostName = lazy.Regexp(
		`^(?:localhost|(?:[\w-]+\.)+[a-z]{2,12}|\d{1,3}(?:\.\d{1,3}){3}|\[[0-9A-Fa-f:]+\])(?::\d{1,5})?$`)
	packageSpec = lazy.Regexp(`^(?:@[a-z0-9][\w.-]*/[a-z0-9][\w.-]*(?:@[\w.^~-]+)?|` +
		`[a-z][a-z0-9/._-]*(?:@latest|:latest|(?:@|==)\d+\.\d+[\w.-]*))$`)
	// pathStart matches the start of a path that no generated credential has.
	pathStart = lazy.Regexp(`^(?:(?:~|\.\.?|[A-Za-z]:|\$\{[^{}]*\}|%\w+%)[/\\]|/(?:Users|Applications|` +
		`Library|Volumes|home|usr|etc|var|opt|tmp|srv|mnt|run|bin|dev|nix|app|data|` +
		`root|private|work|workspaces?|projects|secrets)\b)`)
	tokenRun = lazy.Regexp(`(?:sha(?:256|512)[:-]|#|@)?[A-Za-z0-9_+/=.~-]{16,}`)
	uuid     = lazy.Regexp(`(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// only reports whether every character of text is one of chars.
func only(text, chars string) bool { return strings.TrimLeft(text, chars) == "" }

// prefixLength counts the characters at the start of text that are among chars.
func prefixLength(text, chars string) int { return len(text) - len(strings.TrimLeft(text, chars)) }

// indexOrEnd is strings.IndexAny, but gives the end of a text that has none of chars.
func indexOrEnd(text, chars string) int {
	if i := strings.IndexAny(text, chars); i >= 0 {
		return i
	}
	return len(text)
}

func countAny(text, chars string) (count int) {
	for i := range len(text) {
		if strings.IndexByte(chars, text[i]) >= 0 {
			count++
		}
	}
	return count
}

// isLowerWords reports whether text is lower-case words, as the names of programs are.
func isLowerWords(text string) bool { return only(text, lower+"-_") && !isGenerated(text) }

func isHost(text string) bool { return hostName().MatchString(text) }

// isPlainPath reports whether text is a file's path, even where a credential is expected.
func isPlainPath(text string) bool {
	const extensions = " js mjs cjs ts mts py sh rb pl php ps1 bat cmd exe dll so jar json yaml yml toml ini conf " +
		"txt pem key crt pub p8 p12 pfx env db sqlite "
	if !only(withoutPlaceholders(text), nameChars+`/\:~@%() `) {
		return false
	}
	dot := strings.LastIndexByte(text, '.')
	if dot >= 0 && isIn(extensions, text[dot+1:]) {
		return true
	}
	return strings.ContainsAny(text, `/\`) && pathStart().MatchString(text)
}

// isPathLike reports whether text, which nothing names a credential, reads as a path, a package or an image.
func isPathLike(text string) bool {
	if isPlainPath(text) {
		return true
	}
	return strings.ContainsAny(text, `/\`) && only(text, nameChars+`/\:~@*`) && !isBase64Key(text)
}

// isBase64Key knows a key such as AWS's, whose slashes cut it into parts that are too short to judge.
func isBase64Key(text string) bool {
	const shortest = 22
	return len(text) >= shortest && only(text, base64Chars) && isMixedCase(text) && !isPlainPath(text)
}

// isMixedCase reports whether text has more capitals or turns than words have, and too few separators to be words.
func isMixedCase(text string) bool {
	capitals, small := countAny(text, upper), countAny(text, lower)
	if capitals < 2 || small < 2 || countAny(text, "-_/.")*5 > len(text) {
		return false
	}
	turns := 0
	for i := 1; i < len(text); i++ {
		was, is := text[i-1:i], text[i:i+1]
		if only(was, lower) && only(is, upper) || only(was, digits) != only(is, digits) {
			turns++
		}
	}
	return turns >= 2 && capitals*3 >= capitals+small || turns*4 >= len(text)
}

// isGenerated reports whether a word, or a part of it, reads as generated rather than written.
func isGenerated(word string) bool {
	const shortest = 20
	if len(word) < shortestGuess {
		return false
	}
	if first.HasRandomPart(word, "-_.~/") || len(word) >= shortest && isMixedCase(word) {
		return true
	}
	parts := strings.FieldsFunc(word, func(r rune) bool { return !strings.ContainsRune(alphanumeric, r) })
	return slices.ContainsFunc(parts, func(part string) bool {
		fewVowels := countAny(part, "aeiouAEIOU")*10 < len(part)*3
		return len(part) >= shortest && (fewVowels || only(part, digits+"abcdef"))
	})
}

// isToken reports whether a word is a credential by its shape alone.
func isToken(word string) bool {
	return len(word) >= shortestGuess && (isGenerated(word) || first.VendorToken().MatchString(word))
}

// isJumble reports whether a word mixes capitals, small letters and digits as a short generated password does.
func isJumble(word string) bool {
	return len(word) >= shortestKnown && only(word, alphanumeric) && countAny(word, digits) > 0 && isMixedCase(word)
}

// isPassword reports whether a word is a jumble of letters, digits and punctuation, as a password manager makes.
func isPassword(word string) bool {
	const shortest = 10
	hasPunctuation := !only(word, nameChars+"/:,=")
	return len(word) >= shortest && hasPunctuation && !strings.ContainsAny(word, spaces) &&
		!strings.Contains(word, "${") && isMixedCase(word)
}

// tokens finds what looks like a credential in text, whatever it is called. Paths and hosts have generated names too.
func tokens(text string) (spans []span) {
	if len(text) < shortestGuess {
		return nil
	}
	for _, at := range tokenRun().FindAllStringIndex(text, -1) {
		run := text[at[0]:at[1]]
		// A digest or commit says which code runs.
		isDigest := strings.Contains(run, ":") || strings.HasPrefix(run, "sha512-") || run[0] == '#' || run[0] == '@'
		if isDigest && Issued(run) == "" {
			continue
		}
		name, value, _ := strings.Cut(run, "=")
		if strings.Trim(value, "=") != "" && !isToken(name) {
			run = value
		}
		start := at[1] - len(run)
		if isPathLike(run) || isHost(run) || start > 0 && text[start-1] == '\\' {
			spans = append(spans, shift(start, issuedTokens(run))...)
		} else if isToken(run) || isBase64Key(run) {
			spans = append(spans, between(start, at[1])...)
		}
	}
	return guess(spans)
}

// issuedTokens seals a vendor's token within a path, a host or a program's name.
func issuedTokens(text string) (spans []span) {
	if len(text) < shortestGuess || Issued(text) == "" {
		return nil
	}
	for _, at := range first.VendorToken().FindAllStringIndex(text, -1) {
		spans = append(spans, between(at[0], at[1])...)
	}
	return seal(spans)
}
