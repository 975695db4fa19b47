package jsontree

import (
	"bytes"
	"slices"
	"sort"
)

// Set is a set of values that all stand in one text. It holds their places, which take far less than a map would.
// The zero Set is empty. Adding to it between lookups is slow.
type Set struct {
	doc    *document
	places []place
	sorted bool // and without repeats
}

// place is where a value stands. No text that we accept comes near 4 GiB.
type place struct{ start, end uint32 }

// Add adds a value.
func (s *Set) Add(v Value) {
	if s.doc != nil && s.doc != v.doc {
		panic("jsontree: a set's values are from different texts")
	}
	if len(s.places) == cap(s.places) {
		// Repeats are dropped before the list grows, so that a long run of one short value takes no room.
		s.sort()
		if len(s.places) >= cap(s.places)/2 {
			s.places = append(make([]place, 0, max(8, 2*cap(s.places))), s.places...)
		}
	}
	s.doc, s.sorted = v.doc, false
	s.places = append(s.places, place{uint32(v.start), uint32(v.end)})
}

// AddItems adds the items of an array.
func (s *Set) AddItems(array Value) {
	for item := range array.Items() {
		s.Add(item)
	}
}

// AddKeys adds the keys of an object, as strings.
func (s *Set) AddKeys(object Value) {
	for c := object.children(Object); c.key.Exists(); c.next() {
		s.Add(c.key)
	}
}

// Has reports whether the set has a value equal to v, which may stand in any text.
func (s *Set) Has(v Value) bool { return v.Exists() && bytes.Equal(s.firstFrom(v.JSON()), v.JSON()) }

// HasString reports whether the set has that string.
func (s *Set) HasString(text string) bool {
	quoted := Quote(text)
	return bytes.Equal(s.firstFrom(quoted), quoted)
}

// HasPrefix reports whether the set has a string that starts with prefix.
func (s *Set) HasPrefix(prefix string) bool {
	opened := bytes.TrimSuffix(Quote(prefix), []byte(`"`))
	return bytes.HasPrefix(s.firstFrom(opened), opened)
}

// firstFrom returns the first value whose text does not sort before the given one, or nil.
func (s *Set) firstFrom(text []byte) []byte {
	s.sort()
	i := sort.Search(len(s.places), func(i int) bool { return bytes.Compare(s.text(s.places[i]), text) >= 0 })
	if i == len(s.places) {
		return nil
	}
	return s.text(s.places[i])
}

func (s *Set) text(p place) []byte { return s.doc.text[p.start:p.end] }

func (s *Set) sort() {
	if s.sorted {
		return
	}
	slices.SortFunc(s.places, func(a, b place) int { return bytes.Compare(s.text(a), s.text(b)) })
	s.places = slices.CompactFunc(s.places, func(a, b place) bool { return bytes.Equal(s.text(a), s.text(b)) })
	s.sorted = true
}
