package secret

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// A span is a part of some text that may be a credential, and must not be stored.
type span struct {
	start, end int
	cover      cover
	// guessed is set if only its shape says that it is a credential.
	guessed bool
	// variable names the variable that it is assigned to, which a script may go on to run.
	variable string
}

// cover is what stands in a span's place. Where spans overlap, the highest counts.
type cover int

const (
	// masked is for text that can only be a credential. It can change without being noticed.
	masked cover = iota
	// sealed is for text that may also decide what runs. Its hash stands for it, so that a change shows.
	sealed
	// sealedCommand is sealed, for text that holds a shell's operators.
	sealedCommand
)

const (
	commandSeal = "[secret or command "
	// operators start a command or redirect one.
	operators = ";&|<>`\n"
)

func whole(text string) []span { return between(0, len(text)) }

func between(start, end int) []span {
	if start >= end {
		return nil
	}
	return []span{{start: start, end: end}}
}

// shift turns spans of text[offset:] into spans of text.
func shift(offset int, spans []span) []span {
	for i := range spans {
		spans[i].start += offset
		spans[i].end += offset
	}
	return spans
}

func seal(spans []span) []span {
	for i := range spans {
		spans[i].cover = max(spans[i].cover, sealed)
	}
	return spans
}

func guess(spans []span) []span {
	for i := range spans {
		spans[i].guessed = true
	}
	return spans
}

// sealCode seals a span of a script, and tells a reader whether it holds a command.
func (s *span) sealCode(script string) {
	s.cover = max(s.cover, sealed)
	if strings.ContainsAny(script[s.start:s.end], operators) {
		s.cover = sealedCommand
	}
}

// apply returns text with its spans covered.
func (m *Masker) apply(text string, spans []span) string {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for i := 0; i < len(spans); {
		joined := spans[i]
		for ; i < len(spans) && spans[i].start < joined.end; i++ {
			joined.end = max(joined.end, spans[i].end)
			joined.cover = max(joined.cover, spans[i].cover)
			if m.isRun(spans[i].variable) {
				joined.cover = max(joined.cover, sealed)
			}
		}
		out.WriteString(m.literal(text[done:joined.start]))
		out.WriteString(m.standIn(text[joined.start:joined.end], joined.cover))
		done = joined.end
	}
	return out.String() + m.literal(text[done:])
}

func (m *Masker) standIn(hidden string, how cover) string {
	if how == masked || m.quoting {
		return Mask
	}
	sum := sha256.Sum256([]byte("mcptack launch\x00" + hidden))
	if how == sealedCommand {
		return fmt.Sprintf("%s%x]", commandSeal, sum[:12])
	}
	return fmt.Sprintf("[secret %x]", sum[:12])
}

var (
	maskLookalike = lazy.Regexp(`\[(\\*secret)`)
	sealMark      = lazy.Regexp(`\[secret [^]]*\]`)
)

// literal adds a backslash to text that looks like a mask or a seal, so that typing one cannot pass for one.
func (m *Masker) literal(text string) string {
	if m.quoting || !strings.Contains(text, "secret") {
		return text
	}
	return maskLookalike().ReplaceAllString(text, `[\$1`)
}
