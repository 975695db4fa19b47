// Package drift says how two definitions differ, and how much each difference matters.
package drift

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// Class ranks an edit. A higher class matters more.
type Class int

const (
	Unclassed  Class = iota // of a definition that was added or removed whole
	Equivalent              // the same meaning, and no new text
	Wording                 // text changed
	Compatible              // a schema changed; old calls and new results stay valid
	Breaking                // any other schema change, and whatever we cannot prove compatible
	Authority               // behaviour hints, launch, _meta and unknown fields
)

var classNames = [...]string{"", "equivalent", "wording", "compatible", "breaking", "authority"}

func (c Class) String() string { return classNames[c] }

// MarshalText writes the class by name.
func (c Class) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText reads a class by name.
func (c *Class) UnmarshalText(name []byte) error {
	i := slices.Index(classNames[:], string(name))
	if i < 0 {
		return fmt.Errorf("unknown class %q", name)
	}
	*c = Class(i)
	return nil
}

// Type says what happened to a definition.
type Type string

const (
	Added   Type = "added"
	Removed Type = "removed"
	Changed Type = "changed"
)

// Edit is one difference inside a definition.
type Edit struct {
	Path  string         `json:"path"` // a JSON Pointer
	Class Class          `json:"class"`
	Old   jsontext.Value `json:"old,omitzero"` // nil if absent
	New   jsontext.Value `json:"new,omitzero"`
	// Safer marks a behaviour hint that now claims more safety than before.
	Safer bool `json:"-"`

	// covers holds the classes of the edits that this one stands for, where they were too many to tell one by one.
	covers classes
}

// Change is a definition that was added, removed or changed.
type Change struct {
	Server string       `json:"server"`
	Kind   catalog.Kind `json:"kind"`
	Name   string       `json:"name"`
	Type   Type         `json:"change"`
	Class  Class        `json:"class,omitzero"` // that of the highest edit, unless the kind or an ambiguity sets it
	Fields []string     `json:"fields"`         // the top-level keys that differ, sorted; of very many, the first
	Edits  []Edit       `json:"edits"`
	// Ambiguity is set when the new definition can be read in more than one way.
	Ambiguity string `json:"ambiguous,omitzero"`

	Old *catalog.Definition `json:"-"` // nil if added
	New *catalog.Definition `json:"-"` // nil if removed
	// RenamedFrom is set on an added file, and RenamedTo on the removed one that it was. MarkRenames sets both.
	RenamedFrom *catalog.Definition `json:"-"`
	RenamedTo   string              `json:"renamedTo,omitzero"`
	// Approved is what the server had before, or nil if that is not known.
	Approved Approved `json:"-"`
}

// Approved is all the definitions that some changes are measured from. It is a pointer, and so can be a map's key.
type Approved interface{ All() []catalog.Definition }

// Between describes the change from before to after, either of which may be nil.
// It is for definitions whose digests differ.
func Between(server string, before, after *catalog.Definition) Change {
	c := Change{Server: server, Type: Changed, Old: before, New: after}
	subject := after
	switch {
	case before == nil:
		c.Type = Added
	case after == nil:
		c.Type, subject = Removed, before
	default:
		c.Fields, c.Edits = compareDefinitions(*before, *after)
		c.Class = highest(c.Edits)
	}
	c.Kind, c.Name = subject.Kind, subject.Name
	switch {
	case after != nil && after.Ambiguity != "":
		c.Ambiguity, c.Class = after.Ambiguity, Authority
	case c.Type == Changed && before.Ambiguity != "":
		c.Class = Authority
	case c.Kind == catalog.Instructions:
		c.Class = Wording
	case c.Kind == catalog.Launch:
		c.Class = Authority
	}
	return c
}

func highest(edits []Edit) Class {
	class := Unclassed
	for _, edit := range edits {
		class = max(class, edit.Class)
	}
	return class
}

// Matters reports whether the change is more than an equivalent spelling.
func (c Change) Matters() bool { return c.Class != Equivalent }

// Holdable reports whether calls made from the old definition may still run under the hold policy.
func (c Change) Holdable() bool {
	if c.Kind == catalog.File || c.Kind.IsResource() { // nothing calls these
		return false
	}
	return c.Type == Changed && c.Ambiguity == "" && !slices.ContainsFunc(c.Edits, func(e Edit) bool {
		return e.Class > Compatible && !e.Safer
	})
}

// Material returns the edits that are more than equivalent spellings.
func (c Change) Material() []Edit {
	return slices.DeleteFunc(slices.Clone(c.Edits), func(e Edit) bool { return e.Class == Equivalent })
}

// Catalogs lists the changes from before to after. A kind that after doesn't mention is not compared.
func Catalogs(server string, before, after catalog.Catalog) []Change {
	changes := changesOfKinds(server, before, after)
	if len(before[catalog.ForApps])+len(after[catalog.ForApps]) == 0 {
		return changes
	}
	for _, c := range changesOfKinds(server, before.WithApps(), after.WithApps()) {
		if before.FindForApps(c.Kind, c.Name) != nil || after.FindForApps(c.Kind, c.Name) != nil {
			changes = append(changes, c)
		}
	}
	return changes
}

func changesOfKinds(server string, before, after catalog.Catalog) []Change {
	var changes []Change
	for _, kind := range catalog.Kinds {
		if !after.Has(kind) {
			continue
		}
		for _, name := range names(before[kind], after[kind]) {
			was, is := before.Find(kind, name), after.Find(kind, name)
			if was == nil || is == nil || was.Digest != is.Digest {
				change := Between(server, was, is)
				change.Approved = &before
				changes = append(changes, change)
			}
		}
	}
	MarkRenames(changes)
	return changes
}

func names(parts ...[]catalog.Definition) []string {
	var all []string
	for _, def := range slices.Concat(parts...) {
		all = append(all, def.Name)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
