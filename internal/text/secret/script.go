package secret

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

const (
	// splitters make several words of a variable that a script leaves unquoted.
	splitters = spaces + "*?["
	// splitPrefix marks the name of a variable whose value holds one of them.
	splitPrefix = "*"
)

// script finds the credentials in a shell's script. Each command is read as a command line is.
func (m *Masker) script(text string) (spans []span) {
	if m.depth > deepest {
		return seal(whole(text))
	}
	m.depth++
	defer func() { m.depth-- }()
	m.scriptsRead++
	script := cutScript(text)
	var evaluated []span
	for _, command := range script.commands {
		reader := m.newLineReader()
		for _, word := range command {
			isEvaluated := reader.syntax != "" || reader.afterScript
			arg := reader.next(string(word.text))
			spans = append(spans, word.locate(text, arg.spans)...)
			if m.noteVariables(text, word, arg.runs || isEvaluated) {
				evaluated = append(evaluated, word.substitutions()...)
			}
		}
		script.unsure = script.unsure || reader.readsInput
	}
	for _, other := range script.others {
		spans = append(spans, shift(other.start, m.freeText(text[other.start:other.end]))...)
	}
	if script.unsure {
		m.evaluate(text)
	}
	m.followVariables(script)
	for i, s := range spans {
		isInside := func(outer span) bool { return outer.start <= s.start && s.end <= outer.end }
		if script.unsure || len(evaluated) > mostEvaluated || slices.ContainsFunc(evaluated, isInside) {
			spans[i].sealCode(text)
		}
	}
	return spans
}

// mostEvaluated keeps the cost of a script linear.
const mostEvaluated = 16

// locate turns spans of a word into spans of its script. A substitution within one stays in sight.
func (w *shellWord) locate(script string, spans []span) (located []span) {
	for _, s := range spans {
		for start := s.start; start < s.end; {
			end := start
			for end < s.end && w.sources[end].kind != substitutionByte {
				end++
			}
			if end > start {
				piece := s
				piece.start, piece.end = w.sources[start].start, w.sources[end-1].end
				if !w.isInert(start, end) {
					piece.sealCode(script)
				}
				if piece.start < piece.end {
					located = append(located, piece)
				}
			}
			start = end + 1
		}
	}
	return located
}

// isInert reports whether the shell hands on some bytes of a word as they are, and is in the same quotes after them.
func (w *shellWord) isInert(start, end int) bool {
	quoteAt := func(i int) byte { return max(w.sources[i].quote, escaped) } // a backslash leaves none open
	_, _, assigns := cutName(string(w.text[:min(start, 256)]), "=")
	assigns = assigns && w.text[0] != '-'
	for i := start; i < end; i++ {
		isGlob := w.sources[i].quote == 0 && strings.IndexByte("*?[{}", w.text[i]) >= 0 && !assigns
		isSyntax := w.sources[i].quote == 0 && strings.IndexByte(spaces+operators+"()$", w.text[i]) >= 0
		if w.sources[i].kind != literalByte || isGlob || isSyntax {
			return false
		}
	}
	// Quotes don't keep an agent from filling in a placeholder.
	return quoteAt(start) == quoteAt(end-1) && !strings.Contains(string(w.text[start:end]), "${")
}

func (w *shellWord) substitutions() (spans []span) {
	for _, from := range slices.Compact(slices.Clone(w.sources)) {
		if from.kind == substitutionByte {
			spans = append(spans, between(from.start, from.end)...)
		}
	}
	return spans
}

// noteVariables records how a word uses variables, and reports whether what they hold is run.
func (m *Masker) noteVariables(script string, w *shellWord, runs bool) bool {
	expands := false
	for i, from := range w.sources {
		expands = expands || from.kind != literalByte
		if from.kind == variableByte && from.quote == 0 && w.text[i] == '{' {
			name := string(w.text[i+1 : min(len(w.text), i+256)])
			m.note(splitPrefix + name[:prefixLength(name, alphanumeric+"_")])
		}
	}
	if runs && expands {
		for i, from := range w.sources {
			if from.kind != literalByte && w.text[i] == '$' {
				m.evaluate(script[from.start:from.end] + " " + string(w.text[i:min(len(w.text), i+256)]))
			}
		}
	}
	return runs && expands
}

var (
	variableName  = lazy.Regexp(`[A-Za-z_]\w*`)
	positionalUse = lazy.Regexp(`\$\{?[0-9@*]|argv|ARGV|\$args`)
)

// evaluate notes that text is run as code, and with it any variable that it mentions.
func (m *Masker) evaluate(text string) {
	for _, name := range variableName().FindAllString(text, -1) {
		m.note(name)
	}
	if positionalUse().MatchString(text) {
		m.note(positional)
	}
	m.runsAll = m.runsAll || strings.Contains(text, "${!")
}

func (m *Masker) note(variable string) {
	if m.run == nil {
		m.run = map[string]bool{}
	}
	m.run[strings.ToUpper(variable)] = true // Windows ignores the case
}

// isRun reports whether a script may run a variable's value. With splitPrefix, splitting it into words counts too.
func (m *Masker) isRun(variable string) bool {
	name := strings.ToUpper(variable)
	return name != "" && (m.runsAll || m.run[name] || m.run[strings.TrimPrefix(name, splitPrefix)])
}

// followVariables notes what is assigned to a variable that is run, as in X=$KEY; $X.
func (m *Masker) followVariables(script *shellScript) {
	for range deepest {
		before := len(m.run)
		for _, command := range script.commands {
			setsVariables := isIn(" for read set printf select ", string(command[0].text))
			for _, word := range command {
				name, _, _ := strings.Cut(string(word.text), "=")
				switch {
				case setsVariables && (m.isRun(name) || name == "set" && m.isRun(positional)):
					m.runsAll = true
				case len(name) < len(word.text) && m.isRun(name):
					m.evaluate(script.text[word.start:word.end])
				}
			}
		}
		if len(m.run) == before {
			return
		}
	}
	m.runsAll = true
}
