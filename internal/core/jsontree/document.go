package jsontree

import (
	"cmp"
	"slices"
)

// document is valid JSON with a sparse index, which lets a reader step over a large value without reading it.
//
// An array or object is marked if stepping over it would otherwise mean reading markedLength bytes, not counting
// the marked values inside it. So every step is short at any depth, and every mark stands for bytes of its own,
// which keeps the index a fraction of the text.
type document struct {
	text  []byte
	marks []mark // in the order of their starts
	keys  []int  // the offset of every key of every marked object; only for canonical text
}

type mark struct {
	start, end int
	children   int
	firstKey   int // where an object's run of document.keys starts
}

const (
	markedLength = 128
	// A jump over a marked value counts as reading this many bytes.
	jumpLength = 16
)

// markFrom returns the first mark at or after an offset. If there is none, its start is the end of the text.
func (d *document) markFrom(at int) mark {
	low, high := 0, len(d.marks)
	for low < high {
		if middle := (low + high) / 2; d.marks[middle].start < at {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == len(d.marks) {
		return mark{start: len(d.text)}
	}
	return d.marks[low]
}

// end returns the offset just past the value that starts at an offset.
func (d *document) end(at int) int {
	switch d.text[at] {
	case '"':
		return d.endOfString(at)
	case '[', '{':
		return d.endOfContainer(at)
	}
	for at < len(d.text) && d.text[at] > ' ' && d.text[at] != ',' && d.text[at] != ']' && d.text[at] != '}' {
		at++
	}
	return at
}

func (d *document) endOfString(at int) int {
	for at++; ; at += len(`\"`) {
		at += plainPrefix(d.text[at:])
		if d.text[at] == '"' {
			return at + 1
		}
	}
}

func (d *document) endOfContainer(at int) int {
	next := d.markFrom(at)
	if next.start == at {
		return next.end
	}
	for depth := 0; ; {
		switch c := d.text[at]; {
		case at == next.start:
			at = next.end
			next = d.markFrom(at)
			continue
		case c == '"':
			at = d.endOfString(at)
			continue
		case c == '[', c == '{':
			depth++
		case c == ']', c == '}':
			depth--
		}
		at++
		if depth == 0 {
			return at
		}
	}
}

// root indexes the keys of a canonical document, and returns its value.
func (d *document) root() Value {
	count := 0
	for _, m := range d.marks {
		if d.text[m.start] == '{' {
			count += m.children
		}
	}
	d.keys = make([]int, 0, count)
	for i, m := range d.marks {
		d.marks[i].firstKey = len(d.keys)
		for c := d.value(m.start, m.end).children(Object); c.value.Exists(); c.next() {
			d.keys = append(d.keys, c.key.start)
		}
	}
	return d.value(0, len(d.text))
}

// indexer checks the grammar of a text, and finds its marks.
type indexer struct {
	Scanner
	maxDepth int
	measures bool // whether growth is wanted

	marks  []mark
	jumped int // how many of the bytes so far a reader is spared by the marks
	length int // of the text so far, without white space
	growth int // how much longer its numbers are in canonical form
}

// index reads the whole text.
func (x *indexer) index() (document, error) {
	if err := x.value(); err != nil {
		return document{}, err
	}
	slices.SortFunc(x.marks, func(a, b mark) int { return cmp.Compare(a.start, b.start) })
	return document{text: x.data, marks: x.marks}, x.End()
}

func (x *indexer) value() error {
	switch x.peek() {
	case '{':
		return x.container('}')
	case '[':
		return x.container(']')
	}
	start := x.at
	if !x.skipValue() {
		return x.fault()
	}
	x.length += x.at - start
	if x.measures && (x.data[start] == '-' || isDigit(x.data[start])) {
		x.growth += numberGrowth(x.data[start:x.at])
	}
	return nil
}

func (x *indexer) container(closing byte) error {
	if x.depth == x.maxDepth {
		return ErrTooDeep
	}
	m := mark{start: x.at}
	jumpedBefore := x.jumped
	x.at++
	x.depth++
	for more := x.peek() != closing; more; more = x.take(',') {
		if closing == '}' && !x.key() {
			return x.fault()
		}
		if err := x.value(); err != nil {
			return err
		}
		m.children++
	}
	x.depth--
	if !x.take(closing) {
		return x.fault()
	}
	x.length += len("[]") + max(0, m.children-1)
	m.end = x.at
	if unmarked := m.end - m.start - (x.jumped - jumpedBefore); unmarked >= markedLength {
		x.marks = append(withRoom(x.marks, 1), m)
		x.jumped += unmarked - jumpLength
	}
	return nil
}

// key moves past a key and its colon.
func (x *indexer) key() bool {
	key, isKey := x.Scanner.key()
	x.length += len(key) + len(":")
	return isKey && x.take(':')
}

// withRoom makes room for more elements, at least doubling a list that must grow.
// Append grows a long list in small steps, and leaves four times its size behind.
func withRoom[T any](list []T, more int) []T {
	if len(list)+more <= cap(list) {
		return list
	}
	return append(make([]T, 0, max(8, 2*cap(list), len(list)+more+more/8)), list...)
}
