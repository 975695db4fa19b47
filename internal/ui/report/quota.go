package report

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent/facts"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/text/inspect"
)

// mostFindings is how many findings on text a report lists in full. A finding is far larger than the words that can
// cause it.
const mostFindings = 5000

// A Quota keeps a flood of findings from filling the memory. The zero Quota is ready for use, for one report.
// It also keeps the facts of what is approved, so that the report reads those once.
type Quota struct {
	used  int
	known map[drift.Approved]facts.Known
}

// IsUsedUp reports whether Trim now returns one finding at most.
func (q *Quota) IsUsedUp() bool { return q.used > mostFindings }

// Trim takes the findings on one definition or file, worst first. Once the quota is used up, it lets the worst stand
// for the others, so that nothing which has a finding looks clean or less dangerous.
func (q *Quota) Trim(findings []Finding) []Finding {
	q.used += len(findings)
	if !q.IsUsedUp() || len(findings) < 2 {
		return findings
	}
	worst := findings[0]
	more, rest := 0, sha256.New()
	fmt.Fprint(rest, worst.Rest)
	for _, f := range findings[1:] {
		more += 1 + f.More
		fmt.Fprintf(rest, "%q", []string{f.Rule, f.Severity.String(), f.Pointer, f.Evidence, f.Rest})
	}
	worst.standFor(more, hex.EncodeToString(rest.Sum(nil)[:16]))
	worst.Mixed = true
	worst.Unread = slices.ContainsFunc(findings, func(f Finding) bool { return f.Unread })
	return []Finding{worst}
}

// Alike gathers one rule's findings in one file, which may have one on every line. The zero Alike is empty.
type Alike struct {
	Findings []Finding
	count    [inspect.Critical + 1]int
	last     [inspect.Critical + 1]int // the index of the last that is listed
}

// Add lists a finding, or past the allowance for its severity, has the last one stand for it.
func (a *Alike) Add(f Finding) {
	a.count[f.Severity]++
	if a.count[f.Severity] <= inspect.MostAlike+1 {
		a.last[f.Severity] = len(a.Findings)
		a.Findings = append(a.Findings, f)
		return
	}
	last := &a.Findings[a.last[f.Severity]]
	rest := sha256.Sum256([]byte(last.Rest + f.Evidence))
	last.standFor(1, hex.EncodeToString(rest[:]))
}

// standFor adds to the findings that f stands for.
func (f *Finding) standFor(more int, rest string) {
	f.Message = strings.TrimSuffix(f.Message, moreNote(f.More))
	f.More += more
	f.Message += moreNote(f.More)
	f.Rest = rest
}

func moreNote(more int) string {
	if more == 0 {
		return ""
	}
	return " (and " + Count(more, "more finding") + " here, not listed)"
}
