// Package costly writes definitions whose shapes cost the most to read and compare, for tests and benchmarks.
package costly

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
)

// Shape is one way to fill a tool.
type Shape struct {
	Name string
	// members writes the tool's members but its name. The digit tells one version from another.
	members func(length int, digit string) string
}

// Tool returns a definition named "big" of about that many bytes.
// The versions, from 0 to 9, differ in as many places as the shape allows.
func (s Shape) Tool(length, version int) string {
	return `{"name":"big",` + s.members(length, strconv.Itoa(version)) + `}`
}

// SmallTool is an ordinary definition with the same name.
const SmallTool = `{"name":"big","description":"Finds an order.","inputSchema":{"type":"object","properties":{}}}`

// ManyTools returns that many tools with commas between, each of size bytes with its comma. The least size is 40.
// The versions, from 0 to 9, differ in each tool.
func ManyTools(count, size, version int) string {
	const layout = `{"name":"t%05d","description":"%d %s"}`
	words := strings.Repeat("Finds an order. ", size)[:size-len(fmt.Sprintf(layout, 0, 0, ","))]
	tools := make([]string, count)
	for i := range tools {
		tools[i] = fmt.Sprintf(layout, i, version, words)
	}
	return strings.Join(tools, ",")
}

// Fill repeats an item with commas between, up to about that many bytes. Each # in it becomes a name of its own.
func Fill(length int, item string) string {
	var text strings.Builder
	for i := int64(0); text.Len() < length; i++ {
		if i > 0 {
			text.WriteByte(',')
		}
		text.WriteString(strings.ReplaceAll(item, "#", strconv.FormatInt(i, 36)))
	}
	return text.String()
}

// filled puts a run of items in the place of the * in a frame. In both, @ becomes the version's digit.
func filled(name, frame, item string) Shape {
	return Shape{name, func(length int, digit string) string {
		items := Fill(length, strings.ReplaceAll(item, "@", digit))
		return strings.Replace(strings.ReplaceAll(frame, "@", digit), "*", items, 1)
	}}
}

func nested(opening, inner, closing string, levels int) string {
	return strings.Repeat(opening, levels) + inner + strings.Repeat(closing, levels)
}

// Shapes returns every shape.
func Shapes() []Shape {
	const (
		list   = `"inputSchema":{"enum":[*,@]}`
		object = `"_meta":{*}`
		text   = `"description":"@ * @"`
	)
	return []Shape{
		filled("zeros", list, `0`),
		filled("empty arrays", list, `[]`),
		filled("empty objects", `"inputSchema":{"allOf":[*,{"const":@}]}`, `{}`),
		filled("empty strings", list, `""`),
		filled("numbers that grow", list, `1e20`),
		filled("fractions", list, `1.5`),
		filled("nested arrays", list, nested("[", "", "]", 190)),
		filled("unsorted objects", list, `{"b":0,"a":0}`),
		filled("enum", list, `"#"`),
		filled("short keys", object, `"#":@`),
		filled("top-level keys", `*`, `"_#":@`),
		filled("one key repeated", object, `"":@`),
		filled("keys outside ASCII", object, `"é#":@`),
		filled("escaped keys", object, `"\u00e9#":@`),
		filled("unknown keywords", `"inputSchema":{*}`, `"#":@`),
		filled("required", `"inputSchema":{"properties":{"p@":{}},"required":[*,"@"]}`, `"#"`),
		filled("anyOf", `"inputSchema":{"anyOf":[*]}`, `{"const":"#@"}`),
		filled("properties changed", `"inputSchema":{"properties":{*}}`, `"#":{"title":"@"}`),
		filled("properties renamed", `"inputSchema":{"allOf":[],"properties":{*}}`, `"#@":{}`),
		filled("$defs", `"inputSchema":{"not":{"$ref":"#"},"$defs":{*}}`, `"#@":{"$ref":"\u0023/#"}`),
		filled("headers", `"inputSchema":{"properties":{*}}`, `"#":{"type":"string","x-mcp-header":"#@"}`),
		filled("deep and wide", `"inputSchema":`+nested(`{"z":0,"not":`, `{"enum":[*,@]}`, `}`, 196), `0`),
		filled("deep anyOf", `"inputSchema":`+nested(`{"anyOf":[`, `{"allOf":[*,{"const":@}]}`, `]}`, 97), `{}`),
		filled("deep and all changed", `"inputSchema":`+nested(`{"items":`, `{*}`, `}`, 197), `"#":@`),
		{"a long key above many", func(length int, digit string) string {
			const layout = `"inputSchema":{"properties":{"%s":{%s}}}`
			return fmt.Sprintf(layout, strings.Repeat("k", length/2), Fill(length/2, `"#":`+digit))
		}},
		filled("words", text, `a @`),
		filled("lines", text, `@\n`),
		filled("escapes", text, `\u0000\ud800`),
		filled("invalid UTF-8", text, "\xff"),
	}
}

// Allocated returns how many bytes the whole program allocates while work runs, garbage included.
func Allocated(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc-before.TotalAlloc) / inflation
}
