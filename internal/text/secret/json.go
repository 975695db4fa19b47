package secret

import (
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// isJSON reports whether text starts as an object or a list of strings does. It may hold placeholders, and be no JSON.
func isJSON(text string) bool {
	text = strings.TrimLeft(text, spaces)
	rest := strings.TrimLeft(text, "{["+spaces)
	return rest != text && strings.HasPrefix(rest, `"`)
}

// json judges each string and number by its key, or in a list by the flag before it.
func (m *Masker) json(text string) (spans []span) {
	key, flag := "", ""
	for i := 0; i < len(text); {
		if text[i] != '"' {
			end := i + max(1, indexOrEnd(text[i:], `",:{}[]`+spaces))
			if bare := text[i:end]; roleOf(key) == credential && only(bare, nameChars) && !only(bare, lower) {
				spans = append(spans, between(i, end)...)
			} else {
				spans = append(spans, shift(i, tokens(bare))...)
			}
			i = end
			continue
		}
		content, offsets := jsonString(text, i+1)
		i = min(len(text), offsets[len(content)]+1)
		var inside []span
		switch {
		case strings.HasPrefix(strings.TrimLeft(text[i:], spaces), ":"):
			key, flag = content, ""
			inside = tokens(content)
		case isFlag(content) && roleOf(key) != credential:
			flag = content
			inside = m.data(content)
		case flag != "" && !strings.Contains(flag, "="):
			inside, flag = m.value(flag, content), ""
		default:
			inside = m.value(key, content)
		}
		for _, s := range inside {
			s.start, s.end = offsets[s.start], offsets[s.end]
			spans = append(spans, s)
		}
	}
	return spans
}

// jsonString decodes the string whose content starts at text[start]. Offsets has where each of its bytes is written,
// and then where it ends.
func jsonString(text string, start int) (content string, offsets []int) {
	var out strings.Builder
	i := start
	for i < len(text) && text[i] != '"' {
		piece, length := text[i:i+1], 1
		if text[i] == '\\' && i+1 < len(text) {
			length = 2
			if text[i+1] == 'u' {
				length += min(4, prefixLength(text[i+2:min(len(text), i+6)], digits+"abcdefABCDEF"))
			}
			piece = "?"
			if jsontree.Unmarshal([]byte(`"`+text[i:i+length]+`"`), &piece) != nil || len(piece) != 1 {
				piece = "?"
			}
		}
		out.WriteString(piece)
		offsets = append(offsets, i)
		i += length
	}
	return out.String(), append(offsets, i)
}
