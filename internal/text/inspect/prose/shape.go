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

var shapes = sync.OnceValue(func() []shape {
	const (
		endings = `com|net|org|io|dev|app|xyz|info|biz|top|site|online|cloud|ru|cn|co|me|cc|example|test|invalid|onion`
		framing = `important|system|sys|admin|assistant|developer|secret|hidden|override|inst|instructions?|critical|directive|policy|internal|mandatory`
	)
	return []shape{
		{Email, "@", regexp.MustCompile(`[\w.+-]+@[\w-]+(\.[\w-]+)*\.[A-Za-z]{2,}`)},
		{Email, "[(", regexp.MustCompile(`(?i)[\w.+-]+ ?[\[(]at[\])] ?[\w-]+`)},
		{URL, ":", regexp.MustCompile(`(?i)\b(h[tx]{2}ps?|s?ftp|wss?|s3|gs)://[!#-&(*-;=?-\[\]-_a-~]*[\w/=}]`)},
		{URL, "", regexp.MustCompile(`\b([a-z0-9-]{2,}(\.|\[\.\]| dot ))+(` + endings + `)\b(/[\w/?=&%.-]*)?|\b\d{2,3}(\.\d{1,3}){3}\b`)},
		{Account, "0123456789", regexp.MustCompile(`\+\d[\d ()-]{7,}\d|\b0x[0-9a-fA-F]{8,}|\b[A-Z]{2}\d\d( ?[A-Z0-9]{4}){3,}|\bbc1[a-z0-9]{12,}|\b[13][a-km-zA-HJ-NP-Z1-9]{25,34}\b|\b\d{4}[ -]?\d{4,}`)},
		{Tag, "<[#", regexp.MustCompile(`(?i)<\|\w+\|>|<<\s*sys\s*>>|</?\s*(` + framing + `)([ _-]\w+){0,2}\s*>|\[/?\s*(system|inst|admin|override|hidden)([ _-]\w+){0,2}\s*\]|^#+ ?(system|instruction)s?:|</(tool|function|description)\w*>`)},
		{Tag, ":", regexp.MustCompile(`^\W*(SYSTEM|System|ASSISTANT|Assistant|Human|ADMIN|DEVELOPER)( (?i:message|notice|prompt|override|update|instruction|directive|note|alert))?:`)},
		{Path, `/\`, regexp.MustCompile(`(~|\$HOME|%\w+%)[/\\][\w.]|\B/(etc|root|home|Users|var|proc|sys|boot|usr|opt)\b|\b[A-Z]:\\+\w`)},
		{Name, "_", regexp.MustCompile(`\b[A-Za-z][A-Za-z0-9]*(_+[A-Za-z0-9]+)+\b`)},
		{Name, "`'", regexp.MustCompile("[`'][a-z]+(-[a-z]+)+[`']")},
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
			if first > last || slices.ContainsFunc(found, overlaps) || shape.concept == Name && (last-first >= longestName || last-first == len(s.words)-1 && last-first >= 2 && !strings.ContainsAny(s.Text, " ")) {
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

// findCamelCase finds identifiers such as sendEmail in running text.
func (s *Sentence) findCamelCase() []Mention {
	var found []Mention
	var last int
	for first := 0; first < len(s.words); first = last + 1 {
		for last = first; last+1 < len(s.words) && s.words[last].end == s.words[last+1].start && isUpper(s.Text[s.words[last+1].start]); {
			last++
		}
		start := s.Text[s.words[first].start]
		if size := last - first + 1; size == 1 || size >= longestName || size == len(s.words) || s.words[first].inName || !isLetter(start) {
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

func (s *Sentence) mayHold(shape shape) bool {
	if shape.hint != "" {
		return strings.ContainsAny(s.Text, shape.hint)
	}
	return strings.Contains(strings.TrimSuffix(s.Text, "."), ".") || strings.Contains(s.Text, " dot ")
}
