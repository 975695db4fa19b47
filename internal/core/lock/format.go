package lock

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// Version is the latest version of the file format. A lock is written in the lowest version that can hold it.
const Version = 3

// ErrNewer marks a lock that a later mcptack wrote.
var ErrNewer = errors.New("it was written by a newer mcptack")

// The fields of these types are in the order of their keys, so that the file is sorted throughout.

type lockFile struct {
	RequireTerminal bool                   `json:"requireTerminal,omitzero"`
	Serial          int64                  `json:"serial,omitzero"`
	Servers         map[string]*serverFile `json:"servers"`
	Version         int                    `json:"version"`
}

type serverFile struct {
	Behaviour         *Profile            `json:"behaviour,omitzero"`
	Files             map[string]*pinFile `json:"files,omitempty"`
	Hold              bool                `json:"hold,omitzero"`
	Instructions      *pinFile            `json:"instructions,omitzero"`
	Launch            *pinFile            `json:"launch,omitzero"`
	ListedResources   map[string]*pinFile `json:"listedResources,omitempty"`
	Package           *Package            `json:"package,omitzero"`
	Places            []string            `json:"places,omitempty"`
	Prompts           map[string]*pinFile `json:"prompts,omitempty"`
	Rejected          []Rejection         `json:"rejected,omitempty"`
	Releases          []*Release          `json:"releases,omitempty"`
	ResourceContents  map[string]*pinFile `json:"resourceContents,omitempty"`
	ResourceTemplates map[string]*pinFile `json:"resourceTemplates,omitempty"`
	Scope             string              `json:"scope,omitzero"`
	Skills            map[string]*pinFile `json:"skills,omitempty"`
	Tools             map[string]*pinFile `json:"tools,omitempty"`
}

// pinFile holds the first variant in its own fields, and any others under Variants.
type pinFile struct {
	variantFile
	HeldDespite catalog.Digest `json:"heldDespiteFindings,omitzero"`
	Hold        bool           `json:"hold,omitzero"`
	Variants    []variantFile  `json:"variants,omitempty"`
}

type variantFile struct {
	Definition jsontext.Value `json:"definition"`
	Digest     catalog.Digest `json:"digest"`
}

// Marshal writes the lock. Equal locks give equal bytes.
func (l *Lock) Marshal() ([]byte, error) {
	file := lockFile{
		RequireTerminal: l.RequireTerminal,
		Serial:          l.Serial,
		Servers:         map[string]*serverFile{},
		Version:         l.NeededVersion(),
	}
	for key, server := range l.Servers {
		file.Servers[key] = server.file()
	}
	return jsontree.MarshalIndent(file)
}

// NeededVersion returns the lowest version of the format that can hold the lock, and that it is written in.
func (l *Lock) NeededVersion() int {
	version := 1
	for _, server := range l.Servers {
		version = max(version, server.version())
	}
	return version
}

// version returns the lowest version of the format that can hold the server.
func (s *Server) version() int {
	if s.IsAddon() || s.pinsResources() {
		return 3
	}
	for _, pins := range s.pins {
		for _, pin := range pins {
			if pin.HeldDespite != "" {
				return 2
			}
		}
	}
	if s.IsFrozen() || s.needsSecondRecipe() {
		return 2
	}
	return 1
}

func (s *Server) file() *serverFile {
	pins := func(kind catalog.Kind) map[string]*pinFile {
		files := map[string]*pinFile{}
		for name, pin := range s.pins[kind] {
			variants := make([]variantFile, len(pin.Variants))
			for i, variant := range pin.Variants {
				if written, ok := pin.unmasked[i]; ok {
					variant = written
				}
				variants[i] = variantFile{variant.JSON, variant.Digest}
			}
			files[name] = &pinFile{variants[0], pin.HeldDespite, pin.Hold, variants[1:]}
		}
		return files
	}
	return &serverFile{
		Behaviour:         s.Behaviour,
		Files:             pins(catalog.File),
		Hold:              s.Hold,
		Instructions:      pins(catalog.Instructions)[string(catalog.Instructions)],
		Launch:            pins(catalog.Launch)[string(catalog.Launch)],
		ListedResources:   pins(catalog.ListedResource),
		Package:           s.Package,
		Places:            s.Places,
		Prompts:           pins(catalog.Prompt),
		Rejected:          slices.Concat(s.Rejected, s.Off(), s.keptMarks(), s.Unprobed(), s.resourcesMarks()),
		Releases:          s.Releases,
		ResourceContents:  pins(catalog.ResourceContent),
		ResourceTemplates: pins(catalog.ResourceTemplate),
		Scope:             s.Scope,
		Skills:            pins(catalog.Skill),
		Tools:             pins(catalog.Tool),
	}
}

// Parse reads a lock. The definitions are what was approved: each digest is worked out again from its text,
// so a lock written with another recipe keeps its meaning. Errors quote nothing from the file.
func Parse(data []byte) (*Lock, error) { return ParseSome(data, Selection{}) }

// A Selection is the part of a lock that a reader needs. Working out digests is most of the cost of reading one.
// The zero Selection is the whole lock.
type Selection struct {
	// Servers, if set, picks servers by their keys. The others are nil in the lock.
	Servers func(key string) bool
	// Tools, if set, picks tools of those servers. The others look as if they were not pinned, and so does the
	// content of resources.
	Tools func(key, name string) bool
}

// HasServer reports whether the server with that key is selected.
func (s Selection) HasServer(key string) bool { return s.Servers == nil || s.Servers(key) }

// ParseSome is Parse for a part of the lock. A lock that lacks the rest must never be saved.
func ParseSome(data []byte, wanted Selection) (*Lock, error) {
	var file lockFile
	if err := jsontree.Unmarshal(data, &file, json.RejectUnknownMembers(true)); err != nil {
		return nil, diagnose(data, err)
	}
	if err := checkVersion(file.Version); err != nil {
		return nil, err
	}
	l := New()
	l.RequireTerminal, l.Serial = file.RequireTerminal, file.Serial
	for key, entry := range file.Servers {
		if !wanted.HasServer(key) {
			l.Servers[key] = nil
			continue
		}
		if entry != nil && wanted.Tools != nil {
			maps.DeleteFunc(entry.Tools, func(name string, _ *pinFile) bool { return !wanted.Tools(key, name) })
			entry.ResourceContents = nil
		}
		server, err := entry.server()
		if err != nil {
			return nil, err
		}
		l.Servers[key] = server
	}
	return l, nil
}

func checkVersion(version int) error {
	switch {
	case version > Version:
		return fmt.Errorf("%w (format %d; this one reads %d)", ErrNewer, version, Version)
	case version < 1:
		return errors.New(`it has no "version", so it is not a lock`)
	}
	return nil
}

// diagnose finds the most useful cause for a lock that didn't decode.
func diagnose(data []byte, err error) error {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if bytes.HasPrefix(line, []byte("<<<<<<<")) || bytes.HasPrefix(line, []byte(">>>>>>>")) {
			return fmt.Errorf("line %d: it has unresolved merge conflict markers", number)
		}
	}
	var header struct {
		Version int `json:"version"`
	}
	if jsontree.Unmarshal(data, &header) == nil {
		if err := checkVersion(header.Version); err != nil {
			return err
		}
	}
	return jsontree.Explain(data, err)
}

// readVariant works the digest out from the text, and ignores the one in the file.
func readVariant(kind catalog.Kind, name string, variant variantFile) (catalog.Definition, error) {
	def, err := catalog.Parse(kind, variant.Definition)
	if err != nil || def.Ambiguity != "" {
		return def, fmt.Errorf("a pin under %q has no usable definition", kind.Field())
	}
	if kind == catalog.File && !catalog.IsFileName(def.Name) {
		return def, errors.New("a pinned file's name leads out of its folder")
	}
	if def.Name != name {
		return def, fmt.Errorf("a pin under %q is filed under another name than its own", kind.Field())
	}
	return def, nil
}

func (f *serverFile) server() (*Server, error) {
	if f == nil {
		return nil, errors.New("a server's entry is null")
	}
	parts := map[catalog.Kind]map[string]*pinFile{
		catalog.Tool:             f.Tools,
		catalog.Prompt:           f.Prompts,
		catalog.ResourceTemplate: f.ResourceTemplates,
		catalog.Skill:            f.Skills,
		catalog.ListedResource:   f.ListedResources,
		catalog.ResourceContent:  f.ResourceContents,
		catalog.File:             f.Files,
	}
	for kind, pin := range map[catalog.Kind]*pinFile{catalog.Instructions: f.Instructions, catalog.Launch: f.Launch} {
		if pin != nil {
			parts[kind] = map[string]*pinFile{string(kind): pin}
		}
	}
	if slices.Contains(f.Releases, nil) {
		return nil, errors.New("a server's release is null")
	}
	s := &Server{
		Hold: f.Hold, Scope: f.Scope, Behaviour: f.Behaviour, Package: f.Package, Releases: f.Releases,
		Places: f.Places,
	}
	for kind, pins := range parts {
		for name, file := range pins {
			if file == nil {
				file = &pinFile{}
			}
			pin := &Pin{Hold: file.Hold, HeldDespite: file.HeldDespite}
			for _, variant := range append([]variantFile{file.variantFile}, file.Variants...) {
				def, err := readVariant(kind, name, variant)
				if err != nil {
					return nil, err
				}
				pin.Variants = append(pin.Variants, def)
			}
			s.set(kind, name, pin)
		}
	}
	s.readRejections(f.Rejected)
	return s, nil
}

// MarshalEntry writes one server's entry on one line. Equal servers give equal bytes.
func (s *Server) MarshalEntry() ([]byte, error) { return jsontree.Marshal(s.file()) }
