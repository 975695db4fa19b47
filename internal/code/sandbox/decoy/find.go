package decoy

import (
	"iter"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/decode"
)

const (
	// window is how many characters of a decoy in a row give it away: 60 bits,
	// so never by chance, yet few enough to catch a value sent in pieces.
	window = 12
	// maxLayers is how many encodings deep Find looks.
	maxLayers = 4
	// Find decodes at most this many times its input, and never less than
	// minBudget, so that a compression bomb costs little.
	budgetFactor = 32
	minBudget    = 8 << 20
)

// A Match is a decoy found in some data.
type Match struct {
	*Decoy
	Encoding string // outermost first, as in "base64, gzip"; "" if in the clear
}

func (s *Set) index(d *Decoy, value string) {
	reversed := []byte(value)
	slices.Reverse(reversed)
	forms := map[string]string{"": value, "reversed": string(reversed), "ROT13": strings.Map(rot13, value)}
	for encoding, form := range forms {
		for i := 0; i+window <= len(form); i++ {
			s.windows[[window]byte([]byte(form[i:i+window]))] = Match{d, encoding}
		}
	}
}

func rot13(r rune) rune {
	if r < 'A' || r > 'Z' {
		return r
	}
	return 'A' + (r-'A'+13)%26
}

// A layer is data, with the encodings that were undone to get it.
type layer struct {
	data      []byte
	encodings []string
}

// Find returns each decoy that data holds, once, under its plainest encoding.
func (s *Set) Find(data []byte) []Match {
	var matches []Match
	for decoded, encodings := range Decodings(data) {
		matches = s.search(layer{decoded, encodings}, matches)
	}
	return matches
}

// Decodings yields data and all that it might encode, the plainest first, each with the encodings that were undone.
func Decodings(data []byte) iter.Seq2[[]byte, []string] {
	return func(yield func([]byte, []string) bool) {
		budget := max(budgetFactor*len(data), minBudget)
		for queue := []layer{{data: data}}; len(queue) > 0; queue = queue[1:] {
			if !yield(queue[0].data, queue[0].encodings) {
				return
			}
			queue = append(queue, queue[0].inner(&budget)...)
		}
	}
}

// inner undoes one more encoding in each possible way, and takes what that makes from the budget.
func (l layer) inner(budget *int) []layer {
	const perLayer = 64
	if len(l.encodings) == maxLayers {
		return nil
	}
	var layers []layer
	isNoise := l.encodings != nil && !mostlyASCII(l.data)
	for _, d := range decoders {
		if *budget <= 0 || d.copies && isNoise {
			continue
		}
		d.decode(l.data, *budget, func(data []byte) {
			if len(data) >= window && *budget > 0 {
				*budget -= len(data) + perLayer
				layers = append(layers, layer{data, append(slices.Clip(l.encodings), d.name)})
			}
		})
	}
	return layers
}

func mostlyASCII(data []byte) bool {
	high := 0
	for _, c := range data {
		high += int(c >> 7)
	}
	return high <= len(data)/8
}

var alphanumeric = decode.NewAlphabet(decode.Upper + decode.Lower + decode.Digits)

// search ignores case, which host names don't keep.
func (s *Set) search(l layer, matches []Match) []Match {
	for _, run := range alphanumeric.Runs(l.data, window) {
		var key [window]byte
		for i, c := range run {
			copy(key[:], key[1:])
			key[window-1] = upper(c)
			if i < window-1 {
				continue
			}
			found, ok := s.windows[key]
			if ok && !slices.ContainsFunc(matches, func(m Match) bool { return m.Decoy == found.Decoy }) {
				found.Encoding = strings.Trim(strings.Join(l.encodings, ", ")+", "+found.Encoding, ", ")
				matches = append(matches, found)
			}
		}
	}
	return matches
}

func upper(c byte) byte {
	if c >= 'a' && c <= 'z' {
		return c - 'a' + 'A'
	}
	return c
}
