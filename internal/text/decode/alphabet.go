package decode

import "iter"

// Symbols from which to make an Alphabet.
const (
	Digits        = "0123456789"
	Upper         = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	Lower         = "abcdefghijklmnopqrstuvwxyz"
	HexSymbols    = Digits + "abcdefABCDEF"
	Base32Symbols = Upper + "234567"
	Base64Symbols = Upper + Lower + Digits + "+/"
	// Base64URLSymbols stand for "+" and "/" in the alphabet for URLs.
	Base64URLSymbols = "-_"
)

// An Alphabet is a set of bytes.
type Alphabet [256]bool

// NewAlphabet returns the set of the bytes in symbols.
func NewAlphabet(symbols string) *Alphabet {
	var a Alphabet
	for i := range len(symbols) {
		a[symbols[i]] = true
	}
	return &a
}

// Runs yields each stretch of data that is written in the alphabet and at least shortest bytes long, with its offset.
func (a *Alphabet) Runs(data []byte, shortest int) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for start := 0; start < len(data); {
			end := start
			for end < len(data) && a[data[end]] {
				end++
			}
			if end-start >= shortest && !yield(start, data[start:end]) {
				return
			}
			start = end + 1
		}
	}
}
