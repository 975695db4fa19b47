package unveil

import (
	"bytes"
	"strings"
	"unicode/utf8"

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
	// Compressed data is read up to this multiple of its size, so that a small bomb stays small,
	greatestExpansion = 20
	// and it may grow by this many bytes at most, so that a large one does not grow.
	greatestGrowth = 1 << 20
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

func encodedLayers(text string, yield func(Layer) bool) bool {
	raw := []byte(text)
	for _, e := range encodings {
		lines := placer{text: text}
		for offset, run := range e.alphabet.Runs(raw, shortestRun) {
			data, partial := unpack(e.decode(run))
			if isText(data) && !yield(lines.place(Layer{Text: string(data), How: e.name, Partial: partial}, offset)) {
				return false
			}
		}
	}
	resolved := withoutEscapes(text)
	return resolved == text || yield(Layer{Text: resolved, How: "escape sequences", Whole: true})
}

// unpack undoes what is often done to text before it is encoded: compression, or PowerShell's UTF-16.
func unpack(data []byte) (text []byte, partial bool) {
	switch string(data[:min(len(data), 2)]) {
	case "\x1f\x8b", "\x78\x9c", "\x78\xda": // gzip, and zlib at its usual levels
		limit := min(len(data)*greatestExpansion, len(data)+greatestGrowth)
		text, _ = decode.Decompress(data, limit+1)
		if len(text) <= limit {
			return text, false
		}
		for limit > len(text)-utf8.UTFMax && !utf8.RuneStart(text[limit]) {
			limit--
		}
		return text[:limit], true
	}
	if len(data) > 8 && bytes.Count(data, []byte{0}) == len(data)/2 {
		return bytes.ReplaceAll(data, []byte{0}, nil), false
	}
	return data, false
}

func fromBase64(run []byte) []byte {
	data, _ := decode.Base64(run) // what came before a fault is still read
	return data
}

// fromWrappedBase64 joins lines as mail and PEM wrap them. A word at either end belongs to the text around.
func fromWrappedBase64(run []byte) []byte {
	first, rest := firstLine(run)
	if len(first) < shortestRun {
		run = rest
		first, rest = firstLine(run)
	}
	if len(rest) == 0 || len(first)%4 != 0 {
		return nil
	}
	return fromBase64(bytes.ReplaceAll(bytes.ReplaceAll(run, []byte("\r"), nil), []byte("\n"), nil))
}

// firstLine skips empty lines before and after the line.
func firstLine(text []byte) (line, rest []byte) {
	text = bytes.TrimLeft(text, "\r\n")
	end := bytes.IndexAny(text, "\r\n")
	if end < 0 {
		return text, nil
	}
	return text[:end], bytes.TrimLeft(text[end:], "\r\n")
}

func fromSpacedHex(run []byte) []byte {
	return decode.Numbers{Base: 16, Width: 2}.Decode(bytes.ReplaceAll(run, []byte("0x"), nil))
}

func fromBinary(run []byte) []byte {
	return fromBits(strings.ReplaceAll(string(run), " ", ""))
}

var escapes = []decode.Escape{decode.Percent, decode.HexByte, decode.Unicode, decode.Octal, decode.Entity}

// withoutEscapes reads text with its percent signs, backslash escapes and HTML entities resolved.
func withoutEscapes(text string) string {
	if strings.Count(text, "%")+strings.Count(text, `\`)+strings.Count(text, "&") < 2 {
		return text
	}
	resolved := mapLines(text, func(line string) string {
		if !strings.ContainsAny(line, `%\&`) {
			return line
		}
		// An escaped line break becomes a space, so that every line keeps its number.
		return strings.ReplaceAll(string(decode.Unescape([]byte(line), escapes)), "\n", " ")
	})
	if resolved != text && strings.Count(text, "+") > strings.Count(text, " ")/4 {
		return strings.ReplaceAll(resolved, "+", " ")
	}
	return resolved
}

// mapLines rewrites each line of text, and keeps the line breaks.
func mapLines(text string, rewrite func(line string) string) string {
	var out strings.Builder
	out.Grow(len(text))
	for line := range strings.Lines(text) {
		line, ended := strings.CutSuffix(line, "\n")
		out.WriteString(rewrite(line))
		if ended {
			out.WriteByte('\n')
		}
	}
	return out.String()
}
