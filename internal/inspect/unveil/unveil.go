// Package unveil recovers the text that a model can read and a person would miss: invisible characters, look-alike
// letters, encodings and simple ciphers. It does no I/O, and its time is linear in the text.
package unveil

// A Layer is text that was hidden in other text.
type Layer struct {
	Text   string
	How    string // "base64", "Unicode tag characters"
	Offset int    // where it stood in the outer text
	// Whole is set when Text is another reading of all of the outer text, line for line, and not a piece cut from it.
	// Such a reading is a guess: it matters only for what it says.
	Whole bool
}

// Layers returns what text hides, one level deep.
func Layers(text string) []Layer {
	layers := invisibleLayers(text)
	plain := Normalize(text)
	for _, layer := range append(encodedLayers(plain), disguisedLayers(plain)...) {
		layer.Offset = sameLine(text, plain, layer.Offset)
		layers = append(layers, layer)
	}
	return layers
}

// sameLine maps an offset in the normalized text to the start of its line in the original.
func sameLine(text, plain string, offset int) int {
	if len(text) == len(plain) {
		return offset
	}
	at := 0
	for i := range offset {
		if plain[i] == '\n' {
			for text[at] != '\n' {
				at++
			}
			at++
		}
	}
	return at
}
