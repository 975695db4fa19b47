package decoy

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/decode"
)

// A decoder emits whatever parts of data might be in its encoding, decoded,
// making no more than about limit bytes. They are lenient: a wrong guess costs
// only time.
type decoder struct {
	name   string
	decode func(data []byte, limit int, emit func([]byte))
	// copies is set if it emits nearly all of its input again. On the noise that
	// a wrong guess leaves, that would only multiply the work.
	copies bool
}

var decoders = []decoder{
	{name: "escaped", decode: unescape, copies: true},
	{name: "base64", decode: fromBase64},
	{name: "hex", decode: fromHex},
	{name: "base32", decode: fromBase32},
	{name: "compressed", decode: decompress},
	{name: "character codes", decode: fromCodes},
	{name: "split up", decode: rejoin, copies: true},
}

var (
	base64Alphabet = decode.NewAlphabet(decode.Base64Symbols + decode.Base64URLSymbols + "\r\n")
	hexAlphabet    = decode.NewAlphabet(decode.HexSymbols)
	base32Alphabet = decode.NewAlphabet(decode.Base32Symbols + decode.Lower)
	codesAlphabet  = decode.NewAlphabet(decode.Digits + ", ")
)

// escapes are those of URLs, quoted-printable and JSON. Escaped line breaks are dropped, as they may split a decoy.
var escapes = []decode.Escape{
	decode.Percent, decode.QuotedPrintable, decode.HexByte, decode.UnicodeByte, decode.Literal(`\/`, "/"),
	decode.Literal(`\n`, ""), decode.Literal(`\r`, ""), decode.Literal("=\n", ""),
}

func unescape(data []byte, _ int, emit func([]byte)) {
	if !bytes.ContainsAny(data, `%=\`) {
		return
	}
	if out := decode.Unescape(data, escapes); len(out) < len(data) {
		emit(out)
	}
}

// The block encodings are tried at each offset, since a run may begin with
// characters that are no part of the encoded text.

func fromBase64(data []byte, _ int, emit func([]byte)) {
	for _, run := range base64Alphabet.Runs(data, window*4/3) {
		joined := without(run, "\r\n")
		for offset := range min(4, len(joined)) {
			out, _ := decode.Base64(joined[offset:])
			emit(out)
		}
	}
}

func fromHex(data []byte, _ int, emit func([]byte)) {
	for _, run := range hexAlphabet.Runs(data, window*2) {
		for offset := range 2 {
			emit(decode.Hex(run[offset:]))
		}
	}
}

func fromBase32(data []byte, _ int, emit func([]byte)) {
	const block = 8
	for _, run := range base32Alphabet.Runs(data, window*block/5) {
		if bytes.ContainsAny(run, decode.Upper) && bytes.ContainsAny(run, decode.Lower) {
			continue // base64, more likely
		}
		padded := slices.Concat(run, []byte("AAAAAAA")) // with zeros, so that a last block is read however it was cut
		for offset := range block {
			text := padded[offset:]
			emit(decode.Base32(text[:len(text)/block*block]))
		}
	}
}

// fromCodes reads lists of numbers, which is how JSON shows a buffer.
func fromCodes(data []byte, _ int, emit func([]byte)) {
	for _, run := range codesAlphabet.Runs(data, window*3-1) {
		emit(decode.Numbers{Base: 10, Clamp: true}.Decode(run))
	}
}

// rejoin drops what splits text into host labels, groups or UTF-16 units.
func rejoin(data []byte, _ int, emit func([]byte)) {
	if out := without(data, ".:-, \n\x00"); len(out) < len(data) {
		emit(out)
	}
}

// without returns a copy of data that has none of the unwanted bytes.
func without(data []byte, unwanted string) []byte {
	return slices.DeleteFunc(slices.Clone(data), func(c byte) bool { return strings.IndexByte(unwanted, c) >= 0 })
}

// decompress opens gzip, zlib and zip streams anywhere in data, and a bare
// deflate stream at its start.
func decompress(data []byte, limit int, emit func([]byte)) {
	const maxStreams = 256
	if mayBeDeflate(data) {
		out := decode.Deflate(data, limit)
		limit -= len(out)
		emit(out)
	}
	streams := 0
	for i := 0; i+window < len(data) && streams < maxStreams; i++ {
		if out, found := decode.Decompress(data[i:], limit); found {
			streams++
			limit -= len(out)
			emit(out)
		}
	}
}

// mayBeDeflate reports whether data starts as one of the two kinds of compressed block, and is long enough to matter.
func mayBeDeflate(data []byte) bool {
	const shortest = 40
	return len(data) >= shortest && (data[0]&6 == 2 || data[0]&6 == 4)
}
