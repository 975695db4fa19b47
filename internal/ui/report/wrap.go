package report

import (
	"strings"
	"unicode/utf8"
)

// Wrap breaks escaped text into lines that fit beside a margin of that many columns, between words where it can.
// It measures in bytes, since no character is wider than its encoding.
func (s Style) Wrap(text string, margin int) (lines []string) {
	const narrowest = 20
	width := max(s.Columns-margin, narrowest)
	for s.Columns > 0 && len(text) > width {
		end := strings.LastIndexByte(text[:width+1], ' ')
		if end <= 0 {
			end = width
			for !utf8.RuneStart(text[end]) {
				end--
			}
		}
		lines = append(lines, text[:end])
		text = strings.TrimLeft(text[end:], " ")
	}
	return append(lines, text)
}
