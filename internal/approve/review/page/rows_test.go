package page

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func rowsOf(s *screen, spans ...drift.Span) []rowView {
	return s.rows(slices.Values([]report.Detail{{Place: "description", Spans: spans}}))
}

func TestThePageSaysHowMuchItLeavesOut(t *testing.T) {
	for _, unit := range []string{"a", "a\n", "\n", "\x7f", "a\u200b"} {
		text := strings.Repeat(unit, 3<<20)
		rows := rowsOf(&screen{}, drift.Span{Op: drift.Gained, Text: text})
		var shown strings.Builder
		for _, span := range rows[0].Spans {
			shown.WriteString(span.Text)
		}
		raw := strings.NewReplacer("↵", "\n", "<U+007F>", "\x7f", "<U+200B>", "\u200b").Replace(shown.String())
		notice := rows[len(rows)-1].Missing
		isCounted := strings.Contains(notice, " "+report.Number(len(text)-len(raw))+" more bytes")
		if !isCounted || !strings.Contains(notice, "mcptack decide --terminal") {
			t.Errorf("%q: %d of %d bytes are shown, and it says %q", unit, len(raw), len(text), notice)
		}
		if cost := shown.Len() + costOfASpan*len(rows[0].Spans); cost > roomForOne {
			t.Errorf("%q: the browser is sent %d bytes", unit, cost)
		}
	}
}

func TestUnchangedTextLeavesRoomForWhatChanged(t *testing.T) {
	rows := rowsOf(&screen{}, drift.Span{Text: strings.Repeat("a\n", 1<<20)}, drift.Span{Op: drift.Gained, Text: "new"})
	if spans := rows[0].Spans; len(rows) != 1 || spans[len(spans)-1].Text != "new" {
		t.Errorf("got %.200v", rows)
	}
}

func TestShortChangesAreShownWholeAfterLongOnes(t *testing.T) {
	rows := rowsOf(&screen{used: roomInAll}, drift.Span{Op: drift.Gained, Text: strings.Repeat("Words. ", 100)})
	if len(rows) != 1 {
		t.Errorf("got %v", rows)
	}
}
