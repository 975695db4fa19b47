package drift

import (
	"strconv"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

type value = jsontree.Value

// pair is the old and the new value at one place in a definition.
// A function that compares one adds its edits to the comparison, and returns their classes.
type pair struct {
	path          string
	before, after value
	comparison    *comparison
}

// both reports whether the old and the new value each pass the test.
func (p pair) both(test func(value) bool) bool { return test(p.before) && test(p.after) }

// with returns the same place with other values.
func (p pair) with(before, after value) pair {
	p.before, p.after = before, after
	return p
}

func (p pair) length() int { return len(p.before.JSON()) + len(p.after.JSON()) }

func (p pair) edit(class Class) classes { return p.editOf(classesOf(class)) }

// editOf tells the whole pair as one edit, which stands for edits of these classes.
func (p pair) editOf(found classes) classes {
	edit := Edit{Path: p.path, Class: found.highest(), Old: p.before.JSON(), New: p.after.JSON(), covers: found}
	p.comparison.add(edit)
	return found
}

// children yields each key or index under which two objects, or two arrays, differ.
func (p pair) children(yield func(key string, child pair) bool) {
	for d := range jsontree.Differences(p.before, p.after) {
		if !yield(d.Key, pair{jsontree.Child(p.path, d.Key), d.A, d.B, p.comparison}) {
			return
		}
	}
	i := -1
	for before, after := range jsontree.Zip(p.before, p.after) {
		i++
		if before.Equal(after) {
			continue
		}
		index := strconv.Itoa(i)
		if !yield(index, pair{p.path + "/" + index, before, after, p.comparison}) {
			return
		}
	}
}

// each compares the children of p. If their edits are too many to keep, it tells p as one edit in their place.
func (p pair) each(compare func(key string, child pair) classes) classes {
	c := p.comparison
	first := len(c.edits)
	var found classes
	coarse := false
	for key, child := range p.children {
		if !c.mayVisit(child) {
			c.dropFrom(first)
			return p.editOf(everyClass)
		}
		found |= compare(key, child)
		coarse = coarse || c.isOverfull()
		if coarse {
			c.dropFrom(first)
		}
	}
	if coarse {
		return p.editOf(found)
	}
	return found
}

// members compares two optional objects key by key. Leaving one out is the same as leaving it empty.
func (p pair) members(otherwise Class, compare func(key string, member pair) classes) classes {
	if !p.both(func(v value) bool { return unset(v) || v.Kind == jsontree.Object }) {
		return p.edit(otherwise)
	}
	if found := p.each(compare); found != 0 {
		return found
	}
	return p.edit(Equivalent)
}
