package guard

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// idSeries gives each request the id under which the server gets it.
//
// A server must not be able to tell our requests from the client's by their ids, and some take only the type of id
// that they are used to. So the client's ids pass unchanged until we first need one, or it repeats one. From then
// on all requests, the client's and ours, take their ids from one series, which goes on in the client's style.
type idSeries struct {
	// renumbering is set once the series has taken over.
	renumbering bool

	// These describe the ids that passed unchanged.
	first, previous, last jsonrpc.ID
	highest               uint64 // of the numbers that they end in
}

const (
	// maxCounterDigits keeps a counter exact for a server that reads numbers as floats.
	maxCounterDigits = 15
	// minRandomLength is how many letters and digits an id must have to be taken for a random one.
	minRandomLength = 16
)

// forClient returns the id for a request of the client's.
func (s *idSeries) forClient(id jsonrpc.ID) jsonrpc.ID {
	if s.renumbering || s.mayRepeat(id) {
		return s.next()
	}
	s.follow(id)
	return id
}

// mayRepeat reports whether the client seems to use an id again, as some do though MCP forbids it. The server may yet
// answer under that id: late, or because the handshake and settings are repeated after a lost session.
func (s *idSeries) mayRepeat(id jsonrpc.ID) bool {
	prefix, digits := splitCounter(id)
	lastPrefix, _ := splitCounter(s.last)
	goesBack := s.last != "" && prefix == lastPrefix && counterValue(digits) <= s.highest
	return goesBack || id == s.first
}

// follow takes note of an id that passes unchanged.
func (s *idSeries) follow(id jsonrpc.ID) {
	if s.first == "" {
		s.first = id
	}
	s.previous, s.last = s.last, id
	_, digits := splitCounter(id)
	s.highest = max(s.highest, counterValue(digits))
}

// counterValue is 0 for no digits, or too many.
func counterValue(digits string) uint64 {
	if len(digits) > maxCounterDigits {
		return 0
	}
	number, _ := strconv.ParseUint(digits, 10, 64)
	return number
}

// forGuard returns the id for a request of our own, which we make because of the client's request cause.
// If that has not been sent, and nothing else has, we take its id.
func (s *idSeries) forGuard(cause jsonrpc.ID) jsonrpc.ID {
	if s.first != "" {
		return s.next()
	}
	s.follow(cause)
	s.renumbering = true
	return cause
}

// next returns an id that the server has not been sent.
func (s *idSeries) next() jsonrpc.ID {
	s.renumbering = true
	s.highest++
	if s.last[0] != '"' {
		return jsonrpc.ID(strconv.FormatUint(s.highest, 10))
	}
	prefix, digits := splitCounter(s.last)
	previousPrefix, _ := splitCounter(s.previous)
	text := prefix + digits
	if prefix != previousPrefix && countAlphanumerics(text) >= minRandomLength {
		return jsonrpc.StringID(randomLike(text))
	}
	return jsonrpc.StringID(fmt.Sprintf("%s%0*d", prefix, min(len(digits), maxCounterDigits), s.highest))
}

// splitCounter splits the text of an id before the digits that it ends in.
func splitCounter(id jsonrpc.ID) (prefix, digits string) {
	text := string(id)
	if strings.HasPrefix(text, `"`) {
		text = jsontree.Unquote([]byte(id))
	}
	prefix = strings.TrimRight(text, decimalDigits)
	return prefix, text[len(prefix):]
}

const (
	decimalDigits = "0123456789"
	hexDigits     = decimalDigits + "abcdef"
	alphanumerics = hexDigits + "ghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

func countAlphanumerics(text string) int {
	count := 0
	for _, r := range text {
		if strings.ContainsRune(alphanumerics, r) {
			count++
		}
	}
	return count
}

// randomLike returns text with its letters and digits drawn anew. A UUID keeps its version and variant.
func randomLike(text string) string {
	const uuidLength, uuidVersion, uuidVariant = 36, 14, 19
	alphabet := alphanumerics
	if strings.Trim(text, hexDigits+"-") == "" {
		alphabet = hexDigits
	}
	drawn := []byte(text)
	for i, c := range drawn {
		fixed := len(text) == uuidLength && (i == uuidVersion || i == uuidVariant)
		if !fixed && strings.IndexByte(alphabet, c) >= 0 {
			drawn[i] = alphabet[rand.IntN(len(alphabet))]
		}
	}
	return string(drawn)
}
