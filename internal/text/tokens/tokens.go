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
		return joined(shownOf(def.Tree())...)
	}
	return joined(def.JSON)
}

// joined is Text for the parts one after another. It copies no more of them than is counted.
func joined(parts ...[]byte) int {
	var start strings.Builder
	var length int64
	for _, part := range parts {
		start.Write(part[:min(len(part), counted-start.Len())])
		length += int64(len(part))
	}
	return int(int64(Text(start.String())) * length / int64(max(start.Len(), 1)))
}

// shownOf keeps the order in which agents send the fields, since that bears on the count.
func shownOf(tool jsontree.Value) (parts [][]byte) {
	separator := "{"
	for _, key := range []string{"name", "description", "inputSchema"} {
		if value := tool.Get(key); value.Exists() {
			parts = append(parts, []byte(separator+`"`+key+`":`), value.JSON())
			separator = ","
		}
	}
	return append(parts, []byte("}"))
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
