// Package unveil recovers the text that a model can read and a person would miss: invisible characters, look-alike
// letters, encodings and simple ciphers. It does no I/O, and its time is linear in the text.
package unveil

import "slices"

// A Layer is text that was hidden in other text.
type Layer struct {
	Text   string
	How    string // "base64", "Unicode tag characters"
	Line   int    // of the outer text, from 1
	Lead   string // the few characters that stand before it
	offset int
	// Whole is set when Text is another reading of all of the outer text, line for line, and not a piece cut from it.
	// Such a reading is a guess: it matters only for what it says.
	Whole bool
}

// Layers returns what text hides, one level deep.
func Layers(text string) []Layer {
	plain := Normalize(text)
	invisible := placed(invisibleLayers(text), text)
	encoded := placed(encodedLayers(plain), plain)
	return slices.Concat(invisible, encoded, disguisedLayers(plain))
}

// placed turns the layers' offsets in text into lines.
func placed(layers []Layer, text string) []Layer {
	var breaks []int
	for i := 0; i < len(text) && len(layers) > 0; i++ {
		if text[i] == '\n' {
			breaks = append(breaks, i)
		}
	}
	for i, layer := range layers {
		before, _ := slices.BinarySearch(breaks, layer.offset)
		layers[i].Line = before + 1
		layers[i].Lead = text[max(0, layer.offset-30):layer.offset]
	}
	return layers
}
