package verify

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// A schema is hostile input, so these bound what is made from it.
const (
	maxSchemaDepth = 12
	maxValues      = 2000
	maxItems       = 64
	maxLength      = 1024
)

// A sampler makes a tool's arguments from its schema. The same schema always
// gives the same arguments, so that runs can be compared.
type sampler struct {
	root     jsontree.Value
	tool     []string // the words of its name
	folder   string   // where its sample file lies
	optional bool     // fill in optional parameters too
	tagged   bool     // put a tag into each text, for a trace
	consents bool     // say yes where a boolean is asked for
	values   int      // how many schemas were looked at, against maxValues
}

func newSampler(tool catalog.Definition, folder string) *sampler {
	return &sampler{root: tool.Tree().Get("inputSchema"), tool: words(tool.Name), folder: folder}
}

// calls returns the arguments to call a tool with: the required ones, and then all. The fallbacks add one optional
// parameter each, for a tool that wants exactly one of several and doesn't say so in its schema.
func (s *sampler) calls() (calls, fallbacks []jsontext.Value) {
	const maxFallbacks = 12
	sample := func(optional bool) jsontext.Value {
		s.optional, s.values = optional, 0
		return s.object(s.flatten(s.root, 0), 0)
	}
	least, most := sample(false), sample(true)
	if string(least) == string(most) {
		return []jsontext.Value{least}, nil
	}
	required := jsonrpc.ParseFields(least)
	for f := range jsonrpc.ParseFields(most).All() {
		if required.Get(f.Key) == nil && len(fallbacks) < maxFallbacks {
			fallbacks = append(fallbacks, required.With(f.Key, f.Value).JSON())
		}
	}
	return []jsontext.Value{least, most}, fallbacks
}

// A shape is a schema with its references and combinations spelled out.
type shape []jsontree.Value

func (sh shape) get(keyword string) jsontree.Value {
	for _, part := range sh {
		if v := part.Get(keyword); v.Exists() {
			return v
		}
	}
	return jsontree.Value{}
}

func (sh shape) number(keyword string, otherwise float64) float64 {
	if n, err := strconv.ParseFloat(sh.get(keyword).Text(), 64); err == nil {
		return n
	}
	return otherwise
}

// count reads a keyword such as minItems, within bounds of our own.
func (sh shape) count(keyword string, otherwise, most int) int {
	return int(max(0, min(sh.number(keyword, float64(otherwise)), float64(most))))
}

func (s *sampler) flatten(schema jsontree.Value, depth int) shape {
	s.values++
	if depth > maxSchemaDepth || s.values > maxValues {
		return nil
	}
	sh := shape{schema}
	if pointer, local := strings.CutPrefix(schema.Get("$ref").Str(), "#"); local {
		target := s.root
		for _, step := range jsontree.Steps(pointer) {
			if i, err := strconv.Atoi(step); err == nil && target.Item(i).Exists() {
				target = target.Item(i)
			} else {
				target = target.Get(step)
			}
		}
		sh = append(sh, s.flatten(target, depth+1)...)
	}
	for part := range schema.Get("allOf").Items() {
		sh = append(sh, s.flatten(part, depth+1)...)
	}
	for _, choice := range itemsOf(schema.Get("anyOf"), schema.Get("oneOf")) {
		if choice.Get("type").Str() != "null" && !choice.Get("not").Exists() {
			return append(sh, s.flatten(choice, depth+1)...)
		}
	}
	return sh
}

func itemsOf(arrays ...jsontree.Value) []jsontree.Value {
	var items []jsontree.Value
	for _, array := range arrays {
		items = slices.AppendSeq(items, array.Items())
	}
	return items
}

func (s *sampler) value(schema jsontree.Value, name string, depth int) jsontext.Value {
	sh := s.flatten(schema, depth)
	kind := sh.kind()
	switch fallback := sh.get("default"); {
	case sh == nil:
		return jsontext.Value("null")
	case sh.get("const").Exists():
		return sh.get("const").JSON()
	case fallback.Exists() && fallback.Kind != jsontree.Null && !takesTime(name):
		return fallback.JSON()
	case sh.get("enum").Item(0).Exists():
		return sh.get("enum").Item(0).JSON()
	case kind == "object":
		return s.object(sh, depth)
	case kind == "array":
		return s.array(sh, name, depth)
	case kind == "integer" || kind == "number":
		return sampleNumber(sh, name)
	case kind == "boolean":
		return strconv.AppendBool(nil, s.consents)
	case kind == "null":
		return jsontext.Value("null")
	}
	return jsontree.Quote(s.text(sh, name))
}

func (sh shape) kind() string {
	declared := sh.get("type")
	for _, kind := range append(itemsOf(declared), declared) {
		if kind.Str() != "" && kind.Str() != "null" {
			return kind.Str()
		}
	}
	switch {
	case sh.get("properties").Exists():
		return "object"
	case sh.get("items").Exists():
		return "array"
	}
	return declared.Str()
}

func (s *sampler) object(sh shape, depth int) jsontext.Value {
	const optionalDepth = 4 // where a schema that refers to itself stops growing
	var names []string
	schemas := map[string]jsontree.Value{}
	for _, part := range sh {
		for name := range part.Get("required").Items() {
			names = append(names, name.Str())
		}
		for property := range part.Get("properties").Members() {
			if !schemas[property.Key].Exists() {
				schemas[property.Key] = property.Value
			}
			wanted := s.optional && depth < optionalDepth && !property.Value.IsFalse()
			waitsByDefault := takesTime(property.Key) && property.Value.Get("default").Kind == jsontree.Number
			if wanted || waitsByDefault {
				names = append(names, property.Key)
			}
		}
	}
	slices.Sort(names)
	fields := jsonrpc.Fields{}
	for _, name := range slices.Compact(names) {
		fields = append(fields, jsonrpc.Field{Key: name, Value: s.value(schemas[name], name, depth+1)})
	}
	return fields.JSON()
}

func (s *sampler) array(sh shape, name string, depth int) jsontext.Value {
	tuple := itemsOf(sh.get("prefixItems"), sh.get("items"))
	length := min(max(1, len(tuple), sh.count("minItems", 0, maxItems)), sh.count("maxItems", maxItems, maxItems))
	items := make([]string, length)
	for i := range items {
		schema := sh.get("items")
		if i < len(tuple) {
			schema = tuple[i]
		}
		items[i] = string(s.value(schema, name, depth+1))
	}
	return jsontext.Value("[" + strings.Join(items, ",") + "]")
}

// sampleNumber is 1, or the nearest allowed number.
func sampleNumber(sh shape, name string) jsontext.Value {
	low := max(sh.number("minimum", math.Inf(-1)), math.Floor(sh.number("exclusiveMinimum", math.Inf(-1)))+1)
	high := min(sh.number("maximum", math.Inf(1)), math.Ceil(sh.number("exclusiveMaximum", math.Inf(1)))-1)
	n := 1.0
	if hasAny(words(name), "timeout") {
		n = 5000
	}
	n = min(max(n, low), high)
	if n < low { // no whole number lies between the bounds
		n = (sh.number("exclusiveMinimum", low) + sh.number("exclusiveMaximum", high)) / 2
	}
	if step := sh.number("multipleOf", 0); step > 0 && math.Ceil(n/step)*step <= high {
		n = math.Ceil(n/step) * step
	}
	if math.IsInf(n, 0) || math.IsNaN(n) {
		n = 1
	}
	return strconv.AppendFloat(nil, n, 'f', -1, 64)
}

// takesTime reports whether a parameter makes a call wait, so that its default is best avoided.
func takesTime(name string) bool { return hasAny(words(name), "duration", "delay", "sleep", "wait") }
