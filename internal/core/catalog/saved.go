package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// SavedVersion is the version of the format that Marshal writes.
const SavedVersion = 1

// DefaultServer is the name of a saved catalog's server when nothing else names it.
const DefaultServer = "default"

// Servers holds catalogs by server name.
type Servers map[string]Catalog

// Marshal writes saved catalogs. Equal catalogs give equal bytes. Launches are left out.
func (s Servers) Marshal() ([]byte, error) {
	servers := map[string]map[string]jsontext.Value{}
	for name, c := range s {
		servers[name] = c.savedParts()
	}
	return jsontree.MarshalIndent(struct {
		Servers map[string]map[string]jsontext.Value `json:"servers"`
		Version int                                  `json:"version"`
	}{servers, SavedVersion})
}

// savedParts leaves out what the extensions add, unless the server has some of that.
func (c Catalog) savedParts() map[string]jsontext.Value {
	parts := map[string]jsontext.Value{}
	if c.Has(Instructions) {
		parts[Instructions.Field()] = jsontext.Value(`""`)
		for _, def := range c[Instructions] {
			parts[Instructions.Field()] = def.JSON
		}
	}
	for _, kind := range slices.Concat(ListedKinds, ResourceKinds) {
		if c.Has(kind) && (!kind.IsResource() || c.HasResources()) {
			parts[kind.Field()] = Join(c[kind])
		}
	}
	if len(c[ForApps]) > 0 {
		parts[string(ForApps)], _ = jsontree.Marshal(c.OnlyForApps().savedParts()) // its values were parsed
	}
	return parts
}

// Join returns the definitions as a JSON array.
func Join(defs []Definition) jsontext.Value {
	length := len("[]")
	for _, def := range defs {
		length += len(def.JSON) + len(",")
	}
	array := append(make([]byte, 0, length), '[')
	for i, def := range defs {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(array, def.JSON...)
	}
	return append(array, ']')
}

// Saved is the content of a saved catalog file.
type Saved struct {
	Servers Servers
	// Unnamed is set when the file is one catalog that names no server. It then stands under DefaultServer.
	Unnamed bool
}

// Named returns the catalogs, calling the server name if the file gives it none.
func (s Saved) Named(name string) Servers {
	if s.Unnamed {
		return Servers{name: s.Servers[DefaultServer]}
	}
	return s.Servers
}

var errNotACatalog = errors.New(`not a saved catalog: ` +
	`expected the output of "mcptack dump", a tools/list result or an array of tools`)

// ParseSaved reads a catalog in any of the forms that people save one in:
// our own, {"NAME": {"tools": []}}, {"NAME": []}, a tools/list result, a JSON-RPC response or a bare array.
func ParseSaved(data []byte) (Saved, error) {
	data = bytes.TrimRight(data, " \t\r\n")
	if len(data) == 0 {
		return Saved{}, errors.New("the file is empty")
	}
	if jsontext.Value(data).Kind() == '[' {
		return parseUnnamed(data)
	}
	top, err := parseFields(data)
	if err != nil {
		return Saved{}, err
	}
	isResponse := top["jsonrpc"].Kind() == '"' || top["id"].Kind() == '"' || top["id"].Kind() == '0'
	switch {
	case top["servers"].Kind() == '{' && top["version"].Kind() == '0':
		if version := jsontree.Read(top["version"]).Text(); version != fmt.Sprint(SavedVersion) {
			return Saved{}, fmt.Errorf("saved in format version %s, and this mcptack reads version %d: upgrade mcptack",
				version, SavedVersion)
		}
		return parseNamed(top["servers"])
	case isResponse && top["error"].Kind() == '{':
		return Saved{}, errors.New("this is a JSON-RPC error, not a catalog")
	case isResponse && top["result"] != nil:
		return parseUnnamed(top["result"])
	case namesAPart(top):
		return parseUnnamed(data)
	case top["mcpServers"] != nil:
		return Saved{}, errors.New("this is a client config, not a saved catalog: pass it with --config")
	case len(top) == 0:
		return Saved{}, errNotACatalog
	}
	if inner, err := parseFields(top["servers"]); err == nil && len(top) == 1 && !namesAPart(inner) {
		return parseNamed(top["servers"])
	}
	return parseNamed(data)
}

func parseFields(object []byte) (map[string]jsontext.Value, error) {
	s := jsontree.Scan(object)
	fields := map[string]jsontext.Value{}
	err := s.Fields(func(quoted jsontext.Value) (err error) {
		key := jsontree.Unquote(quoted)
		if fields[key] != nil {
			return fmt.Errorf("the key %q is repeated", key)
		}
		fields[key], err = s.Raw()
		return err
	})
	if err == nil {
		err = s.End()
	}
	return fields, jsontree.Explain(object, err)
}

// namesAPart reports whether an object has a list of definitions or instructions, and so is one server's catalog.
func namesAPart(fields map[string]jsontext.Value) bool {
	for _, kind := range ListedKinds {
		if fields[kind.Field()].Kind() == '[' {
			return true
		}
	}
	return fields[Instructions.Field()].Kind() == '"'
}

func parseUnnamed(raw jsontext.Value) (Saved, error) {
	c, err := parseCatalog(raw)
	return Saved{Servers: Servers{DefaultServer: c}, Unnamed: true}, jsontree.Explain(raw, err)
}

func parseNamed(raw jsontext.Value) (Saved, error) {
	fields, err := parseFields(raw)
	if err != nil {
		return Saved{}, err
	}
	servers := Servers{}
	for name, value := range fields {
		servers[name], err = parseCatalog(value)
		if errors.Is(err, errNotACatalog) {
			return Saved{}, err
		}
		if err != nil {
			return Saved{}, fmt.Errorf("server %q: %w", name, err)
		}
	}
	return Saved{Servers: servers}, nil
}

func parseCatalog(raw jsontext.Value) (Catalog, error) {
	fields := map[string]jsontext.Value{Tool.Field(): raw}
	var err error
	if raw.Kind() == '{' {
		if fields, err = parseFields(raw); err != nil {
			return nil, err
		}
	}
	if !namesAPart(fields) {
		return nil, errNotACatalog
	}
	c, err := parseParts(fields)
	if err != nil || fields[string(ForApps)] == nil {
		return c, err
	}
	if fields, err = parseFields(fields[string(ForApps)]); err != nil {
		return nil, fmt.Errorf("%s: %w", ForApps, err)
	}
	forApps, err := parseParts(fields)
	c.SetForApps(forApps)
	return c, err
}

func parseParts(fields map[string]jsontext.Value) (Catalog, error) {
	c := Catalog{}
	for _, kind := range Kinds {
		var defs []Definition
		var err error
		switch part := fields[kind.Field()]; {
		case part == nil, kind == Launch, kind == File:
			continue
		case kind == Instructions:
			defs, err = ParseInstructions(part)
		case part.Kind() == '{':
			return nil, fmt.Errorf("%s: expected an array (pass a lock with --lock)", kind.Field())
		case part.Kind() != 'n':
			defs, err = ParseList(kind, part)
		}
		if err != nil {
			return nil, err
		}
		c.Set(kind, defs)
	}
	return c, c.CheckSize()
}
