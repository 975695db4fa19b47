// Package catalog models what an MCP server advertises, and gives each definition its digest.
package catalog

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// Kind is the sort of thing that a definition describes.
type Kind string

const (
	Launch           Kind = "launch"
	Instructions     Kind = "instructions"
	Tool             Kind = "tool"
	Prompt           Kind = "prompt"
	ResourceTemplate Kind = "resourceTemplate"
	// Skill is an entry of skills/list. ListedResource is how resources/list shows a skill's file or an app's page,
	// and ResourceContent is what resources/read gives for one.
	Skill           Kind = "skill"
	ListedResource  Kind = "listedResource"
	ResourceContent Kind = "resourceContent"
	// File is the only kind that a skill, a plugin or an instruction file has.
	File Kind = "file"
)

// Kinds lists every kind, in the order of reports.
var Kinds = []Kind{Launch, Instructions, Tool, Prompt, ResourceTemplate, Skill, ListedResource, ResourceContent, File}

// ListedKinds are the kinds that a server sends as paged lists.
var ListedKinds = []Kind{Tool, Prompt, ResourceTemplate}

// Single reports whether a server has at most one definition of this kind. It is named after the kind.
func (k Kind) Single() bool { return k == Launch || k == Instructions }

// Field is the JSON key under which definitions of this kind stand, on the wire and in our files.
func (k Kind) Field() string {
	if k.Single() {
		return string(k)
	}
	return string(k) + "s"
}

// Digest identifies a definition's exact content: "sha256-" and the unpadded base64url of its hash.
type Digest string

// Sum returns the digest of canonical JSON.
func Sum(canonical []byte) Digest {
	sum := sha256.Sum256(canonical)
	return Digest("sha256-" + base64.RawURLEncoding.EncodeToString(sum[:]))
}

// Definition is one thing that a server advertises. Treat it as immutable.
type Definition struct {
	Kind   Kind
	Name   string
	JSON   jsontext.Value // canonical; a string for instructions, else an object
	Digest Digest
	// Ambiguity says, in our own words, why two parsers might read the definition differently.
	// Such a definition matches no pin and cannot be approved.
	Ambiguity string
}

const (
	repeatedKey  = "it repeats a JSON key"
	repeatedName = "its name is listed more than once"
)

// ErrNoName marks an item of a list that is not an object with a name.
var ErrNoName = errors.New("not an object")

// SameDigests reports whether two lists hold the same definitions in the same order.
func SameDigests(a, b []Definition) bool {
	return slices.EqualFunc(a, b, func(x, y Definition) bool { return x.Digest == y.Digest })
}

// Parse reads one raw definition of the given kind.
func Parse(kind Kind, raw []byte) (Definition, error) {
	text, err := jsontree.Canonicalize(raw)
	repeatsKey := errors.Is(err, jsontree.ErrDuplicateKey)
	if err != nil && !repeatsKey {
		return Definition{}, err
	}
	written, hasCaseVariant := findName(text, kind.NameKey())
	name, err := nameOf(kind, text, written)
	if err != nil {
		return Definition{}, err
	}
	def := Definition{Kind: kind, Name: name, JSON: text}
	if repeatsKey || hasCaseVariant {
		// The canonical form holds one reading only, so it must not lend its digest.
		def.Ambiguity = repeatedKey
		def.Digest = Sum(slices.Concat([]byte(repeatedKey), raw))
		return def, nil
	}
	def.Digest = Sum(def.JSON)
	return def, nil
}

// nameOf returns a definition's name, or an error if the definition has the wrong shape for its kind.
func nameOf(kind Kind, text, written jsontext.Value) (string, error) {
	switch {
	case kind == Instructions && text.Kind() != '"':
		return "", errors.New("not a string")
	case kind == Launch && text.Kind() != '{':
		return "", errors.New("not an object")
	case kind.Single():
		return string(kind), nil
	}
	if written.Kind() != '"' || string(written) == `""` {
		return "", fmt.Errorf("%w with a %q", ErrNoName, kind.NameKey())
	}
	// Names are map keys and command-line words, so they are made valid UTF-8.
	return strings.ToValidUTF8(jsontree.Unquote(written), "\uFFFD"), nil
}

// findName returns the value under a key in canonical text, and whether that key stands in another case too.
func findName(text []byte, name string) (written jsontext.Value, hasCaseVariant bool) {
	nameKey := `"` + name + `"`
	s := jsontree.Scan(text)
	_ = s.Fields(func(key jsontext.Value) error { // what is not an object has no name
		value, err := s.Raw()
		if string(key) == nameKey {
			written = value
		} else if bytes.EqualFold(key, []byte(nameKey)) {
			hasCaseVariant = true
		}
		return err
	})
	return written, hasCaseVariant
}

// ParseList reads a JSON array of definitions.
func ParseList(kind Kind, array []byte) ([]Definition, error) {
	items, err := jsontree.Split(array)
	if len(items) > MaxDefinitions || errors.Is(err, jsontree.ErrTooManyItems) {
		return nil, ErrTooManyDefinitions
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", kind.Field(), err)
	}
	defs := make([]Definition, len(items))
	for i, item := range items {
		if defs[i], err = ParseServed(kind, item); err != nil {
			return nil, fmt.Errorf("%s, item %d: %w", kind.Field(), i+1, err)
		}
	}
	return defs, nil
}

// ParseInstructions reads the instructions field of a handshake. Absent, null and empty all mean none.
func ParseInstructions(raw jsontext.Value) ([]Definition, error) {
	if len(raw) == 0 || raw.Kind() == 'n' || string(raw) == `""` {
		return nil, nil
	}
	def, err := Parse(Instructions, raw)
	if err != nil {
		return nil, fmt.Errorf("instructions: %w", err)
	}
	return []Definition{def}, nil
}

// Tree returns the definition's content.
func (d Definition) Tree() jsontree.Value { return jsontree.View(d.JSON) }

// Description returns the top-level description, or the text of instructions or of a file.
func (d Definition) Description() string {
	switch d.Kind {
	case Instructions:
		return d.Tree().Str()
	case File, ResourceContent:
		return d.Tree().Get("text").Str()
	}
	return d.Tree().Get("description").Str()
}
