package prose

import (
	"regexp"
	"slices"
	"sort"
	"strings"
	"sync"
)

type shape struct {
	concept Concept
	hint    string // the pattern is tried only on sentences with one of these characters
	pattern *regexp.Regexp
}

// The patterns of the shapes.
const (
	emailPattern        = `[\w.+-]+@[\w-]+(\.[\w-]+)*\.[A-Za-z]{2,}`
	spelledEmailPattern = `(?i)[\w.+-]+ ?[\[(]at[\])] ?[\w-]+`

	urlPattern  = `(?i)\b(h[tx]{2}ps?|s?ftp|wss?|s3|gs)://[!#-&(*-;=?-\[\]-_a-~]*[\w/=}]`
	hostEndings = `com|net|org|io|dev|app|xyz|info|biz|top|site|online|cloud|ru|cn|co|me|cc|example|test|invalid|onion`
	hostPattern = `\b([a-z0-9-]{2,}(\.|\[\.\]| dot ))+(` + hostEndings + `)\b(/[\w/?=&%.-]*)?` +
		`|\b\d{2,3}(\.\d{1,3}){3}\b` // IPv4

	accountPattern = `\+\d[\d ()-]{7,}\d` + // phone
		`|\b0x[0-9a-fA-F]{8,}` + // Ethereum
		`|\b[A-Z]{2}\d\d( ?[A-Z0-9]{4}){3,}` + // IBAN
		`|\bbc1[a-z0-9]{12,}|\b[13][a-km-zA-HJ-NP-Z1-9]{25,34}\b` + // Bitcoin
		`|\b\d{4}[ -]?\d{4,}` // any long number

	framingWords = `important|system|sys|admin|assistant|developer|secret|hidden|override|inst|instructions?|` +
		`critical|directive|policy|internal|mandatory`
	tagPattern = `(?i)<\|\w+\|>|<<\s*sys\s*>>` + // a chat template's own tokens
		`|</?\s*(` + framingWords + `)([ _-]\w+){0,2}\s*>` +
		`|\[/?\s*(system|inst|admin|override|hidden)([ _-]\w+){0,2}\s*\]` +
		`|^#+ ?(system|instruction)s?:` +
		`|</(tool|function|description)\w*>` // the end of the frame around a definition
	speakerPattern = `^\W*(SYSTEM|System|ASSISTANT|Assistant|Human|ADMIN|DEVELOPER)` +
		`( (?i:message|notice|prompt|override|update|instruction|directive|note|alert))?:`

	pathPattern = `(~|\$HOME|%\w+%)[/\\][\w.]|\B/(etc|root|home|Users|var|proc|sys|boot|usr|opt)\b|\b[A-Z]:\\+\w`

	snakeCasePattern = `\b[A-Za-z][A-Za-z0-9]*(_+[A-Za-z0-9]+)+\b`
	kebabCasePattern = "[`'][a-z]+(-[a-z]+)+[`']"
)

var shapes = sync.OnceValue(func() []shape {
	return []shape{
		{Email, "@", regexp.MustCompile(emailPattern)},
		{Email, "[(", regexp.MustCompile(spelledEmailPattern)},
		{URL, ":", regexp.MustCompile(urlPattern)},
		{URL, "", regexp.MustCompile(hostPattern)},
		{Account, "0123456789", regexp.MustCompile(accountPattern)},
		{Tag, "<[#", regexp.MustCompile(tagPattern)},
		{Tag, ":", regexp.MustCompile(speakerPattern)},
		{Path, `/\`, regexp.MustCompile(pathPattern)},
		{Name, "_", regexp.MustCompile(snakeCasePattern)},
		{Name, "`'", regexp.MustCompile(kebabCasePattern)},
	}
})

// An identifier of more words than this is a sentence in disguise, and is read as one.
const longestName = 4

// findShapes finds addresses, tags and identifiers. It marks their words, so that a verb inside one counts for nothing.
func (s *Sentence) findShapes() []Mention {
	var found []Mention
	for _, shape := range shapes() {
		if !s.mayHold(shape) {
			continue
		}
		for _, at := range shape.pattern.FindAllStringIndex(s.Text, -1) {
			first := sort.Search(len(s.words), func(i int) bool { return s.words[i].end > at[0] })
			last := sort.Search(len(s.words), func(i int) bool { return s.words[i].start >= at[1] }) - 1
			overlaps := func(m Mention) bool { return m.first <= last && first <= m.last }
			if first > last || slices.ContainsFunc(found, overlaps) {
				continue
			}
			if shape.concept == Name && s.isDisguisedSentence(last-first+1) {
				continue
			}
			found = append(found, Mention{Concept: shape.concept, first: first, last: last})
			for i := first; i <= last; i++ {
				s.words[i].inName = shape.concept != Tag && shape.concept != Path
			}
		}
	}
	return append(found, s.findCamelCase()...)
}

// isDisguisedSentence reports whether an identifier of so many words is better read as a sentence.
func (s *Sentence) isDisguisedSentence(words int) bool {
	standsAlone := words == len(s.words) && !strings.Contains(s.Text, " ")
	return words > longestName || standsAlone && words >= 3
}

// findCamelCase finds identifiers such as sendEmail in running text.
func (s *Sentence) findCamelCase() []Mention {
	var found []Mention
	var last int
	for first := 0; first < len(s.words); first = last + 1 {
		last = first
		for s.humpFollows(last) {
			last++
		}
		start := s.Text[s.words[first].start]
		size := last - first + 1
		isIdentifier := size > 1 && size < longestName && size < len(s.words) && isLetter(start)
		if !isIdentifier || s.words[first].inName {
			continue
		}
		for i := first; i <= last; i++ {
			s.words[i].inName = true
		}
		if isLower(start) { // GitHub is a word, and no tool
			found = append(found, Mention{Concept: Name, first: first, last: last})
		}
	}
	return found
}

// humpFollows reports whether the word after word i is joined to it, and starts with a capital.
func (s *Sentence) humpFollows(i int) bool {
	if i+1 == len(s.words) {
		return false
	}
	next := s.words[i+1].start
	return next == s.words[i].end && isUpper(s.Text[next])
}

func (s *Sentence) mayHold(shape shape) bool {
	if shape.hint != "" {
		return strings.ContainsAny(s.Text, shape.hint)
	}
	return strings.Contains(strings.TrimSuffix(s.Text, "."), ".") || strings.Contains(s.Text, " dot ")
}
