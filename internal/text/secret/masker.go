package secret

import (
	"slices"
	"strings"
)

// deepest bounds how far scripts, URLs and JSON are followed into one another. What lies deeper is sealed.
const deepest = 12

// A Masker masks the parts of one launch, so that it can be pinned.
//
// What is masked can change unnoticed, so a mask covers only text that can be nothing but a credential. Text that may
// be a credential and may also decide what runs is sealed: a hash stands in its place.
type Masker struct {
	// known are the credentials in the launch's variables and headers, which may stand elsewhere in it too.
	known []string
	// quoting is set for text that is not pinned. It needs no seals, and may have been masked before.
	quoting bool
	// anyProgram is set for arguments whose program is not known, and may be mysql.
	anyProgram bool

	// run holds the variables that the scripts read so far may run, and runsAll is set if that could be any.
	run     map[string]bool
	runsAll bool

	depth       int
	scriptsRead int
}

// NewMasker returns a Masker for a launch that has these variables and headers.
func NewMasker(tables ...map[string]string) *Masker {
	m := &Masker{}
	for _, table := range tables {
		for name, value := range table {
			value = strings.TrimSpace(value[schemeLength(value):])
			if len(value) >= shortestKnown && roleOf(name).isSecret() && !onlyRefers(value) && !isPlainPath(value) {
				m.known = append(m.known, value)
			}
		}
	}
	return m
}

func newQuoter() *Masker { return &Masker{quoting: true} }

// CommandLine masks a program and its arguments, and reports which of them are read as scripts.
// ThroughCmd says that cmd.exe reads them all first.
func (m *Masker) CommandLine(words []string, throughCmd bool) (masked []string, isScript []bool) {
	reader := m.newLineReader()
	if throughCmd {
		reader.syntax = cmdSyntax
	}
	arguments := make([]argument, len(words))
	for i, word := range words {
		arguments[i] = reader.next(word)
	}
	// Only now is it known which variables are run.
	for i, word := range words {
		masked = append(masked, m.apply(word, append(arguments[i].spans, m.spanningWords(word, arguments[i])...)))
		isScript = append(isScript, arguments[i].isScript)
	}
	return masked, isScript
}

// spanningWords seals a known credential that a script cuts into several words, or that is no part of one.
func (m *Masker) spanningWords(word string, arg argument) []span {
	spans := slices.DeleteFunc(m.knownIn(word), func(known span) bool {
		covers := func(s span) bool { return s.start <= known.start && known.end <= s.end }
		return isLowerWords(word[known.start:known.end]) || slices.ContainsFunc(arg.spans, covers)
	})
	for i := range spans {
		spans[i].sealCode(word)
	}
	return spans
}

// Script masks a shell's script.
func (m *Masker) Script(text string) string {
	spans := m.script(text)
	return m.apply(text, append(spans, m.spanningWords(text, argument{spans: spans})...))
}

// URL masks the URL of a server.
func (m *Masker) URL(text string) string { return m.apply(text, m.url(text)) }

// Path masks the name of a file or folder, in which only a known credential is one.
func (m *Masker) Path(text string) string { return m.apply(text, m.spanningWords(text, argument{})) }

// Loads masks the value of a variable that decides which code is loaded, such as NODE_OPTIONS or PIP_INDEX_URL.
func (m *Masker) Loads(text string) string {
	if isURL(text) && !hasCommandAfterURL(text) {
		return m.URL(text)
	}
	spans := m.script(text)
	for i, s := range spans {
		if s.guessed {
			seal(spans[i : i+1])
		}
	}
	return m.apply(text, append(spans, m.spanningWords(text, argument{spans: spans})...))
}

// Setting returns what is pinned of a variable's or a header's value: the value if it is plainly a setting, and
// otherwise a mask. It reports false for a credential under a credential's name, of which there is nothing to pin.
//
// Call it after CommandLine, which finds out whether a script runs the variable.
func (m *Masker) Setting(name, value string) (pinned string, ok bool) {
	variable := name
	if strings.ContainsAny(value, splitters) {
		variable = splitPrefix + name
	}
	spans := assignedTo(variable, m.storedValue(name, value))
	pinned = m.apply(value, spans)
	isUsed := m.isRun(splitPrefix + name)
	if !roleOf(name).isSecret() || m.isRun(variable) {
		return pinned, true
	}
	bare := strings.TrimSpace(value[schemeLength(value):])
	isWhole := len(spans) == 1 && value[spans[0].start:spans[0].end] == bare
	if isWhole || bare == "" || holdsOwnCredential(name, bare) {
		return Mask, isUsed
	}
	return pinned, true
}

// holdsOwnCredential reports whether a placeholder names the variable that it is given to, or asks the person.
// Writing the credential itself there instead is no change.
func holdsOwnCredential(name, value string) bool {
	inner, _, _ := strings.Cut(strings.Trim(value, "${}% "), ":-")
	isOwn := strings.TrimPrefix(inner, "env:") == name || strings.HasPrefix(inner, "input:")
	return isOwn && onlyRefers(value) && len(placeholders(value)) == 1
}

// HidesCommand reports whether the first recipe's mask in a script covers a command, or a part of one.
// It is given the script as written, and as each recipe masked it.
func HidesCommand(written, byFirst, byMasker string) bool {
	count := func(text string) int { return countAny(text, operators+" \t") }
	inSight := count(sealMark().ReplaceAllString(byMasker, "")) + strings.Count(byMasker, commandSeal)
	return count(written) > count(byFirst) && inSight > count(byFirst)
}

// HidesHost is HidesCommand for a URL, whose host some clients end at a backslash.
func HidesHost(byFirst, byMasker string) bool {
	count := func(text string) int { return strings.Count(text[:strings.LastIndexByte(text, '@')+1], `\`) }
	return strings.Contains(byMasker, "://") && count(byMasker) > count(byFirst)
}

// IsMasked reports whether a Masker left a mask or a seal in text.
func IsMasked(text string) bool { return strings.Contains(text, "[secret") }

// WithStandIns puts a password that only its name gives away in the place of each mask.
func WithStandIns(text string) string { return strings.ReplaceAll(text, Mask, "Pw1x") }
