package drift

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// survey holds the facts about a whole pair of schemas that a single keyword cannot see.
type survey struct {
	schemas  pair
	keywords map[string]bool // those of watchedKeywords that either schema uses

	// Every value of $ref, in the old schema and in the new.
	refsBefore, refsAfter jsontree.Set

	refNegated       bool // a $ref stands under not, oneOf, if or contains
	refUnresolved    bool // a $ref is not a plain local pointer
	refersInside     bool // a $ref points into a branch of anyOf
	dialectSensitive bool // a $ref has siblings, or items is an array: dialects differ on both

	knownBefore *jsontree.Set           // the cache of knewBefore
	required    map[value]*jsontree.Set // the cache of requires, for long lists
	tries       int                     // counts towards maxTries
}

// maxTries bounds the proofs that compare one subschema many times: among branches of anyOf, which would grow
// exponentially with depth, and of each new property with additionalProperties.
const maxTries = 256

// watchedKeywords are the ones that may be asked about with uses. A schema can make up any number of others.
var watchedKeywords = []string{
	"$anchor", "$dynamicRef", "$id", "$recursiveRef", "additionalItems", "const", "contains", "dependencies",
	"dependentRequired", "dependentSchemas", "exclusiveMaximum", "exclusiveMinimum", "id", "if", "maxContains",
	"minContains", "prefixItems", "propertyNames", "unevaluatedItems", "unevaluatedProperties", "x-mcp-header",
}

func newSurvey(p pair) *survey {
	s := &survey{schemas: p, keywords: map[string]bool{}, required: map[value]*jsontree.Set{}}
	eachSchema(p.before, false, func(schema value, negated bool) { s.note(schema, negated, &s.refsBefore) })
	eachSchema(p.after, false, func(schema value, negated bool) { s.note(schema, negated, &s.refsAfter) })
	return s
}

// eachSchema visits a schema and all its subschemas, and no property name or literal that merely looks like one.
func eachSchema(schema value, negated bool, visit func(schema value, negated bool)) {
	for item := range schema.Items() {
		eachSchema(item, negated, visit)
	}
	if schema.Kind != jsontree.Object {
		return
	}
	visit(schema, negated)
	for m := range schema.Members() {
		switch m.Key {
		case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
			for named := range m.Value.Members() {
				eachSchema(named.Value, negated, visit)
			}
		case "not", "oneOf", "if", "contains":
			eachSchema(m.Value, true, visit)
		case "items", "prefixItems", "additionalItems", "additionalProperties", "propertyNames", "allOf", "anyOf",
			"then", "else", "contentSchema", "unevaluatedProperties", "unevaluatedItems":
			eachSchema(m.Value, negated, visit)
		}
	}
}

func (s *survey) note(schema value, negated bool, refs *jsontree.Set) {
	ref := schema.Get("$ref")
	for m := range schema.Members() {
		if slices.Contains(watchedKeywords, m.Key) {
			s.keywords[m.Key] = true
		}
		// Up to draft-07 the siblings of $ref are ignored; later they apply.
		beside := ref.Exists() && !isAnnotation(m.Key) && m.Key != "$ref" && m.Key != "$defs" && m.Key != "definitions"
		tuple := m.Key == "items" && m.Value.Kind == jsontree.Array
		s.dialectSensitive = s.dialectSensitive || beside || tuple
	}
	if !ref.Exists() {
		return
	}
	pointer, local := strings.CutPrefix(ref.Str(), "#")
	refs.Add(ref)
	s.refNegated = s.refNegated || negated
	isAnchor := pointer != "" && pointer[0] != '/'
	s.refUnresolved = s.refUnresolved || !local || isAnchor || strings.Contains(pointer, "%")
	s.refersInside = s.refersInside || strings.Contains(pointer, "/anyOf/")
}

func (s *survey) uses(keywords ...string) bool {
	return slices.ContainsFunc(keywords, func(keyword string) bool {
		return s.keywords[keyword] || !slices.Contains(watchedKeywords, keyword) // what was not watched may be there
	})
}

func (s *survey) usesUnevaluated() bool { return s.uses("unevaluatedProperties", "unevaluatedItems") }

// refTo returns the $ref that points at path. It is not ok for a branch on trial, which has no true path.
func (s *survey) refTo(path string) (ref string, ok bool) {
	pointer, ok := strings.CutPrefix(path, s.schemas.path)
	return "#" + pointer, ok
}

// mayBeNegated reports whether the schema at path may also be reached through a negating keyword.
func (s *survey) mayBeNegated(path string) bool {
	if !s.refNegated {
		return false
	}
	ref, ok := s.refTo(path)
	return s.refUnresolved || ok && (s.refsBefore.HasString(ref) || s.refsAfter.HasString(ref))
}

// stillRefersTo reports whether the new schema may have a $ref to path, or to something inside it.
func (s *survey) stillRefersTo(path string) bool {
	ref, ok := s.refTo(path)
	return s.refUnresolved || ok && (s.refsAfter.HasString(ref) || s.refsAfter.HasPrefix(ref+"/"))
}

// knewBefore reports whether the old schema mentions a property's name anywhere.
func (s *survey) knewBefore(name string) bool {
	if s.knownBefore == nil {
		s.knownBefore = &jsontree.Set{}
		eachSchema(s.schemas.before, false, func(schema value, _ bool) {
			s.knownBefore.AddKeys(schema.Get("properties"))
			s.knownBefore.AddItems(schema.Get("required"))
		})
	}
	return s.knownBefore.HasString(name)
}

// requires reports whether a schema requires a name. It reads a long list only once.
func (s *survey) requires(schema value, name string) bool {
	const long = 256
	names := schema.Get("required")
	if len(names.JSON()) < long {
		return names.Len() > 0 && names.Contains(jsontree.NewString(name))
	}
	if s.required[names] == nil {
		s.required[names] = setOf(names.Items())
	}
	return s.required[names].HasString(name)
}

func (s *survey) mayTry() bool {
	s.tries++
	return s.tries <= maxTries
}

// The standard dialects, oldest first.
const (
	draft04 = iota
	draft06
	draft07
	draft2019
	draft2020
)

var dialectNames = []string{
	draft04:   "draft-04/schema",
	draft06:   "draft-06/schema",
	draft07:   "draft-07/schema",
	draft2019: "draft/2019-09/schema",
	draft2020: "draft/2020-12/schema",
}

// dialect returns the dialect that a value of $schema names, and whether it is a standard one.
func dialect(uri value) (int, bool) {
	if !uri.Exists() {
		return draft2020, true // MCP's default
	}
	scheme, name, _ := strings.Cut(strings.TrimSuffix(uri.Str(), "#"), "://json-schema.org/")
	i := slices.Index(dialectNames, name)
	return i, i >= 0 && (scheme == "http" || scheme == "https")
}

// dialectsAgree reports whether both values of $schema are standard and give every keyword in use one meaning.
func (s *survey) dialectsAgree(p pair) bool {
	before, okBefore := dialect(p.before)
	after, okAfter := dialect(p.after)
	if !okBefore || !okAfter {
		return false
	}
	crosses := func(first int) bool { return (before < first) != (after < first) }
	switch {
	case before == after:
		return true
	case crosses(draft06) && s.uses("const", "contains", "propertyNames", "exclusiveMinimum", "exclusiveMaximum",
		"id", "$id"):
		return false
	case crosses(draft07) && s.uses("if"):
		return false
	case crosses(draft2019) && s.uses("dependencies", "dependentRequired", "dependentSchemas", "unevaluatedProperties",
		"unevaluatedItems", "minContains", "maxContains", "$anchor", "$recursiveRef"):
		return false
	case crosses(draft2020) && s.uses("prefixItems", "additionalItems", "$dynamicRef", "$recursiveRef"):
		return false
	}
	return !s.dialectSensitive
}

// IsStandardDialect reports whether a value of $schema is one of the published dialects, and so holds no other text.
func IsStandardDialect(uri jsontree.Value) bool {
	_, standard := dialect(uri)
	return standard
}
