package configtree

import (
	"bytes"
	"strings"
)

// elements returns where each item or member of a bracketed value stands.
func elements(n *Node) ([]span, bool) {
	var spans []span
	for _, item := range n.Items {
		spans = append(spans, item.at)
	}
	for _, member := range n.Members {
		spans = append(spans, member.at)
	}
	known := n.at.known()
	for _, at := range spans {
		known = known && at.known()
	}
	return spans, known
}

// insertInBrackets adds items or members in the manner of their neighbours: a line each, or all on one.
func (d *Document) insertInBrackets(n *Node, index int, values []Value) ([]splice, error) {
	spans, known := elements(n)
	if !known {
		return nil, ErrLayout
	}
	if len(spans) == 0 {
		return []splice{d.fillBrackets(n, values)}, nil
	}
	neighbour := spans[max(index-1, 0)]
	style := d.layoutAt(neighbour.start, true)
	gap := " "
	if len(spans) > 1 && d.lineAt(spans[0].start) == d.lineAt(spans[1].start) {
		style.multiline = false
	}
	if style.multiline {
		gap = d.newline() + style.indent
	}
	text := strings.Join(d.renderEach(values, style), ","+gap)
	if index == 0 {
		return []splice{insertAt(neighbour.start, text+","+gap)}, nil
	}
	comma, hasComma := d.commaAfter(neighbour.end)
	at := neighbour.end
	if hasComma {
		at = comma + 1
		text += ","
	}
	if end := d.lineEnd(at); style.multiline && d.skipSpace(at) >= end && d.skipSpace(end) == d.skipSpace(at) {
		at = end // past the neighbour's comment
	}
	if hasComma {
		return []splice{insertAt(at, gap+text)}, nil
	}
	return []splice{insertAt(neighbour.end, ","), insertAt(at, gap+text)}, nil
}

func (d *Document) fillBrackets(n *Node, values []Value) splice {
	inside := span{n.at.start + 1, n.at.end - 1}
	if !isBlank(d.Text[inside.start:inside.end]) {
		inside.end = inside.start // keep the comment
	}
	if d.Syntax != JSON || isScalar(values[0]) || len(d.lineStarts) <= 2 && n != d.Root {
		return splice{inside, strings.Join(d.renderEach(values, layout{inBrackets: true}), ", ")}
	}
	outer := d.indentOf(n.at.start)
	style := layout{multiline: true, indent: outer + d.indentUnit(), inBrackets: true}
	gap := d.newline() + style.indent
	return splice{inside, gap + strings.Join(d.renderEach(values, style), ","+gap) + d.newline() + outer}
}

func (d *Document) removeFromBrackets(n *Node, index, count int) ([]splice, error) {
	spans, known := elements(n)
	if !known {
		return nil, ErrLayout
	}
	at := span{spans[index].start, spans[index+count-1].end}
	var splices []splice
	comma, hasComma := d.commaAfter(at.end)
	if hasComma && isBlank(d.Text[at.end:comma]) {
		at.end = comma + 1
	} else if hasComma {
		splices = append(splices, splice{span{comma, comma + 1}, ""})
	} else if index > 0 {
		comma, _ = d.commaAfter(spans[index-1].end)
		splices = append(splices, splice{span{comma, comma + 1}, ""})
	}
	inside := span{n.at.start + 1, n.at.end - 1}
	switch {
	case isBlank(d.Text[inside.start:at.start]) && isBlank(d.Text[at.end:inside.end]):
		return []splice{{inside, ""}}, nil
	case d.startsLine(at.start) && isBlank(d.Text[at.end:d.lineEnd(at.end)]):
		return append(splices, d.cut(at)), nil
	case index == 0 || d.startsLine(at.start):
		for isSpace(d.Text[at.end]) {
			at.end++
		}
	default:
		for d.Text[at.start-1] == ' ' {
			at.start--
		}
	}
	return append(splices, splice{at, ""}), nil
}

func (d *Document) commaAfter(offset int) (int, bool) {
	offset = d.skipSpace(offset)
	return offset, offset < len(d.Text) && d.Text[offset] == ','
}

// skipSpace returns the first offset from i on that is neither white space nor comment.
func (d *Document) skipSpace(i int) int {
	if d.Syntax == JSON {
		return d.skipJSONSpace(i)
	}
	for i < len(d.Text) && (isSpace(d.Text[i]) || d.Text[i] == '#') {
		if d.Text[i] == '#' {
			i = d.lineEnd(i)
		} else {
			i++
		}
	}
	return i
}

// cut removes a range, and its lines with it if nothing else is on them.
func (d *Document) cut(at span) splice {
	end := d.lineEnd(at.end)
	if !d.startsLine(at.start) || !isBlank(d.Text[at.end:end]) {
		return splice{at, ""}
	}
	// The line break before goes, since the last line may have none after.
	if line := d.lineAt(at.start); line > 1 {
		return splice{span{d.lineEnd(d.lineStarts[line-2]), end}, ""}
	}
	return splice{span{0, min(end+len(d.newline()), len(d.Text))}, ""}
}

// appendLines adds text at the end of the document, after a blank line if apart is set.
func (d *Document) appendLines(text string, apart bool) splice {
	if apart && len(d.Text) > 0 {
		text = d.newline() + text
	}
	if d.lineStart(len(d.Text)) < len(d.Text) {
		return insertAt(len(d.Text), d.newline()+text)
	}
	return insertAt(len(d.Text), text+d.newline())
}

func (d *Document) startsLine(offset int) bool { return isBlank(d.Text[d.lineStart(offset):offset]) }

func (d *Document) indentOf(offset int) string {
	line := d.Text[d.lineStart(offset):offset]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

// indentUnit is one level of the document's own indentation.
func (d *Document) indentUnit() string {
	if members := d.Root.Members; len(members) > 0 && d.indentOf(members[0].at.start) != "" {
		return d.indentOf(members[0].at.start)
	}
	return "  "
}

// newline is the document's first line end.
func (d *Document) newline() string {
	if len(d.lineStarts) == 1 {
		return "\n"
	}
	return string(d.Text[d.lineEnd(0):d.lineStarts[1]])
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }
