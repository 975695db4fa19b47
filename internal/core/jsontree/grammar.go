package jsontree

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// The grammar of RFC 8259. Each skip moves past one thing, or reports false and stops at the fault.

// maxNesting bounds the recursion. It is jsontext's own limit.
const maxNesting = 10_000

// peek moves past white space, and returns the next byte, or 0 at the end.
func (s *Scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		if c := s.data[s.at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// take moves past white space, and past c if that is next.
func (s *Scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

// takeAny moves past the very next byte if it is one of these.
func (s *Scanner) takeAny(these string) bool {
	if s.at == len(s.data) || strings.IndexByte(these, s.data[s.at]) < 0 {
		return false
	}
	s.at++
	return true
}

func (s *Scanner) skipValue() bool {
	switch s.peek() {
	case '"':
		return s.skipString()
	case '{':
		return s.skipContainer('}')
	case '[':
		return s.skipContainer(']')
	case 't':
		return s.skipWord("true")
	case 'f':
		return s.skipWord("false")
	case 'n':
		return s.skipWord("null")
	}
	return s.skipNumber()
}

func (s *Scanner) skipContainer(closing byte) bool {
	if s.depth == maxNesting {
		return false
	}
	s.at++
	s.depth++
	for more := s.peek() != closing; more; more = s.take(',') {
		if closing == '}' && !s.skipKey() {
			return false
		}
		if !s.skipValue() {
			return false
		}
	}
	s.depth--
	return s.take(closing)
}

// skipKey moves past a key and its colon.
func (s *Scanner) skipKey() bool { return s.peek() == '"' && s.skipString() && s.take(':') }

func (s *Scanner) skipWord(word string) bool {
	for i := range len(word) {
		if s.at == len(s.data) || s.data[s.at] != word[i] {
			return false
		}
		s.at++
	}
	return true
}

func (s *Scanner) skipNumber() bool {
	s.takeAny("-")
	hasWholePart := s.takeAny("0") || s.skipDigits()
	if !hasWholePart {
		return false
	}
	if s.takeAny(".") && !s.skipDigits() {
		return false
	}
	if s.takeAny("eE") {
		s.takeAny("+-")
		return s.skipDigits()
	}
	return true
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func (s *Scanner) skipDigits() bool {
	start := s.at
	for s.at < len(s.data) && isDigit(s.data[s.at]) {
		s.at++
	}
	return s.at > start
}

func (s *Scanner) skipString() bool {
	if !s.skipWord(`"`) {
		return false
	}
	for {
		s.at += plainPrefix(s.data[s.at:])
		if s.skipWord(`"`) {
			return true
		}
		if !s.skipWord(`\`) || !s.skipEscape() {
			return false
		}
	}
}

func (s *Scanner) skipEscape() bool {
	if !s.skipWord("u") {
		return s.takeAny(`"\/bfnrt`)
	}
	for range 4 {
		if !s.takeAny("0123456789abcdefABCDEF") {
			return false
		}
	}
	return true
}

// plainPrefix counts the bytes before the first quote, backslash or control character, eight at a time.
func plainPrefix(text []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	i := 0
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		// Each subtraction borrows in a byte that we look for, which sets that byte's high bit.
		// A borrow disturbs only later bytes, so the first match is a true one.
		borrowed := ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones) | (word - ones*' ')
		if found := borrowed &^ word & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] >= ' ' && text[i] != '"' && text[i] != '\\' {
		i++
	}
	return i
}
