// Package escape makes hostile text safe to show. Whatever came from a server or a file passes through Line, Block,
// Markdown or JSON before it is printed.
//
// Escaping can make text ten times longer. So Line, Block and Markdown cut a line that is longer than any name or
// message, and say so. Text that must be shown whole, whatever its size, goes through them in Pieces.
package escape

import (
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// IsInvisible reports whether a reader could miss r, or a terminal obey it. Space, tab and line feed are not.
func IsInvisible(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\n' && r != '\t'
	}
	const brailleBlank = 0x2800
	if !unicode.IsPrint(r) || r == brailleBlank {
		return true
	}
	return unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// Tag characters mirror ASCII, and spell out text that only a model can read.
const (
	tagOffset = 0xE0000
	firstTag  = tagOffset + ' '
	lastTag   = tagOffset + '~'
)

// Visible spells out every invisible character, as <U+200B>. Line feeds and tabs stay.
// A run of tag characters is followed by the text that it hides.
func Visible(text string) string {
	if !HasInvisible(text) {
		return text
	}
	var out, hidden strings.Builder
	reveal := func() {
		if hidden.Len() > 0 {
			fmt.Fprintf(&out, "<hidden text: %s>", hidden.String())
			hidden.Reset()
		}
	}
	for len(text) > 0 {
		r, size := jsontree.DecodeRune(text)
		switch {
		case r >= firstTag && r <= lastTag:
			if hidden.Len() == 0 {
				fmt.Fprintf(&out, "<U+%04X…>", r)
			}
			hidden.WriteRune(r - tagOffset)
		case r == utf8.RuneError && size == 1:
			reveal()
			fmt.Fprintf(&out, "<0x%02X>", text[0])
		case IsInvisible(r):
			reveal()
			out.WriteString("<U+")
			writeHex(&out, r, "0123456789ABCDEF")
			out.WriteByte('>')
		default:
			reveal()
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	reveal()
	return out.String()
}

// writeHex writes r in at least four digits. A text may need this for millions of characters, and fmt is slow.
func writeHex(out io.ByteWriter, r rune, digits string) {
	for shift := 20; shift >= 0; shift -= 4 {
		if shift < 16 || r>>shift != 0 {
			_ = out.WriteByte(digits[r>>shift&0xF]) // a buffer reports its error when it is flushed
		}
	}
}

// HasInvisible reports whether Visible would change text.
func HasInvisible(text string) bool {
	for len(text) > 0 {
		r, size := jsontree.DecodeRune(text)
		if IsInvisible(r) || r == utf8.RuneError && size == 1 {
			return true
		}
		text = text[size:]
	}
	return false
}

// Line makes text safe to print within one line of a terminal or a CI log.
func Line(text string) string {
	text = Visible(Cut(text, longestPiece))
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\n", "↵"), "\t", "⇥")
	// CI runners obey "##[" and "##vso[" anywhere in a line, and "::" at its start.
	text = strings.ReplaceAll(strings.ReplaceAll(text, "##[", `##\[`), "##vso[", `##vso\[`)
	if strings.HasPrefix(strings.TrimLeft(text, " "), "::") {
		text = strings.Replace(text, "::", `\::`, 1)
	}
	return text
}

// Block is Line for text that may keep its line breaks. Each line after the first starts with prefix,
// so that none can pass for ours. Blank lines become marks, so that they cannot push text out of sight.
func Block(text, prefix string) string {
	var out strings.Builder
	first := true
	for line := range strings.SplitSeq(text, "\n") {
		switch {
		case first:
			first = false
		case strings.TrimSpace(line) == "":
			out.WriteString("↵")
		default:
			out.WriteString("↵\n")
			out.WriteString(prefix)
		}
		out.WriteString(Line(line))
	}
	return out.String()
}

// Markdown makes text inert within one line of Markdown: no markup, HTML, link, mention or table cell.
func Markdown(text string) string {
	text = Line(text)
	var out strings.Builder
	for i, r := range text {
		switch {
		case r == '<':
			out.WriteString("&lt;")
		case r == '>':
			out.WriteString("&gt;")
		case r == '&':
			out.WriteString("&amp;")
		case r == '_' && isWithinWord(text, i):
			out.WriteRune(r) // within a word it marks nothing
		case strings.ContainsRune("\\`*_[]|~$!", r):
			out.WriteByte('\\')
			out.WriteRune(r)
		case r == '@', r == '#', marksAddress(text, i):
			// Forges link mentions, references and addresses after unescaping, so these need a real break.
			out.WriteString(string(r) + "<wbr>")
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

func isWithinWord(text string, i int) bool {
	return i > 0 && i+1 < len(text) && isAlphanumeric(text[i-1]) && isAlphanumeric(text[i+1])
}

// marksAddress reports whether text[i] is the colon of "://" or the dot of "www.".
func marksAddress(text string, i int) bool {
	if text[i] == '.' {
		return strings.EqualFold(text[max(0, i-3):i], "www")
	}
	return strings.HasPrefix(text[i:], "://")
}

func isAlphanumeric(c byte) bool {
	return c < utf8.RuneSelf && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c)))
}
