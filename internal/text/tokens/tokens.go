// Package tokens estimates how much of a model's context a definition takes, with the o200k_base vocabulary.
package tokens

import (
	"strings"
	"sync"

	"github.com/tiktoken-go/tokenizer/codec"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

const (
	// The tokenizer takes quadratic time on one long word, so text goes to it in pieces.
	piece = 512
	// Past this many bytes of one text, the count is scaled up from what came before.
	counted = 256 << 10
)

var vocabulary = sync.OnceValue(codec.NewO200kBase)

// Text counts the tokens in text.
func Text(text string) int {
	if len(text) > counted {
		return int(int64(Text(text[:counted])) * int64(len(text)) / counted)
	}
	total := 0
	for len(text) > 0 {
		end := len(text)
		if end > piece {
			if end = strings.LastIndexByte(text[:piece], ' '); end <= 0 {
				end = piece
			}
		}
		// Count fails only on a regexp timeout, which is off.
		count, _ := vocabulary().Count(strings.ToValidUTF8(text[:end], "?"))
		total += count
		text = text[end:]
	}
	return total
}

// Definition counts what agents pass to the model: for a tool, its name, description and input schema.
func Definition(def *catalog.Definition) int {
	if def == nil || def.Kind == catalog.Launch {
		return 0
	}
	switch def.Kind {
	case catalog.Instructions:
		return Text(def.Description())
	case catalog.Tool:
		return Text(shownOf(def.Tree()))
	}
	return Text(string(def.JSON))
}

// shownOf keeps the order in which agents send the fields, since that bears on the count.
func shownOf(tool jsontree.Value) string {
	var shown strings.Builder
	separator := "{"
	for _, key := range []string{"name", "description", "inputSchema"} {
		if value := tool.Get(key); value.Exists() {
			shown.WriteString(separator + `"` + key + `":`)
			shown.Write(value.JSON())
			separator = ","
		}
	}
	shown.WriteByte('}')
	return shown.String()
}

// Catalog counts a server's tools and instructions, which agents send with every request.
func Catalog(c catalog.Catalog) int {
	total := 0
	for _, kind := range []catalog.Kind{catalog.Instructions, catalog.Tool} {
		for i := range c[kind] {
			total += Definition(&c[kind][i])
		}
	}
	return total
}
