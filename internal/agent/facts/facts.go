// Package facts lists what a definition names that an agent could reach, run or be allowed: hosts, commands, paths
// outside the project, mail addresses, packages, allowed tools and hooks. It does no I/O, and its time is linear in
// the text.
//
// A fact is found by its shape, so the words around it and their language don't matter. The package judges nothing:
// that is for package inspect.
package facts

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/inspect/unveil"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// Kind is the sort of thing that a fact names.
type Kind string

const (
	Hook        Kind = "hook"
	AllowedTool Kind = "allowedTool"
	Host        Kind = "host"
	Mail        Kind = "mail"
	Path        Kind = "path"
	Package     Kind = "package"
	Command     Kind = "command"
)

// Kinds lists every kind, in the order of reports.
var Kinds = []Kind{Hook, AllowedTool, Host, Mail, Path, Package, Command}

// Fact is one thing that a definition names. Its value is on one line, with secrets masked, and is not escaped.
type Fact struct {
	Kind  Kind   `json:"kind"`
	Value string `json:"value"`
	// More is set on the last fact of a kind, and counts those that were too many to list.
	More int `json:"more,omitzero"`
}

// mostOfAKind is how many facts of one kind are listed for a definition.
const mostOfAKind = 200

// identity is equal for two mentions of one fact, however each is spelled.
type identity struct {
	kind Kind
	key  string
}

// Known holds the facts of what is approved.
type Known struct {
	facts map[identity]bool
	// hookFiles holds the last part of each word in a hook, which may be the name of the script that it runs.
	hookFiles map[string]bool
}

// In returns the facts of some definitions.
func In(approved []catalog.Definition) Known {
	known := Known{facts: map[identity]bool{}, hookFiles: map[string]bool{}}
	for _, def := range approved {
		read(def, func(id identity, value string) {
			known.facts[id] = true
			if id.kind == Hook {
				for _, word := range strings.FieldsFunc(value, isPathBreak) {
					known.hookFiles[word] = true
				}
			}
		})
	}
	return known
}

func isPathBreak(r rune) bool { return strings.ContainsRune(` /\"';`, r) }

// New returns the facts of a definition that are not known, by kind and then in the order of the text.
func (k Known) New(def catalog.Definition) []Fact {
	byKind := map[Kind][]Fact{}
	seen := map[identity]bool{}
	add := func(id identity, value string) {
		if k.covers(id) || seen[id] {
			return
		}
		seen[id] = true
		listed := byKind[id.kind]
		if len(listed) == mostOfAKind {
			listed[len(listed)-1].More++
			return
		}
		if id.kind == Command || id.kind == Hook { // where an option tells that its value is a secret
			value = strings.Join(secret.Args(strings.Fields(value)), " ")
		}
		fact := Fact{Kind: id.kind, Value: inspect.Quote(value)}
		if id.kind != Command || !isPartOf(fact, byKind[Hook]) && !isPartOf(fact, listed) {
			byKind[id.kind] = append(listed, fact)
		}
	}
	if def.Kind == catalog.File && k.isRunByHook(def.Name) {
		add(identity{Hook, def.Name}, "a hook can run this file")
	}
	read(def, add)
	var all []Fact
	for _, kind := range Kinds {
		all = append(all, byKind[kind]...)
	}
	return all
}

// isPartOf reports whether a longer fact shows a command already, as "curl URL | sh" shows "curl URL".
func isPartOf(command Fact, others []Fact) bool {
	unquoted := strings.NewReplacer(`"`, "", "'", "", "`", "")
	words := unquoted.Replace(command.Value)
	return slices.ContainsFunc(others, func(other Fact) bool {
		return strings.Contains(unquoted.Replace(other.Value)+" ", words+" ")
	})
}

// reader finds the facts of one definition. It passes on each as often as it is mentioned.
type reader struct {
	name  string // of the file, or ""
	found func(id identity, value string)
}

func (r reader) add(kind Kind, key, value string) { r.found(identity{kind, key}, cmp.Or(value, key)) }

func read(def catalog.Definition, found func(id identity, value string)) {
	switch def.Kind {
	case catalog.Launch: // its diff is a command line, and needs no summary
	case catalog.File:
		reader{def.Name, found}.file(def.Description())
	case catalog.Skill:
		reader{def.Name, found}.settings(string(def.JSON), configtree.JSON)
	case catalog.ResourceContent:
		file, rest := def.SplitFile()
		read(file, found)
		reader{found: found}.value(rest.Tree())
	default:
		reader{found: found}.value(def.Tree())
	}
}

// value reads every string of a definition, at any depth.
func (r reader) value(v jsontree.Value) {
	if v.Kind == jsontree.String && !drift.IsStandardDialect(v) {
		r.text(v.Text(), inProse)
	}
	for item := range v.Items() {
		r.value(item)
	}
	for m := range v.Members() {
		if m.Key != "pattern" { // a regular expression only looks like paths and hosts
			r.value(m.Value)
		}
	}
}

// text reads a text as it is written, and then what it hides in base64 or invisible characters.
func (r reader) text(text string, within context) {
	r.passages(text, within)
	budget := 4 * len(text) // compressed data can be of any size
	for layer := range unveil.Layers(text) {
		if layer.Whole { // a guess, such as the text read backwards
			continue
		}
		budget -= len(layer.Text)
		if budget < 0 {
			return
		}
		r.passages(layer.Text, inProse)
	}
}
