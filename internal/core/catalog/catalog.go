package catalog

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// Limits on one server's catalog.
const (
	MaxDefinitions = 50_000
	MaxPages       = 2_000
	// MaxBytes bounds one list over all its pages. A larger one could not fit in a lock.
	MaxBytes = 256 << 20
)

var (
	ErrTooManyDefinitions = errors.New("the catalog has more than 50,000 definitions")
	ErrTooManyPages       = errors.New("incomplete catalog: the list has more than 2,000 pages")
	ErrTooLarge           = errors.New("incomplete catalog: the list is larger than 256 MiB")
	ErrRepeatedCursor     = errors.New("incomplete catalog: the server repeated a page cursor")
)

// Catalog is one server's definitions by kind, each part sorted by name and with no name twice.
// A kind that is missing was not looked at; an empty one was, and has no definitions. Fill it with Set.
type Catalog map[Kind][]Definition

// Set makes defs the catalog's part of that kind. Definitions that share a name become one. That is marked
// ambiguous unless they are copies, which have only one reading.
func (c Catalog) Set(kind Kind, defs []Definition) {
	sorted := slices.Clone(defs)
	slices.SortFunc(sorted, func(a, b Definition) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Digest, b.Digest))
	})
	sorted = slices.CompactFunc(sorted, func(a, b Definition) bool { return a.Name == b.Name && a.Digest == b.Digest })
	part := sorted[:0]
	for _, def := range sorted {
		if n := len(part); n > 0 && part[n-1].Name == def.Name {
			part[n-1].Ambiguity = repeatedName
			part[n-1].Digest = Sum([]byte(part[n-1].Digest + def.Digest))
			continue
		}
		part = append(part, def)
	}
	c[kind] = part
}

// HasCopies reports whether a list has one and the same definition twice.
func HasCopies(defs []Definition) bool {
	seen := make(map[Digest]bool, len(defs))
	for _, def := range defs {
		seen[def.Digest] = true
	}
	return len(seen) < len(defs)
}

// Has reports whether the catalog says anything about that kind.
func (c Catalog) Has(kind Kind) bool {
	_, has := c[kind]
	return has
}

// Find returns the definition with that name, or nil.
func (c Catalog) Find(kind Kind, name string) *Definition {
	i, found := slices.BinarySearchFunc(c[kind], name, func(d Definition, name string) int {
		return strings.Compare(d.Name, name)
	})
	if !found {
		return nil
	}
	return &c[kind][i]
}

// All returns every definition, by kind and then name, and last those of ForApps.
func (c Catalog) All() []Definition {
	var count int
	for _, defs := range c {
		count += len(defs)
	}
	all := slices.Grow([]Definition(nil), count)
	for _, kind := range Kinds {
		all = append(all, c[kind]...)
	}
	return append(all, c[ForApps]...)
}

// CheckSize fails if the catalog has more definitions than the limit.
func (c Catalog) CheckSize() error {
	if len(c[Tool])+len(c[Prompt])+len(c[ResourceTemplate]) > MaxDefinitions {
		return ErrTooManyDefinitions
	}
	return nil
}

// Pages collects one paged list, and stops a server that would page for ever.
type Pages struct {
	Definitions []Definition
	cursors     map[Digest]bool // those given out so far, hashed since a cursor can be of any length
	bytes       int             // the size of the pages
}

// EndsWith reports whether a page is the last although it has a cursor: it follows some definitions, has none,
// and leads nowhere new.
func (p *Pages) EndsWith(page []Definition, nextCursor string) bool {
	return len(page) == 0 && len(p.Definitions) > 0 && p.cursors[Sum([]byte(nextCursor))]
}

// Add takes the next page, the size of the message that held it, and the cursor that follows it, which is "" on the
// last page. All that the message holds counts, and so does any growth in canonical form.
func (p *Pages) Add(page []Definition, messageSize int, nextCursor string) error {
	if p.Definitions == nil {
		p.Definitions = slices.Clip(page) // most lists have one page, which needs no copy
	} else {
		p.Definitions = append(p.Definitions, page...)
	}
	canonicalSize := 0
	for _, def := range page {
		canonicalSize += len(def.JSON)
	}
	p.bytes += max(messageSize, canonicalSize)
	cursor := Sum([]byte(nextCursor))
	switch {
	case len(p.Definitions) > MaxDefinitions:
		return ErrTooManyDefinitions
	case p.bytes > MaxBytes:
		return ErrTooLarge
	case nextCursor == "":
		return nil
	case p.cursors[cursor]:
		return ErrRepeatedCursor
	case len(p.cursors)+1 >= MaxPages:
		return ErrTooManyPages
	}
	if p.cursors == nil {
		p.cursors = map[Digest]bool{}
	}
	p.cursors[cursor] = true
	return nil
}
