package catalog

import (
	"cmp"
	"maps"
	"slices"
)

// ForApps is a part of a Catalog that is no kind. It holds the definitions that a server sends only to a client that
// supports MCP Apps, or sends it in another form. Each has its own kind, and is pinned as a variant of that.
const ForApps Kind = "forApps"

// SetForApps adds to a plain client's catalog all in which another catalog differs from it.
func (c Catalog) SetForApps(sent Catalog) {
	delete(c, ForApps)
	for _, def := range sent.All() {
		if plain := c.Find(def.Kind, def.Name); plain == nil || plain.Digest != def.Digest {
			c[ForApps] = append(c[ForApps], def)
		}
	}
	slices.SortFunc(c[ForApps], compareDefinitions)
}

// OnlyForApps returns the part ForApps as a catalog of its own.
func (c Catalog) OnlyForApps() Catalog { return Catalog{}.with(c[ForApps]) }

// WithApps returns the catalog in which the forms for a client that supports Apps take the place of the others.
func (c Catalog) WithApps() Catalog { return c.WithoutApps().with(c[ForApps]) }

// FindForApps is Find for the part ForApps.
func (c Catalog) FindForApps(kind Kind, name string) *Definition {
	wanted := Definition{Kind: kind, Name: name}
	if i, found := slices.BinarySearchFunc(c[ForApps], wanted, compareDefinitions); found {
		return &c[ForApps][i]
	}
	return nil
}

func compareDefinitions(a, b Definition) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
}

// Lists reports whether any client is sent a definition of that name.
func (c Catalog) Lists(kind Kind, name string) bool {
	return c.Find(kind, name) != nil || c.FindForApps(kind, name) != nil
}

// WithoutApps returns the catalog without the part ForApps.
func (c Catalog) WithoutApps() Catalog {
	plain := maps.Clone(c)
	delete(plain, ForApps)
	return plain
}

// with puts definitions into c, in place of those that have their names.
func (c Catalog) with(defs []Definition) Catalog {
	byKind := map[Kind][]Definition{}
	for _, def := range defs {
		byKind[def.Kind] = append(byKind[def.Kind], def)
	}
	for kind, part := range byKind {
		earlier := c[kind]
		c.Set(kind, part)
		isReplaced := func(def Definition) bool { return c.Find(kind, def.Name) != nil }
		c.Set(kind, slices.Concat(part, slices.DeleteFunc(slices.Clone(earlier), isReplaced)))
	}
	return c
}

// HasPage reports whether the definition is a tool that a client shows with an app's page.
func (d Definition) HasPage() bool { return d.Kind == Tool && len(d.Links()) > 0 }
