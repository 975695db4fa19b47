package jsontree

import "strings"

// Indenting may add this many bytes to a text, and this many more for each byte of it.
// Real locks stay below that. A long list of zeros, 200 levels deep, would grow 200 times.
const (
	freeIndentation    = 4 << 20
	indentationPerByte = 3
)

// MarshalIndent is Marshal for files: indented by two spaces, with a final newline.
// If that would make the text many times longer, its deepest levels are left on one line.
func MarshalIndent(v any) ([]byte, error) {
	compact, err := Marshal(v)
	if err != nil {
		return nil, err
	}
	return indent(compact), nil
}

// A gap is a place in compact JSON where indenting puts white space.
type gap struct {
	at     int
	level  int // how deep the array or object is that it belongs to; the outermost is 1
	indent int // the levels of indentation on the new line, or afterColon
}

const afterColon = -1

func (g gap) length() int {
	if g.indent == afterColon {
		return len(" ")
	}
	return len("\n") + g.indent*len("  ")
}

func eachGap(compact []byte, visit func(gap)) {
	doc := document{text: compact}
	level := 0
	for at := 0; at < len(compact); at++ {
		switch compact[at] {
		case '"':
			at = doc.endOfString(at) - 1
		case '[', '{':
			if next := compact[at+1]; next == ']' || next == '}' {
				at++
				continue
			}
			level++
			visit(gap{at + 1, level, level})
		case ']', '}':
			visit(gap{at, level, level - 1})
			level--
		case ',':
			visit(gap{at + 1, level, level})
		case ':':
			visit(gap{at + 1, level, afterColon})
		}
	}
}

// affordableLevels returns how many levels to indent, and how many bytes that adds.
func affordableLevels(compact []byte) (levels, added int) {
	var costs []int // of each level
	eachGap(compact, func(g gap) {
		if g.level > len(costs) {
			costs = append(costs, 0)
		}
		costs[g.level-1] += g.length()
	})
	for levels < len(costs) && added+costs[levels] <= freeIndentation+indentationPerByte*len(compact) {
		added += costs[levels]
		levels++
	}
	return levels, added
}

func indent(compact []byte) []byte {
	levels, added := affordableLevels(compact)
	out := make([]byte, 0, len(compact)+added+len("\n"))
	newLine := "\n" + strings.Repeat("  ", levels)
	written := 0
	eachGap(compact, func(g gap) {
		if g.level > levels {
			return
		}
		out = append(out, compact[written:g.at]...)
		written = g.at
		if g.indent == afterColon {
			out = append(out, ' ')
		} else {
			out = append(out, newLine[:g.length()]...)
		}
	})
	out = append(out, compact[written:]...)
	return append(out, '\n')
}
