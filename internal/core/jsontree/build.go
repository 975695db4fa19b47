package jsontree

// NewString returns the JSON string s.
func NewString(s string) Value { return View(Quote(s)) }

// NewArray returns the array of these items, but those that are absent.
func NewArray(items ...Value) Value {
	text := []byte{'['}
	for _, item := range items {
		if item.Exists() {
			text = append(separate(text), item.JSON()...)
		}
	}
	return view(append(text, ']'), maxNesting)
}

// NewObject returns the object of these members, but those that are absent. Of two with one key, the last is kept.
func NewObject(members ...Member) Value {
	text := []byte{'{'}
	for _, m := range members {
		if m.Value.Exists() {
			text = append(AppendQuote(separate(text), m.Key), ':')
			text = append(text, m.Value.JSON()...)
		}
	}
	v, _ := parse(append(text, '}'), maxNesting)
	return v
}

// Pruned returns v without the members and items that keep refuses, at any depth. An item's key is "".
func (v Value) Pruned(keep func(key string, child Value) bool) Value {
	return view(v.appendPruned(make([]byte, 0, len(v.JSON())), keep), maxNesting)
}

func (v Value) appendPruned(out []byte, keep func(key string, child Value) bool) []byte {
	if v.Kind != Array && v.Kind != Object {
		return append(out, v.JSON()...)
	}
	out = append(out, v.doc.text[v.start])
	for c := v.children(v.Kind); c.value.Exists(); c.next() {
		if !keep(c.key.Str(), c.value) {
			continue
		}
		out = separate(out)
		if c.key.Exists() {
			out = append(append(out, c.key.JSON()...), ':')
		}
		out = c.value.appendPruned(out, keep)
	}
	return append(out, v.doc.text[v.end-1])
}

// separate appends a comma, unless the array or object that is being written is still empty.
func separate(out []byte) []byte {
	if last := out[len(out)-1]; last == '[' || last == '{' {
		return out
	}
	return append(out, ',')
}
