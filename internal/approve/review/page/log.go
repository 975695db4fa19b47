package page

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// linesInAnswer is how many lines of the log the page is sent at a time.
const linesInAnswer = 300

type logView struct {
	Lines []momentView `json:"lines"`
	// Cut is set if older lines match too. Older counts them, and Before is the value of "before" that gets them.
	Cut    bool  `json:"cut"`
	Older  int   `json:"older"`
	Before int64 `json:"before,omitzero"`
	// Gap says what has been rotated away, if anything has.
	Gap      string   `json:"gap,omitzero"`
	Problems []string `json:"problems"`

	*proofView `json:",inline"`
}

type proofView struct {
	Intact bool   `json:"intact"`
	Proof  string `json:"proof"`
}

// log answers with the latest lines that match, newest first. It takes these values:
//
//	q           the filter
//	all         include the calls that ran as pinned
//	before      only lines with a lower number
//	unverified  leave out the proof, which takes another pass through the whole log
func (p *Page) log(r *http.Request) (any, error) {
	reader := review.LogReader{
		State:  p.State,
		Filter: review.LogFilter{Scope: p.Scope, Eventful: r.FormValue("all") == ""},
	}
	before, _ := strconv.ParseInt(r.FormValue("before"), 10, 64) // anything else starts at the end
	log, decisions := reader.Next(0), review.ReadDecisions(p.State)
	narrator := review.Narrator{Me: p.Me, Alone: true, UndoneBy: decisions.UndoneBy}
	lines := narrator.Lines(whileWanted(r.Context(), log.Entries()))
	latest, older := latestMatches(lines, p.lineMatcher(parseFilter(r.FormValue("q"))), before)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}

	view := logView{Cut: older > 0, Older: older, Gap: log.Gap(), Problems: problemViews(log.Errors)}
	if view.Cut {
		view.Before = latest[0].Seq
	}
	timeline := p.newTimeline(decisions)
	for _, line := range slices.Backward(latest) {
		view.Lines = append(view.Lines, timeline.viewOf(line))
	}
	if r.FormValue("unverified") != "" {
		return view, nil
	}
	var err error
	view.proofView, err = p.proof()
	return view, err
}

// whileWanted stops once the page has given up on the answer, as it does at the next keystroke.
func whileWanted(ctx context.Context, entries iter.Seq[store.Entry]) iter.Seq[store.Entry] {
	return func(yield func(store.Entry) bool) {
		for entry := range entries {
			if ctx.Err() != nil || !yield(entry) {
				return
			}
		}
	}
}

// latestMatches holds no more lines than it returns, and counts the older ones that match.
func latestMatches(
	lines iter.Seq[review.LogLine], matches func(review.LogLine) bool, before int64,
) (latest []review.LogLine, older int) {
	for line := range lines {
		if before > 0 && line.Seq >= before {
			break
		}
		if !matches(line) {
			continue
		}
		latest = append(latest, line)
		if len(latest) > linesInAnswer {
			latest = latest[1:]
			older++
		}
	}
	return latest, older
}

func (p *Page) lineMatcher(f filter) func(review.LogLine) bool {
	namesSeverity := f.namesSeverity()
	return func(line review.LogLine) bool {
		if len(f) == 0 {
			return true
		}
		subject := searchableLine(line)
		if namesSeverity && line.Digest != "" {
			read := func() *catalog.Definition { return p.State.Text(line.Kind, line.Digest) }
			subject.tags = append(subject.tags, p.severities.of(line.Kind, line.Digest, read)...)
		}
		return f.matches(subject)
	}
}

func searchableLine(line review.LogLine) searchable {
	text := escape.Line(line.Sentence)
	// The sentence says "you" for the reader's own name, and an agent's title for the name that it gives itself.
	tags := []string{string(line.Event), line.Class.String(), strings.ToLower(line.By), strings.ToLower(line.Viewer)}
	if review.IsUndoable(line.Entry) {
		text = fmt.Sprintf("ID %d %s", line.Seq, text)
	}
	if line.IsDecision() {
		tags = append(tags, "decisions")
	}
	return searchable{server: line.Server, name: line.Name, tags: tags, text: strings.ToLower(text)}
}

func (p *Page) proof() (*proofView, error) {
	proof, err := p.State.VerifyLog()
	if err != nil {
		return nil, err
	}
	var verdict strings.Builder
	review.WriteProof(&verdict, report.Style{}, proof)
	return &proofView{Intact: proof.Break == nil, Proof: verdict.String()}, nil
}
