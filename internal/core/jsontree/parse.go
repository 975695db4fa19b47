package jsontree

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"
)

// Parse reads one JSON value into a canonical copy. Bytes that are not UTF-8 become U+FFFD, as they do in clients.
// With ErrDuplicateKey the value is returned too, holding the last of the repeated keys. Keys that differ only in a
// lone surrogate count as repeated, since many parsers read every one of those as U+FFFD.
func Parse(data []byte) (Value, error) { return parse(data, MaxDepth) }

// Read is Parse for JSON that was already checked, or whose faults don't matter: bad input is absent.
func Read(data []byte) Value {
	v, _ := Parse(data)
	return v
}

// View is Read for canonical JSON that will not change, such as a definition or a side of an edit. It makes no copy.
func View(canonical []byte) Value { return view(canonical, MaxDepth) }

func view(canonical []byte, maxDepth int) Value {
	x := indexer{Scanner: Scan(canonical), maxDepth: maxDepth}
	doc, err := x.index()
	switch {
	case err != nil:
		return Value{}
	case x.length != len(canonical): // a cursor cannot walk over white space
		return Read(canonical)
	}
	return doc.root()
}

func parse(data []byte, maxDepth int) (Value, error) {
	canonical, err := canonicalize(data, maxDepth)
	if canonical == nil {
		return Value{}, err
	}
	return view(canonical, maxDepth), err
}

// Canonicalize is Parse for a caller that wants only the text.
func Canonicalize(data []byte) ([]byte, error) { return canonicalize(data, MaxDepth) }

func canonicalize(data []byte, maxDepth int) ([]byte, error) {
	x := indexer{Scanner: Scan(data), maxDepth: maxDepth, measures: true}
	source, err := x.index()
	if err != nil {
		return nil, err
	}
	w := rewriter{Scanner: Scan(data), source: source, validUTF8: utf8.Valid(data)}
	if !w.validUTF8 {
		x.growth += repairGrowth(data)
	}
	w.out = make([]byte, 0, x.length+x.growth)
	w.value()
	if cap(w.out) > 2*len(w.out) {
		w.out = bytes.Clone(w.out) // what is kept must be about as large as what the limits count
	}
	if w.sawDuplicate {
		return w.out, ErrDuplicateKey
	}
	return w.out, nil
}

// rewriter writes valid JSON in canonical form. It sorts the places of an object's keys and then writes the members,
// so that nothing is moved once it is written.
type rewriter struct {
	Scanner
	source       document
	validUTF8    bool
	out          []byte
	keys         []int // the offsets of the keys of the objects that are open, innermost last
	sawDuplicate bool
}

func (w *rewriter) value() {
	switch w.PeekKind() {
	case '{':
		w.object()
	case '[':
		w.array()
	case '"':
		w.string()
	case '0':
		w.out = appendNumber(w.out, w.step())
	default:
		w.out = append(w.out, w.step()...)
	}
}

func (w *rewriter) string() {
	quote := w.at + 1 + plainPrefix(w.data[w.at+1:])
	if !w.validUTF8 || w.data[quote] != '"' {
		w.out = appendString(w.out, w.step())
		return
	}
	w.out = append(w.out, w.data[w.at:quote+1]...)
	w.at = quote + 1
}

// step moves past the next value, and returns its text.
func (w *rewriter) step() []byte {
	w.peek()
	start := w.at
	w.at = w.source.end(start)
	return w.data[start:w.at]
}

func (w *rewriter) array() {
	w.copy('[')
	for more := w.peek() != ']'; more; more = w.copy(',') {
		w.value()
	}
	w.copy(']')
}

// copy writes a punctuation mark if that comes next.
func (w *rewriter) copy(c byte) bool {
	if !w.take(c) {
		return false
	}
	w.out = append(w.out, c)
	return true
}

func (w *rewriter) object() {
	keys := w.sortKeys()
	end := w.at
	w.out = append(w.out, '{')
	for i, key := range keys {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		w.at = key
		w.value()
		w.copy(':')
		w.value()
	}
	w.out = append(w.out, '}')
	w.at = end
	w.keys = w.keys[:len(w.keys)-len(keys)]
}

// sortKeys moves past an object, and returns the offsets of the keys to write, in canonical order.
func (w *rewriter) sortKeys() []int {
	const usualKeys = 16 // of the objects inside, so that an ordinary definition needs one list
	first := len(w.keys)
	if m := w.source.markFrom(w.at); m.start == w.at {
		w.keys = withRoom(w.keys, m.children+usualKeys)
	}
	w.take('{')
	for more := w.peek() != '}'; more; more = w.take(',') {
		w.peek()
		w.keys = append(withRoom(w.keys, 1), w.at)
		w.step()
		w.take(':')
		w.step()
	}
	w.take('}')
	keys := w.keys[first:]
	if slices.ContainsFunc(keys, func(at int) bool { return hasLoneSurrogate(w.data[at:]) }) {
		keys = w.sortUnique(keys, compareRepaired)
	}
	keys = w.sortUnique(keys, compareKeys)
	w.keys = w.keys[:first+len(keys)]
	return keys
}

// sortUnique sorts the offsets of keys, and leaves out all but the last of those that compare as equal.
func (w *rewriter) sortUnique(keys []int, compare func(a, b []byte) int) []int {
	order := func(a, b int) int { return compare(w.data[a:], w.data[b:]) }
	// Of equal keys the last is put first, which is the one that Compact keeps.
	slices.SortFunc(keys, func(a, b int) int { return cmp.Or(order(a, b), b-a) })
	unique := slices.CompactFunc(keys, func(a, b int) bool { return order(a, b) == 0 })
	w.sawDuplicate = w.sawDuplicate || len(unique) < len(keys)
	return unique
}
