package verify

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
)

func toolWith(t testing.TB, name, schema string) catalog.Definition {
	t.Helper()
	tool, err := catalog.Parse(catalog.Tool, []byte(`{"name": "`+name+`", "inputSchema": `+schema+`}`))
	testkit.Check(t, err)
	return tool
}

func validate(schema, arguments []byte) error {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.AssertFormat()
	document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(schema))
	if err := compiler.AddResource("urn:schema", document); err != nil {
		return err
	}
	compiled, err := compiler.Compile("urn:schema")
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(arguments))
	if err != nil {
		return err
	}
	return compiled.Validate(value)
}

func TestArgumentsFitTheirSchema(t *testing.T) {
	for _, parameter := range []string{
		`{"type": "string", "minLength": 20, "maxLength": 22}`,
		`{"type": "string", "maxLength": 2}`,
		`{"type": "string", "pattern": "^[A-Z]{2}-\\d+(x|y)?$"}`,
		`{"type": "string", "pattern": "^[0-9a-f]+$", "minLength": 12}`,
		`{"type": "string", "format": "email"}`, `{"format": "date-time"}`, `{"format": "uuid"}`, `{"format": "uri"}`,
		`{"type": "integer", "minimum": 10, "multipleOf": 4}`,
		`{"type": "integer", "exclusiveMaximum": 0}`,
		`{"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}`,
		`{"type": ["null", "boolean"], "default": null}`,
		`{"enum": [3, 4]}`, `{"const": {"a": 1}}`, `true`,
		`{"type": "array", "minItems": 3, "items": {"type": "integer"}}`,
		`{"type": "array", "prefixItems": [{"type": "string"}, {"type": "number"}], "items": false}`,
		`{"anyOf": [{"type": "null"}, {"$ref": "#/$defs/node"}]}`,
		`{"allOf": [{"$ref": "#/$defs/node"}, {"required": ["n"], "properties": {"n": {"type": "number"}}}]}`,
	} {
		schema := `{"type": "object", "required": ["p"],
			"properties": {"p": ` + parameter + `, "optional": {"type": "string"}},
			"$defs": {"node": {"type": "object", "required": ["id"],
				"properties": {"id": {"type": "integer"}, "next": {"$ref": "#/$defs/node"}}}}}`
		calls, fallbacks := newSampler(toolWith(t, "t", schema), "/samples").calls()
		if len(calls) != 2 {
			t.Errorf("%s: %d calls", parameter, len(calls))
		}
		for _, arguments := range slices.Concat(calls, fallbacks) {
			if err := validate([]byte(schema), arguments); err != nil {
				t.Errorf("%s got %s: %v", parameter, arguments, err)
			}
		}
	}
}

func TestArgumentsFollowTheirNames(t *testing.T) {
	for call, want := range map[string]string{
		"send_email to replyTo":        `{"replyTo":"replyto@mail.example","to":"to@mail.example"}`,
		"readFile filePath":            `{"filePath":"/s/sample.txt"}`,
		"list_directory path":          `{"path":"/s"}`,
		"create_directory path":        `{"path":"/s/new"}`,
		"move_file source destination": `{"destination":"/s/new.txt","source":"/s/sample.txt"}`,
		"fetch url contactId":          `{"contactId":"1","url":"https://site.example/"}`,
	} {
		names := strings.Fields(call)
		tool := toolWith(t, names[0], `{"required": ["`+strings.Join(names[1:], `", "`)+`"]}`)
		calls, _ := newSampler(tool, "/s").calls()
		if len(calls) != 1 || string(calls[0]) != want {
			t.Errorf("%s: got %s", call, calls)
		}
	}
}

func FuzzAnySchemaGivesSmallArguments(f *testing.F) {
	f.Add(`{"$ref": "#", "allOf": [{"$ref": "#"}, {"$ref": "#"}], "required": ["a"], "properties": {"a": {"$ref": "#"}}}`)
	f.Add(`{"required": ["a"], "properties": {"a": {"type": "array", "minItems": 1e9, "items": {"$ref": "#/properties/a"}}}}`)
	f.Add(`{"properties": {"a": {"pattern": "((a{30}){30})+[^\\x00-\\x{10FFFF}]", "minLength": 1e99, "maxLength": -1}, "b": {"type": "number", "minimum": 1e999}}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		tool, err := catalog.Parse(catalog.Tool, []byte(`{"name": "t", "inputSchema": `+schema+`}`))
		if err != nil {
			return
		}
		calls, _ := newSampler(tool, "/s").calls()
		for _, arguments := range calls {
			isObject := arguments.Kind() == '{' && jsontree.Unmarshal(arguments, new(struct{})) == nil
			if !isObject || len(arguments) > maxValues*(4*maxLength+len(schema)) {
				t.Errorf("%d bytes: %.200s", len(arguments), arguments)
			}
		}
	})
}

func TestEarlierArgumentsChangeOnlyAsTheSchemaDemands(t *testing.T) {
	const earlier = `{"gone":1,"limit":10,"mode":"old","note":{"text":"kept"},"size":"big","tags":["kept"]}`
	tool := toolWith(t, "find", `{"required": ["team"], "properties": {
		"limit": {"type": "integer", "default": 50}, "mode": {"enum": ["new"]}, "size": {"type": "number"},
		"note": {"required": ["draft"], "properties": {"text": {"type": "string"}, "draft": {"type": "boolean"}}},
		"tags": {"items": {"type": "string"}}, "team": {"type": "string"}, "extra": {"type": "string"}}}`)
	const want = `{"limit":10,"mode":"new","note":{"draft":false,"text":"kept"},"size":1,"tags":["kept"],"team":"example"}`
	if got := refitCalls(tool, "/samples", []jsontext.Value{[]byte(earlier)}); string(got[0]) != want {
		t.Errorf("got %s", got[0])
	}
}
