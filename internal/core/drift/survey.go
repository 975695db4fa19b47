package drift

import (
	"maps"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// survey holds the facts about a whole pair of schemas that a single keyword cannot see.
type survey struct {
	root        string          // the path of the schemas in their definitions
	keywords    map[string]bool // every keyword that either schema uses
	knownBefore map[string]bool // property names that the old schema mentions anywhere

	// The path of everything that a $ref points at, in the old schema and in the new.
	targets, targetsAfter map[string]bool
	sortedAfter           []string // targetsAfter, sorted when first needed

	refNegated       bool // a $ref stands under not, oneOf, if or contains
	refUnresolved    bool // a $ref is not a plain local pointer
	refersInside     bool // a $ref points into a branch of anyOf
	dialectSensitive bool // a $ref has siblings, or items is an array: dialects differ on both

	required map[*byte]map[string]bool // the cache of requiredBefore, by the address of a list's text
	tries    int                       // counts towards maxTries
}

// maxTries bounds the proofs that compare one subschema many times: among branches of anyOf, which would grow
// exponentially with depth, and of each new property with additionalProperties.
const maxTries = 256

func newSurvey(p pair) *survey {
	s := &survey{
		root:         p.path,
		keywords:     map[string]bool{},
		knownBefore:  map[string]bool{},
		targets:      map[string]bool{},
		targetsAfter: map[string]bool{},
		required:     map[*byte]map[string]bool{},
	}
	eachSchema(p.before, false, func(schema value, negated bool) {
		s.note(schema, negated, s.targets)
		for property := range schema.Get("properties").Members() {
			s.knownBefore[property.Key] = true
		}
		for name := range schema.Get("required").Items() {
			s.knownBefore[name.Str()] = true
		}
	})
	eachSchema(p.after, false, func(schema value, negated bool) { s.note(schema, negated, s.targetsAfter) })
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

func (s *survey) note(schema value, negated bool, targets map[string]bool) {
	ref := schema.Get("$ref")
	for m := range schema.Members() {
		s.keywords[m.Key] = true
		// Up to draft-07 the siblings of $ref are ignored; later they apply.
		beside := ref.Exists() && !isAnnotation(m.Key) && m.Key != "$ref" && m.Key != "$defs" && m.Key != "definitions"
		tuple := m.Key == "items" && m.Value.Kind == jsontree.Array
		s.dialectSensitive = s.dialectSensitive || beside || tuple
	}
	if !ref.Exists() {
		return
	}
	pointer, local := strings.CutPrefix(ref.Str(), "#")
	targets[s.root+pointer] = true
	s.refNegated = s.refNegated || negated
	isAnchor := pointer != "" && pointer[0] != '/'
	s.refUnresolved = s.refUnresolved || !local || isAnchor || strings.Contains(pointer, "%")
	s.refersInside = s.refersInside || strings.Contains(pointer, "/anyOf/")
}

func (s *survey) uses(keywords ...string) bool {
	return slices.ContainsFunc(keywords, func(keyword string) bool { return s.keywords[keyword] })
}

func (s *survey) usesUnevaluated() bool { return s.uses("unevaluatedProperties", "unevaluatedItems") }

// mayBeNegated reports whether the schema at path may also be reached through a negating keyword.
func (s *survey) mayBeNegated(path string) bool {
	return s.refNegated && (s.refUnresolved || s.targets[path] || s.targetsAfter[path])
}

// stillRefersTo reports whether the new schema may have a $ref to path, or to something inside it.
func (s *survey) stillRefersTo(path string) bool {
	if s.sortedAfter == nil {
		s.sortedAfter = slices.Sorted(maps.Keys(s.targetsAfter))
	}
	if s.refUnresolved || s.targetsAfter[path] {
		return true
	}
	i, _ := slices.BinarySearch(s.sortedAfter, path+"/")
	return i < len(s.sortedAfter) && strings.HasPrefix(s.sortedAfter[i], path+"/")
}

// requiredBefore returns the names that a schema requires, working each list out once.
func (s *survey) requiredBefore(schema value) map[string]bool {
	names := schema.Get("required")
	if names.Len() == 0 {
		return nil
	}
	set := s.required[&names.JSON()[0]]
	if set == nil {
		set = map[string]bool{}
		for name := range names.Items() {
			set[name.Str()] = true
		}
		s.required[&names.JSON()[0]] = set
	}
	return set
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
