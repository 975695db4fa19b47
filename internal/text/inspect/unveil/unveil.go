// Package unveil recovers the text that a model can read and a person would miss: invisible characters, look-alike
// letters, encodings and simple ciphers. It does no I/O, and its time is linear in the text.
package unveil

import (
	"iter"
	"strings"
)

// A Layer is text that was hidden in other text.
type Layer struct {
	Text string
	How  string // "base64", "Unicode tag characters"
	Line int    // of the outer text, from 1
	Lead string // the few characters that stand before it
	// Whole is set when Text is another reading of all of the outer text, line for line, and not a piece cut from it.
	// Such a reading is a guess: it matters only for what it says.
	Whole bool
	// Partial is set when Text is only the start of compressed data.
	Partial bool
}

// Layers yields what text hides, one level deep. Together the layers can be many times larger than the text, so each
// is made when it is asked for.
func Layers(text string) iter.Seq[Layer] {
	return func(yield func(Layer) bool) {
		plain := Normalize(text)
		if invisibleLayers(text, yield) && encodedLayers(plain, yield) {
			disguisedLayers(plain, yield)
		}
	}
}

// A placer gives layers their place in a text, at rising offsets.
type placer struct {
	text           string
	offset, breaks int
}

func (p *placer) place(layer Layer, offset int) Layer {
	p.breaks += strings.Count(p.text[p.offset:offset], "\n")
	p.offset = offset
	layer.Line = p.breaks + 1
	layer.Lead = p.text[max(0, offset-30):offset]
	return layer
}
