package scan

import (
	"slices"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Withholding is a scan's result, with what it takes to tell which of its text waits for review.
type Withholding struct {
	Result *report.Scan
	Set    *source.Set // nil if the scan failed
	Lock   *lock.Lock  // may be nil
}

type subject struct {
	server string
	kind   catalog.Kind
	name   string
}

// waiting holds the definitions that wait for review or are switched off, and whether each lacks a pin.
type waiting map[subject]bool

func (w Withholding) waiting() waiting {
	found := waiting{}
	if w.Set == nil {
		return found
	}
	for _, t := range w.Set.Targets {
		for _, c := range w.Set.WaitingText(t, w.Lock) {
			found[subject{t.Key, c.Kind, c.Name}] = c.Type == drift.Added
		}
		for _, off := range w.Set.PinsOf(t, w.Lock).Off() {
			found[subject{t.Key, off.Kind, off.Name}] = true
		}
	}
	return found
}

func (w waiting) shownName(s subject) string {
	if isNew := w[s]; isNew && !s.kind.Single() {
		return report.WithheldName
	}
	return s.name
}

// Withhold leaves out the text that waits for review. All else stays, since a scan is asked to show what it finds.
func (w Withholding) Withhold() {
	changes, findings := w.waiting(), w.Result.Findings.Findings
	listingTools := []string{toxicFlow.ID, tokenBudget.ID, duplicateTool.ID, destructiveUnmarked.ID}
	for i, f := range findings {
		about := subject{f.Server, f.Kind, f.Name}
		_, waits := changes[about]
		mayQuote := len(changes) > 0 && f.Name == "" && slices.Contains(listingTools, f.Rule)
		if waits || mayQuote {
			findings[i] = f.Withhold(w.Result.Rules)
			findings[i].Name = changes.shownName(about)
		}
	}
	for _, server := range w.Result.Servers {
		for i, tool := range server.Heaviest {
			server.Heaviest[i].Name = changes.shownName(subject{server.Server, catalog.Tool, tool.Name})
		}
	}
	report.WithholdProblems(w.Result.Warnings)
}
