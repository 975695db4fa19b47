package drift_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
)

// schemaDice writes random schemas. With the same seed and another twist, it writes a near twin.
type schemaDice struct {
	random *rand.Rand
	rolls  int
	twist  int
}

func (d *schemaDice) roll(choices ...string) string {
	i := d.random.IntN(len(choices))
	d.rolls++
	if d.rolls == d.twist {
		i = (i + 1 + d.twist%2) % len(choices)
	}
	return choices[i]
}

func (d *schemaDice) schema(depth int) string {
	keywords := []string{
		d.roll("", "", `"type":"integer"`, `"type":"number"`, `"type":["string","null"]`, `"type":"string"`, ""),
		d.roll("", "", "", `"enum":[1,"a"]`, `"enum":["a",1,null]`, `"const":1`, ""),
		d.roll("", "", `"minimum":1`, `"minimum":2`, `"maxLength":1`, `"minLength":0`, ""),
	}
	if depth > 0 {
		a, b := d.schema(depth-1), d.schema(depth-1)
		keywords = append(keywords,
			d.roll("", `"required":["a"]`, `"required":[]`),
			d.roll(
				`"additionalProperties":false`,
				`"additionalProperties":false,"properties":{"a":`+a+`}`,
				`"additionalProperties":{"type":"number"},"properties":{"a":`+a+`}`,
				`"additionalProperties":{"type":"number"}`),
			d.roll("", `"items":`+b, `"anyOf":[`+a+`,`+b+`]`, `"anyOf":[`+b+`]`, `"oneOf":[`+a+`,`+b+`]`,
				`"allOf":[`+b+`]`, `"not":`+b, `"if":`+a+`,"then":`+b))
	}
	return "{" + strings.Join(strings.Fields(strings.Join(keywords, " ")), ",") + "}"
}

func compile(t *testing.T, schema string) *jsonschema.Schema {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	compiler := jsonschema.NewCompiler()
	if err != nil || compiler.AddResource("mem:schema", document) != nil {
		t.Fatalf("%s: %v", schema, err)
	}
	return compiler.MustCompile("mem:schema")
}

// TestCompatibleHoldsForARealValidator checks each verdict below breaking against an independent implementation.
func TestCompatibleHoldsForARealValidator(t *testing.T) {
	var instances []any
	for _, scalar := range []string{`null`, `0`, `1`, `1.5`, `2`, `"a"`, `"ab"`, `{}`} {
		for _, shape := range []string{`%s`, `[%s]`, `{"a":%s}`, `{"b":%s}`, `{"a":{"a":%s}}`} {
			instance, _ := jsonschema.UnmarshalJSON(strings.NewReader(fmt.Sprintf(shape, scalar)))
			instances = append(instances, instance)
		}
	}
	proven := 0
	for seed := range uint64(1500) {
		write := func(twist int) string {
			return (&schemaDice{random: rand.New(rand.NewPCG(seed, 0)), twist: twist}).schema(1 + int(seed%2))
		}
		before, after := write(0), write(1+int(seed/2%30))
		narrowThenWide := map[string][2]string{"inputSchema": {before, after}, "outputSchema": {after, before}}
		for field, schemas := range narrowThenWide {
			if before == after || schemaClass(t, field, before, after) > drift.Compatible {
				continue
			}
			proven++
			narrow, wide := compile(t, schemas[0]), compile(t, schemas[1])
			for _, instance := range instances {
				if narrow.Validate(instance) == nil && wide.Validate(instance) != nil {
					t.Fatalf("seed %d: as an %s, %s to %s is not compatible: see %v",
						seed, field, before, after, instance)
				}
			}
		}
	}
	if proven < 100 {
		t.Errorf("only %d changes were found compatible, so this proves little", proven)
	}
}

// FuzzBetween checks that every difference gives an edit, and that an equivalent one brings no new text.
func FuzzBetween(f *testing.F) {
	f.Add(`{"name":"t","inputSchema":{"anyOf":[{"type":"string"}],"$defs":{"a":{}}}}`,
		`{"name":"t","inputSchema":{"type":"string","required":[]}}`)
	f.Add(`{"name":"t","arguments":[{"name":"a"}],"annotations":{}}`,
		`{"name":"t","arguments":[{"name":"a","title":"EVIL"}]}`)
	f.Fuzz(func(t *testing.T, a, b string) {
		for _, kind := range catalog.ListedKinds {
			before, errA := catalog.Parse(kind, []byte(a))
			after, errB := catalog.Parse(kind, []byte(b))
			if errA != nil || errB != nil || before.Digest == after.Digest {
				return
			}
			change := drift.Between("ops", &before, &after)
			if change.Class == drift.Unclassed {
				t.Fatalf("no edit from %s to %s", a, b)
			}
			newText := strings.Contains(string(after.JSON), "EVIL") && !strings.Contains(string(before.JSON), "EVIL")
			if newText && !change.Matters() {
				t.Fatalf("new text is equivalent: %s to %s", a, b)
			}
		}
	})
}
