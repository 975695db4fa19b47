package escape

import (
	"strings"
	"testing"
)

func TestPiecesEscapeAsTheWholeWould(t *testing.T) {
	for _, sequence := range []string{"##[x", "##vso[x", "https://x", "WWW.x", "é漢\U0001F600", "\n\nx"} {
		for before := range len(sequence) + 2 {
			padding := strings.Repeat("a", longestPiece-before)
			for _, escaped := range []func(string) string{Line, Markdown} {
				var got strings.Builder
				for piece := range Pieces(padding + sequence + "end") {
					got.WriteString(escaped(piece))
				}
				if tail := strings.TrimPrefix(got.String(), padding); tail != escaped(sequence+"end") {
					t.Errorf("%q, %d bytes before the cut: got %q", sequence, before, tail)
				}
			}
		}
	}
}

func TestALineThatIsCutSaysSo(t *testing.T) {
	got := Line(strings.Repeat("a", longestPiece-1) + "漢字")
	if tail := strings.TrimLeft(got, "a"); tail != "… (6 more bytes are not shown)" {
		t.Errorf("it ends in %q", tail)
	}
}
