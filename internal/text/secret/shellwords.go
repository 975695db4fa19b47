package secret

import "strings"

// This file cuts a script into commands and words as sh does. It knows only the common syntax, and says so if it
// meets any other. The full parser is too heavy for the guard and the hook.

// A shellWord is a word without its quotes. Variables are written as ${NAME}, and substitutions as ${}.
type shellWord struct {
	text       []byte
	sources    []source // one for each byte of text
	start, end int      // in the script
}

// A source is where a byte of a word comes from.
type source struct {
	start, end int
	quote      byte // the quote that it stands in, or else escaped or 0
	kind       sourceKind
}

// escaped is the quote of a byte that has only a backslash before it.
const escaped = 1

type sourceKind uint8

const (
	literalByte sourceKind = iota
	variableByte
	substitutionByte
)

// shellScript is what a script was cut into.
type shellScript struct {
	text     string
	commands [][]*shellWord
	// others are the comments and here-documents.
	others []span
	// unsure is set if a shell might cut it in another way.
	unsure bool

	at int // the next byte to read
}

func cutScript(text string) *shellScript {
	s := &shellScript{text: text}
	// An agent fills in placeholders first, which can add or take away a quote.
	for _, at := range placeholders(text) {
		s.unsure = s.unsure || strings.ContainsAny(text[at[0]:at[1]], "\"'`\\")
	}
	s.list(0, 0)
	return s
}

// list reads commands up to the closing byte, which is 0 for the whole script.
func (s *shellScript) list(closing byte, depth int) {
	var command []*shellWord
	endCommand := func() {
		if len(command) > 0 {
			s.commands = append(s.commands, command)
		}
		command = nil
	}
	defer endCommand()
	for s.at < len(s.text) {
		rest := s.text[s.at:]
		redirection := rest[prefixLength(rest[:min(2, len(rest))], digits):]
		switch c := rest[0]; {
		case c == closing && closing != 0:
			s.at++
			return
		case c == ' ', c == '\t', strings.HasPrefix(rest, "\\\n"):
			s.at += 1 + strings.Count(rest[:1], `\`)
		case c == '#':
			s.skip(indexOrEnd(rest, "\n"))
		case strings.HasPrefix(rest, "<<"), depth > deepest:
			s.unsure = true
			s.skip(len(rest))
		case strings.IndexAny(redirection[:min(1, len(redirection))], "<>") == 0:
			s.at += len(rest) - len(redirection) + prefixLength(redirection, "<>&| ")
			// A file's name is judged as a program's is.
			s.commands = append(s.commands, []*shellWord{s.word(closing, depth)})
		case strings.IndexByte(";&|\n()", c) >= 0:
			s.at++
			endCommand()
			if c == '(' {
				s.list(')', depth+1)
			}
			s.unsure = s.unsure || c == ')'
		default:
			command = append(command, s.word(closing, depth))
		}
	}
	s.unsure = s.unsure || closing != 0
}

func (s *shellScript) skip(length int) {
	s.others = append(s.others, between(s.at, s.at+length)...)
	s.at += length
}

func (s *shellScript) word(closing byte, depth int) *shellWord {
	w := &shellWord{start: s.at}
	var quote byte
	for s.at < len(s.text) {
		rest := s.text[s.at:]
		c := rest[0]
		if quote == 0 && (strings.IndexByte(" \t\n;&|<>()", c) >= 0 || c == closing && closing != 0) {
			break
		}
		switch {
		case c == quote && quote != 0:
			quote = 0
			s.at++
		case quote == '\'':
			s.take(w, 1, quote, literalByte)
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
			s.at++
		case strings.HasPrefix(rest, "\\\n"):
			s.at += 2
		case c == '\\' && len(rest) > 1 && (quote == 0 || strings.IndexByte("\"\\$`", rest[1]) >= 0):
			w.add(rest[1:2], source{s.at, s.at + 2, max(quote, escaped), literalByte})
			s.at += 2
		case c == '`', strings.HasPrefix(rest, "$("):
			s.substitution(w, quote, depth)
		case c == '$':
			s.variable(w, quote)
		default:
			s.take(w, 1, quote, literalByte)
		}
	}
	s.unsure = s.unsure || quote != 0
	w.end = s.at
	return w
}

func (w *shellWord) add(text string, from source) {
	for i := range len(text) {
		w.text = append(w.text, text[i])
		w.sources = append(w.sources, from)
	}
}

// take adds the next bytes of the script to a word as they are.
func (s *shellScript) take(w *shellWord, length int, quote byte, kind sourceKind) {
	for range length {
		w.add(s.text[s.at:s.at+1], source{s.at, s.at + 1, quote, kind})
		s.at++
	}
}

func (s *shellScript) substitution(w *shellWord, quote byte, depth int) {
	start, closing := s.at, byte('`')
	if s.text[s.at] == '$' {
		closing = ')'
		s.at++
	}
	s.at++
	s.list(closing, depth+1)
	// Backquotes end at the next one, whatever quotes it stands in.
	inside := s.text[start+1 : max(start+1, s.at-1)]
	s.unsure = s.unsure || closing == '`' && strings.ContainsAny(inside, "`\\")
	w.add("${}", source{start, s.at, quote, substitutionByte})
}

func (s *shellScript) variable(w *shellWord, quote byte) {
	rest := s.text[s.at+1:]
	if strings.HasPrefix(rest, "{") {
		s.bracedVariable(w, quote)
		return
	}
	length := prefixLength(rest, alphanumeric+"_")
	if rest != "" && strings.IndexByte(digits+"@*#?$!-", rest[0]) >= 0 {
		length = 1
	}
	if length == 0 {
		s.unsure = s.unsure || quote == 0 && strings.IndexAny(rest, `'"`) == 0 || strings.HasPrefix(rest, "[")
		s.take(w, 1, quote, literalByte)
		return
	}
	w.add("${"+rest[:length]+"}", source{s.at, s.at + 1 + length, quote, variableByte})
	s.at += 1 + length
}

// bracedVariable reads ${NAME} or ${NAME:-default}. An agent may put the default into the script, to be read as code.
func (s *shellScript) bracedVariable(w *shellWord, quote byte) {
	rest := s.text[s.at:]
	end := len("${") + indexOrEnd(rest[len("${"):], "{}")
	if end == len(rest) || rest[end] == '{' {
		s.unsure = true
		s.take(w, len("${"), quote, variableByte)
		return
	}
	name, fallback, _ := strings.Cut(rest[:end], ":-")
	syntax := "$`"
	if quote == 0 {
		syntax += spaces + ";&|<>()"
	}
	s.unsure = s.unsure || strings.ContainsAny(rest[len("${"):end], syntax)
	s.take(w, end-len(fallback), quote, variableByte)
	// A default that reads as a command is left to be read as one, so that a person can see it.
	readsAsCommand := strings.Contains(fallback, " ") || only(fallback, lower+"/.-_"+operators+"$()")
	if name != "" && strings.ContainsAny(fallback, syntax) && readsAsCommand {
		s.take(w, prefixLength(fallback, tokenChars), quote, literalByte)
		w.add("}", source{s.at, s.at, quote, variableByte})
		return
	}
	s.take(w, len(fallback), quote, literalByte)
	s.take(w, 1, quote, variableByte)
}
