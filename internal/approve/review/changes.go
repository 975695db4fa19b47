package review

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Changes is the result of the changes command. Its JSON is that of diff and check, with more about each change.
type Changes struct {
	Version int              `json:"version"`
	Changes []Change         `json:"changes"`
	Errors  []report.Problem `json:"errors"`
	Skipped []report.Problem `json:"skipped,omitempty"`
	// Decide is the command that offers the changes which wait. It is not escaped.
	Decide string `json:"-"`

	sighted  bool // whether there was anything to compare
	noLock   bool
	unlisted int // changes that are blocked or held, and not listed
}

// Change is an Item as it is reported.
type Change struct {
	report.Change
	Lock      string         `json:"lock"`
	State     Standing       `json:"state"`
	Digest    catalog.Digest `json:"digest,omitzero"`
	SeenBy    []string       `json:"seenBy"`
	FirstSeen time.Time      `json:"firstSeen,omitzero"`
	LastSeen  time.Time      `json:"lastSeen,omitzero"`
	Refused   int            `json:"refusedCalls"`
	Uses      []Use          `json:"agents,omitempty"`
	SettledAt time.Time      `json:"settledAt,omitzero"`
	By        string         `json:"by,omitzero"`
	Reason    string         `json:"reason,omitzero"`
	TextGone  bool           `json:"textGone,omitzero"`

	item *Item
}

// Changes reports what waits for review and, if since is not zero, what was settled from then on.
func (s *Snapshot) Changes(since time.Time) *Changes {
	r := &Changes{Version: report.Version, Errors: s.Problems, sighted: len(s.Sightings) > 0, noLock: s.HasNoLock}
	r.Skipped = s.UnreadSettings()
	r.Decide = s.decideCommand()
	for _, id := range s.Gone {
		gone := report.Problem{File: s.state.LockPath(id), Message: "this lock has sightings, and no longer exists"}
		r.Skipped = append(r.Skipped, gone)
	}
	items, gaps := s.told(since)
	r.Skipped = append(r.Skipped, gaps...)
	r.Changes = slices.Grow(r.Changes, len(items))
	var quota report.Quota
	for _, item := range items {
		c := s.changeOf(item)
		lastEvent := later(c.SettledAt, cmp.Or(c.FirstSeen, c.LastSeen))
		isRecent := !since.IsZero() && !lastEvent.Before(since)
		switch {
		case c.State == Waiting || isRecent:
			for _, part := range item.Parts() {
				c.Change, c.Digest = describe(part, &quota), digestOf(part.New)
				r.Changes = append(r.Changes, c)
			}
		case c.State == Blocked || c.State == Held:
			r.unlisted++
		}
	}
	return r
}

func (s *Snapshot) changeOf(item *Item) Change {
	c := Change{
		Lock:      s.state.LockPath(item.Lock),
		State:     item.Standing,
		SeenBy:    item.Viewers,
		FirstSeen: item.FirstSeen,
		LastSeen:  item.LastSeen,
		Refused:   item.Refused,
		Uses:      item.Uses(),
		TextGone:  textIsGone(item.Change),
		item:      item,
	}
	if item.Outcome != nil {
		c.SettledAt, c.By, c.Reason = item.Outcome.Time, item.Outcome.By, item.Outcome.Reason
	}
	return c
}

// Withhold leaves out all that a server wrote and nobody approved.
func (r *Changes) Withhold() {
	for i, c := range r.Changes {
		r.Changes[i].Change = c.Withhold()
	}
}

// describe allows for a past change whose texts are no longer kept.
func describe(c drift.Change, quota *report.Quota) report.Change {
	if textIsGone(c) {
		return report.Change{Change: c}
	}
	return quota.NewChange(c)
}

// Waiting counts the changes that wait. All the files of an update are one.
func (r *Changes) Waiting() int {
	waiting := map[*Item]bool{}
	for _, c := range r.Changes {
		if c.State == Waiting {
			waiting[c.item] = true
		}
	}
	return len(waiting)
}

var headings = []struct {
	Standing
	text string
}{
	{Waiting, "Waiting for review"},
	{Blocked, "Kept blocked"},
	{Held, "Running on the approved version"},
	{Trusted, "Trusted"},
	{TrustedBoth, "Trusted beside the version before"},
	{SwitchedOff, "Switched off"},
	{Reverted, "Taken back by the server"},
	{Superseded, "Changed again since"},
	{Noted, "No longer listed"},
}

// WriteText prints the changes by standing, lock and server, then a summary.
func (r *Changes) WriteText(w io.Writer, style report.Style) {
	now, me := time.Now(), Me()
	for _, heading := range headings {
		lock := ""
		groups := r.byServer(heading.Standing)
		hasFiles := slices.ContainsFunc(groups, func(group []*Change) bool { return group[0].Kind == catalog.File })
		if heading.Standing == Reverted && hasFiles {
			heading.text = "Taken back"
		}
		for _, group := range groups {
			if group[0].Lock != lock {
				lock = group[0].Lock
				fmt.Fprintf(w, "%s %s\n\n", style.Bold(heading.text), style.Dim("("+escape.Line(lock)+")"))
			}
			var changes []*report.Change
			var items []*Item
			for _, c := range group {
				changes = append(changes, &c.Change)
				items = append(items, c.item)
			}
			report.WriteServerChanges(w, style, changes)
			if effect := commonEffect(items); effect != "" {
				fmt.Fprintf(w, "  %s\n", escape.Line(effect))
			}
			fmt.Fprintf(w, "  %s\n\n", style.Dim(escape.Line(story(items, me, now))))
		}
	}
	report.WriteProblems(w, "skipped", r.Skipped)
	fmt.Fprintln(w, r.summary())
}

// byServer groups the changes of a server, or those that several have in common. It keeps apart the ones that were
// settled by different decisions.
func (r *Changes) byServer(standing Standing) [][]*Change {
	var groups [][]*Change
	for at := range r.Changes {
		c := &r.Changes[at]
		if c.State != standing {
			continue
		}
		i := slices.IndexFunc(groups, func(g []*Change) bool {
			return g[0].Lock == c.Lock && g[0].By == c.By && g[0].Reason == c.Reason
		})
		if i < 0 {
			i = len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	var cohorts [][]*Change
	for _, group := range groups {
		for _, cohort := range drift.Cohorts(group, (*Change).Compared) {
			cohorts = append(cohorts, slices.Concat(cohort.Changes...))
		}
	}
	slices.SortStableFunc(cohorts, func(a, b []*Change) int { return cmp.Compare(a[0].Lock, b[0].Lock) })
	return cohorts
}

// NoLock stands where "Nothing waits for review" would, if Snapshot.HasNoLock.
const NoLock = "There is no lock, so nothing is approved, and nothing can be compared: run mcptack to make one."

func (r *Changes) summary() string {
	var text string
	decide := escape.Line(r.Decide)
	switch waiting := r.Waiting(); {
	case waiting == 1:
		text = "1 change waits for review: run " + decide + " in your own terminal."
	case waiting > 1:
		text = report.Count(waiting, "change") + " wait for review: run " + decide + " in your own terminal."
	case len(r.Errors) > 0:
		return "Not everything could be checked: " + report.Count(len(r.Errors), "error") + "."
	case r.noLock:
		text = NoLock
	case !r.sighted:
		text = "Nothing waits for review, and nothing has been seen yet: " +
			"the guard, check and watch record what servers list."
	default:
		text = "Nothing waits for review."
	}
	if r.unlisted > 0 {
		text += fmt.Sprintf("\nAlso still listed: %s that you kept blocked or on hold (%s --all).",
			report.Count(r.unlisted, "change"), decide)
	}
	return text
}

// story says who saw some changes of one standing and what came of them. It is not escaped.
func story(items []*Item, me string, now time.Time) string {
	var viewers []string
	var first time.Time
	var outcome *Item
	refused := 0
	for _, item := range items {
		viewers = append(viewers, item.Viewers...)
		refused += item.Refused
		if seen := cmp.Or(item.FirstSeen, item.LastSeen); first.IsZero() || seen.Before(first) {
			first = seen
		}
		if item.Outcome != nil && (outcome == nil || item.Outcome.Time.After(outcome.Outcome.Time)) {
			outcome = item
		}
	}
	text := "Seen " + Ago(first, now)
	if len(viewers) > 0 {
		text += " by " + list(viewerTitles(viewers))
	}
	text += "."
	if refused > 0 {
		text += " " + report.Count(refused, "call") + " refused."
	}
	if slices.ContainsFunc(items, func(item *Item) bool { return textIsGone(item.Change) }) {
		text += " Where no text is shown, it is no longer kept."
	}
	switch {
	case outcome == nil || outcome.Standing == Noted:
	case outcome.Standing == Reverted:
		text += " Taken back " + Ago(outcome.Outcome.Time, now) + "."
	case outcome.Outcome.Event == store.EventPinned || outcome.Outcome.By == "":
		text += " Pinned " + Ago(outcome.Outcome.Time, now) + "."
	default:
		who := (&Narrator{Me: me}).name(outcome.Outcome.By)
		text += " Decided " + Ago(outcome.Outcome.Time, now) + " by " + who + because(outcome.Outcome.Reason)
	}
	return text
}
