package jsontree

// cursor walks the children of an array or object in canonical text.
type cursor struct {
	parent     Value
	key, value Value // the value is absent past the last child
}

// children returns a cursor on v's first child. If v is not a container of that kind, there is none.
func (v Value) children(kind Kind) cursor {
	c := cursor{parent: v}
	if v.Kind == kind && (kind == Array || kind == Object) {
		c.read(v.start + len("["))
	}
	return c
}

func (c *cursor) next() {
	if c.value.Exists() {
		c.read(c.value.end + len(","))
	}
}

func (c *cursor) read(at int) {
	doc := c.parent.doc
	if at >= c.parent.end-len("]") {
		c.key, c.value = Value{}, Value{}
		return
	}
	if c.parent.Kind == Object {
		c.key = doc.value(at, doc.end(at))
		at = c.key.end + len(":")
	}
	c.value = doc.value(at, doc.end(at))
}

// compare orders two cursors by their keys. One that is past its last member comes after the other.
func (c *cursor) compare(other *cursor) int {
	switch {
	case !c.key.Exists():
		return 1
	case !other.key.Exists():
		return -1
	}
	return compareKeys(c.key.JSON(), other.key.JSON())
}

func (d *document) value(start, end int) Value {
	kind := Number
	switch d.text[start] {
	case '"':
		kind = String
	case '{':
		kind = Object
	case '[':
		kind = Array
	case 't', 'f':
		kind = Bool
	case 'n':
		kind = Null
	}
	return Value{Kind: kind, doc: d, start: start, end: end}
}

// mark returns v's entry in the index, if it has one.
func (v Value) mark() (mark, bool) {
	if v.Kind != Array && v.Kind != Object || v.end-v.start < markedLength {
		return mark{}, false
	}
	m := v.doc.markFrom(v.start)
	return m, m.start == v.start
}
