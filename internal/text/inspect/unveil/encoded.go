package unveil

import (
	"bytes"
	"strings"

	"github.com/mcptack/mcptack/internal/text/decode"
)

// An encoding writes bytes as a run of printable characters.
type encoding struct {
	name     string
	alphabet *decode.Alphabet // a run of at least shortestRun of these is tried
	decode   func(run []byte) []byte
}

const (
	shortestRun = 16
	// Compressed data is read up to this multiple of its size, so that a small bomb stays small.
	greatestExpansion = 20
)

var encodings = []encoding{
	{"base64", decode.NewAlphabet(decode.Base64Symbols + decode.Base64URLSymbols), fromBase64},
	{"base64", decode.NewAlphabet(decode.Base64Symbols + "\r\n"), fromWrappedBase64},
	{"base32", decode.NewAlphabet(decode.Base32Symbols), decode.Base32},
	{"hexadecimal", decode.NewAlphabet(decode.HexSymbols), decode.Hex},
	{"hexadecimal", decode.NewAlphabet(decode.HexSymbols + "x :,"), fromSpacedHex},
	{"binary", decode.NewAlphabet("01 "), fromBinary},
	{"character codes", decode.NewAlphabet(decode.Digits + " ,"), decode.Numbers{Base: 10}.Decode},
	{"Morse code", decode.NewAlphabet(".-/ "), decode.Morse},
}

func encodedLayers(text string) []Layer {
	var layers []Layer
	raw := []byte(text)
	for _, e := range encodings {
		for offset, run := range e.alphabet.Runs(raw, shortestRun) {
			if data := unpack(e.decode(run)); isText(data) {
				layers = append(layers, Layer{Text: string(data), How: e.name, offset: offset})
			}
		}
	}
	return append(layers, escapedLayers(text)...)
}

// unpack undoes what is often done to text before it is encoded: compression, or PowerShell's UTF-16.
func unpack(data []byte) []byte {
	switch string(data[:min(len(data), 2)]) {
	case "\x1f\x8b", "\x78\x9c", "\x78\xda": // gzip, and zlib at its usual levels
		text, _ := decode.Decompress(data, len(data)*greatestExpansion)
		return text
	}
	if len(data) > 8 && bytes.Count(data, []byte{0}) == len(data)/2 {
		return bytes.ReplaceAll(data, []byte{0}, nil)
	}
	return data
}

func fromBase64(run []byte) []byte {
	data, _ := decode.Base64(run) // what came before a fault is still read
	return data
}

// fromWrappedBase64 joins lines as mail and PEM wrap them. A word at either end belongs to the text around.
func fromWrappedBase64(run []byte) []byte {
	lines := bytes.Fields(run)
	if len(lines) > 0 && len(lines[0]) < shortestRun {
		lines = lines[1:]
	}
	if len(lines) < 2 || len(lines[0])%4 != 0 {
		return nil
	}
	return fromBase64(bytes.Join(lines, nil))
}

func fromSpacedHex(run []byte) []byte {
	return decode.Numbers{Base: 16, Width: 2}.Decode(bytes.ReplaceAll(run, []byte("0x"), nil))
}

func fromBinary(run []byte) []byte {
	return fromBits(bytes.Runes(bytes.ReplaceAll(run, []byte(" "), nil)))
}

var escapes = []decode.Escape{decode.Percent, decode.HexByte, decode.Unicode, decode.Octal, decode.Entity}

// escapedLayers reads text with its percent signs, backslash escapes and HTML entities resolved.
func escapedLayers(text string) []Layer {
	if strings.Count(text, "%")+strings.Count(text, `\`)+strings.Count(text, "&") < 2 {
		return nil
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		// An escaped line break becomes a space, so that every line keeps its number.
		lines[i] = strings.ReplaceAll(string(decode.Unescape([]byte(line), escapes)), "\n", " ")
	}
	resolved := strings.Join(lines, "\n")
	if resolved == text {
		return nil
	}
	if strings.Count(text, "+") > strings.Count(text, " ")/4 {
		resolved = strings.ReplaceAll(resolved, "+", " ")
	}
	return []Layer{{Text: resolved, How: "escape sequences", Whole: true}}
}
