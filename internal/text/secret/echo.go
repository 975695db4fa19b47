package secret

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
)

// Echoed is the Ambiguity of a definition in which a secret was masked. The masked text is not what the server lists,
// so it could not serve as a pin.
const Echoed = "it repeats a secret that the server was given, which must not be stored; " +
	"it can be approved once the server leaves that out, or if the value is no secret, " +
	"by mcptack pin --update with that value in " + PublicValues

// PublicValues names the variable that holds values which look like secrets and are not, with anything between them.
// It counts only in our own environment, so a config that is being checked cannot let a secret into the lock.
const PublicValues = "MCPTACK_PUBLIC_VALUES"

// Echoes finds the secrets that a server repeats. Unlike Known.Mask it leaves all other text alone.
type Echoes []spellings

// Echoes returns the finder for those secrets that no text holds by chance, and that are not among PublicValues.
func (k Known) Echoes() Echoes {
	public := os.Getenv(PublicValues)
	var echoes Echoes
	for _, value := range k {
		if isDistinctive(value) && !strings.Contains(public, value) {
			echoes = append(echoes, spellingsOf(value))
		}
	}
	return echoes
}

// Mask replaces the secrets in text.
func (e Echoes) Mask(text string) string {
	for _, s := range e {
		text = s.mask(text)
	}
	return text
}

// MaskCatalog applies MaskDefinition to a copy of c. Pins may be nil.
func (e Echoes) MaskCatalog(c catalog.Catalog, pins *lock.Server) catalog.Catalog {
	masked := catalog.Catalog{}
	for kind, defs := range c {
		masked[kind] = defs
		var part []catalog.Definition // a copy of defs, once one of them differs
		for i, def := range defs {
			safe, found := e.MaskDefinition(def)
			if !found {
				continue
			}
			if part == nil {
				part = slices.Clone(defs)
			}
			part[i] = keepApproval(safe, def, pins)
		}
		if part != nil {
			masked.Set(kind, part) // a masked name may sort elsewhere
		}
	}
	return masked
}

// keepApproval makes a masked definition stand to the pins as the original does. The lock may have been made before
// the secret was known to be one, and its tools must go on running.
func keepApproval(masked, original catalog.Definition, pins *lock.Server) catalog.Definition {
	if pins.Pin(original.Kind, original.Name) == nil && !pins.IsOff(original.Kind, original.Name) {
		return masked
	}
	masked.Name = original.Name
	if change := pins.Change("", &original); change != nil && !change.Matters() {
		masked.Digest = change.Old.Digest
	}
	return masked
}

// MaskDefinition returns a definition in the form that may be stored and shown, and whether it held a secret.
// That form cannot be approved. It keeps the digest, so that calls and decisions still refer to what the server lists.
func (e Echoes) MaskDefinition(def catalog.Definition) (masked catalog.Definition, found bool) {
	var suspects Echoes
	for _, s := range e {
		if s.mayBeIn(def.JSON) {
			suspects = append(suspects, s)
		}
	}
	if len(suspects) == 0 || def.Kind == catalog.Launch {
		return def, false
	}
	text := suspects.maskJSON(def.JSON)
	if bytes.Equal(text, def.JSON) {
		return def, false
	}
	masked, err := catalog.Parse(def.Kind, text) // a masked key may sort elsewhere
	if err != nil {
		// The secret was "name" itself, or a part of it.
		masked = catalog.Definition{Kind: def.Kind, Name: Mask, JSON: []byte(`{"name":"` + Mask + `"}`)}
	}
	masked.Digest, masked.Ambiguity = def.Digest, Echoed
	return masked, true
}

// RefuseEchoes returns an error if a catalog that was masked has a secret in a definition that is neither pinned as it
// is nor switched off.
func RefuseEchoes(masked catalog.Catalog, pins *lock.Server) error {
	for _, def := range masked.All() {
		isSettled := pins.Pin(def.Kind, def.Name).Has(def.Digest) || pins.IsOff(def.Kind, def.Name) ||
			!pins.Compares(def.Kind)
		if def.Ambiguity == Echoed && !isSettled {
			kind := strings.Join(SplitName(string(def.Kind)), " ")
			return quote.Errorf("its %s %q %s", kind, quote.Words(def.Name), strings.TrimPrefix(Echoed, "it "))
		}
	}
	return nil
}

// maskJSON masks each string, key and number of canonical JSON by itself, so that the result is JSON too.
func (e Echoes) maskJSON(data []byte) []byte {
	out := make([]byte, 0, len(data))
	for len(data) > 0 {
		token := data[:tokenLength(data)]
		data = data[len(token):]
		if len(token) < shortestKnown {
			out = append(out, token...)
			continue
		}
		text := string(token)
		if token[0] == '"' {
			text = jsontree.Unquote(token)
		}
		if masked := e.Mask(text); masked != text {
			token = jsontree.Quote(masked)
		}
		out = append(out, token...)
	}
	return out
}

// tokenLength measures the string, number, literal or punctuation at the start of JSON that has no spaces.
func tokenLength(data []byte) int {
	if data[0] != '"' {
		if end := bytes.IndexAny(data, `"{}[]:,`); end >= 0 {
			return max(end, 1)
		}
		return len(data)
	}
	for i := 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(data)
}
