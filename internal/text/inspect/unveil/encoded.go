package unveil

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"html"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// An encoding writes bytes as a run of printable characters.
type encoding struct {
	name    string
	symbols string // a run of at least shortestRun of these is tried
	decode  func(run string) []byte
}

const (
	shortestRun = 16
	digits      = "0123456789"
	upper       = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lower       = "abcdefghijklmnopqrstuvwxyz"
	// Compressed data is read up to this multiple of its size, so that a small bomb stays small.
	greatestExpansion = 20
)

type alphabet [256]bool

var encodings = sync.OnceValues(func() ([]encoding, []alphabet) {
	list := []encoding{
		{"base64", upper + lower + digits + "+/-_", fromBase64},
		{"base64", upper + lower + digits + "+/\r\n", fromWrappedBase64},
		{"base32", upper + "234567", fromBase32},
		{"hexadecimal", digits + "abcdefABCDEF", fromHex},
		{"hexadecimal", digits + "abcdefABCDEFx :,", fromSpacedHex},
		{"binary", "01 ", fromBinary},
		{"character codes", digits + " ,", fromDecimal},
		{"Morse code", ".-/ ", fromMorse},
	}
	alphabets := make([]alphabet, len(list))
	for i, e := range list {
		for _, b := range []byte(e.symbols) {
			alphabets[i][b] = true
		}
	}
	return list, alphabets
})

func encodedLayers(text string) []Layer {
	var layers []Layer
	list, alphabets := encodings()
	for i, e := range list {
		for start := 0; start < len(text); {
			end := start
			for end < len(text) && alphabets[i][text[end]] {
				end++
			}
			if end-start >= shortestRun {
				if data := unpack(e.decode(text[start:end])); isText(data) {
					layers = append(layers, Layer{Text: string(data), How: e.name, offset: start})
				}
			}
			start = end + 1
		}
	}
	return append(layers, escapedLayers(text)...)
}

// unpack undoes what is often done to text before it is encoded: compression, or PowerShell's UTF-16.
func unpack(data []byte) []byte {
	var r io.Reader
	var err error
	switch {
	case bytes.HasPrefix(data, []byte{0x1F, 0x8B}):
		r, err = gzip.NewReader(bytes.NewReader(data))
	case bytes.HasPrefix(data, []byte{0x78, 0x9C}), bytes.HasPrefix(data, []byte{0x78, 0xDA}):
		r, err = zlib.NewReader(bytes.NewReader(data))
	case len(data) > 8 && bytes.Count(data, []byte{0}) == len(data)/2:
		return bytes.ReplaceAll(data, []byte{0}, nil)
	default:
		return data
	}
	if err != nil {
		return nil
	}
	text, _ := io.ReadAll(io.LimitReader(r, int64(len(data))*greatestExpansion)) // a damaged end loses only the end
	return text
}

func fromBase64(run string) []byte {
	run = strings.ReplaceAll(strings.ReplaceAll(run, "-", "+"), "_", "/")
	data, _ := base64.RawStdEncoding.DecodeString(run) // what came before a fault is still read
	return data
}

// fromWrappedBase64 joins lines as mail and PEM wrap them. A word at either end belongs to the text around.
func fromWrappedBase64(run string) []byte {
	lines := strings.Fields(run)
	if len(lines) > 0 && len(lines[0]) < shortestRun {
		lines = lines[1:]
	}
	if len(lines) < 2 || len(lines[0])%4 != 0 {
		return nil
	}
	return fromBase64(strings.Join(lines, ""))
}

func fromBase32(run string) []byte {
	data, _ := base32.StdEncoding.WithPadding(base32.NoPadding).DecodeString(run)
	return data
}

func fromHex(run string) []byte {
	data, _ := hex.DecodeString(run)
	return data
}

func fromSpacedHex(run string) []byte { return fromNumbers(strings.ReplaceAll(run, "0x", ""), 16, 2) }
func fromDecimal(run string) []byte   { return fromNumbers(run, 10, 0) }

func fromBinary(run string) []byte {
	return fromBits([]rune(strings.ReplaceAll(run, " ", "")))
}

// fromNumbers reads separated numbers as bytes. Width, if not 0, is the number of digits that each must have.
func fromNumbers(run string, base, width int) []byte {
	var data []byte
	for field := range strings.FieldsFuncSeq(run, func(r rune) bool { return r == ' ' || r == ',' || r == ':' }) {
		if n, err := strconv.ParseUint(field, base, 8); err == nil && (width == 0 || len(field) == width) {
			data = append(data, byte(n))
		}
	}
	return data
}

func fromMorse(run string) []byte {
	const tree = "  etianmsurwdkgohvf l pjbxcyzq" // a dot goes to 2i, a dash to 2i+1
	var data []byte
	for field := range strings.FieldsSeq(strings.ReplaceAll(run, "   ", " / ")) {
		i := 1
		for _, r := range field[:min(len(field), 6)] {
			if i *= 2; r == '-' {
				i++
			}
		}
		if field == "/" || i >= len(tree) {
			i = 0
		}
		data = append(data, tree[i])
	}
	return data
}

var escapes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`%[0-9a-fA-F]{2}|\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\[01][0-7]{2}|&#?\w{2,8};`)
})

// escapedLayers reads text with its percent signs, backslash escapes and HTML entities resolved.
func escapedLayers(text string) []Layer {
	if strings.Count(text, "%")+strings.Count(text, `\`)+strings.Count(text, "&") < 2 {
		return nil
	}
	resolved := escapes().ReplaceAllStringFunc(text, func(escape string) string {
		return strings.ReplaceAll(unescape(escape), "\n", " ")
	})
	if resolved == text {
		return nil
	}
	if strings.Count(text, "+") > strings.Count(text, " ")/4 {
		resolved = strings.ReplaceAll(resolved, "+", " ")
	}
	return []Layer{{Text: resolved, How: "escape sequences", Whole: true}}
}

func unescape(escape string) string {
	switch escape[0] {
	case '&':
		return html.UnescapeString(escape)
	case '%':
		return string(fromHex(escape[1:]))
	}
	if s, err := strconv.Unquote(`"` + escape + `"`); err == nil {
		return s
	}
	return escape
}
