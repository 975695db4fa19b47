package store

import (
	"fmt"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// BudgetVersion is the version of a stored Budget.
const BudgetVersion = 1

// What one server may cause in one period.
const (
	budgetPeriod = 24 * time.Hour

	maxPinnedEntries   = 1_500
	maxUnpinnedEntries = 3_000
	maxNotes           = 500
	// These two hold for pinned and for unpinned definitions, each.
	maxTextBytes = 16 << 20
	maxNotices   = 30

	// entryUnit is how many bytes of a server's own words count as one more entry.
	entryUnit = 256
	// summaryInterval is the least time between two entries that say what was left out.
	summaryInterval = time.Hour
)

// Budget is what one server has caused to be logged, kept and shown lately, whichever viewer or process saw it.
// It keeps a server from filling the disk, or from pushing other servers out of the log. Sightings and calls are not
// charged to it. The zero Budget has nothing spent.
type Budget struct {
	Version int       `json:"version"`
	Since   time.Time `json:"since"`
	// Pinned definitions have a share of their own, so that a flood of added ones hides no change to them.
	Pinned   Spending `json:"pinned,omitzero"`
	Unpinned Spending `json:"unpinned,omitzero"`
	Notes    int      `json:"notes,omitzero"`
	// Excepted marks what was logged although Pinned was spent: each event, once for each pinned definition.
	// So one that changes without end hides no change to another.
	Excepted map[catalog.Digest]bool `json:"excepted,omitzero"`

	LeftOut    LeftOut   `json:"leftOut,omitzero"`
	Summarised time.Time `json:"summarised,omitzero"`
}

// Spending is one share of a Budget.
type Spending struct {
	Entries   int `json:"entries,omitzero"`
	TextBytes int `json:"textBytes,omitzero"`
	Notices   int `json:"notices,omitzero"`
}

// LeftOut counts what the log doesn't hold, and has not yet said so.
type LeftOut struct {
	Pinned   int `json:"pinned,omitzero"`
	Unpinned int `json:"unpinned,omitzero"`
	Texts    int `json:"texts,omitzero"`
	Notes    int `json:"notes,omitzero"`
	Lists    int `json:"lists,omitzero"`
}

// ParseBudget returns a stored budget as it stands now. For one that is missing or cannot be read, it starts afresh.
func ParseBudget(data []byte) *Budget {
	var b Budget
	if jsontree.Unmarshal(data, &b) != nil || b.Version != BudgetVersion {
		b = Budget{}
	}
	now := time.Now().UTC()
	if now.Sub(b.Since) >= budgetPeriod {
		b = Budget{Version: BudgetVersion, Since: now, LeftOut: b.LeftOut}
	}
	if b.Since.After(now) { // the clock was set back
		b.Since = now
	}
	return &b
}

// Marshal returns the budget as it is stored, or nil if there is nothing to remember.
func (b *Budget) Marshal() []byte {
	unspent := b.Pinned == Spending{} && b.Unpinned == Spending{} && b.Notes == 0
	if unspent && b.LeftOut == (LeftOut{}) && b.Summarised.IsZero() {
		return nil
	}
	data, _ := jsontree.Marshal(b) // it holds nothing that JSON cannot
	return append(data, '\n')
}

// spend adds cost to spent, if that stays within the limit.
func spend(spent *int, cost, limit int) bool {
	if *spent+cost > limit {
		return false
	}
	*spent += cost
	return true
}

// entryCost is what an entry counts for, given the text in it that a server chose.
func entryCost(text string) int {
	return 1 + len(jsontree.Quote(text[:min(len(text), maxField)]))/entryUnit
}

func (b *Budget) admitNote(note Entry) bool {
	admitted := spend(&b.Notes, entryCost(note.Text), maxNotes)
	if !admitted {
		b.LeftOut.Notes++
	}
	return admitted
}

// admitChange reports whether a change is logged. It takes out a text that is not to be kept.
// The text of a pin is free, since the server cannot choose it.
func (b *Budget) admitChange(news *Drafted) bool {
	entry := news.Entry()
	share, limit, leftOut := &b.Unpinned, maxUnpinnedEntries, &b.LeftOut.Unpinned
	if entry.Pin != "" {
		share, limit, leftOut = &b.Pinned, maxPinnedEntries, &b.LeftOut.Pinned
	}
	if !spend(&share.Entries, entryCost(entry.Name), limit) && !b.except(entry) {
		*leftOut++
		return false
	}
	if news.New == nil {
		return true
	}
	if size := len(news.New.JSON); size > MaxKeptText || !spend(&share.TextBytes, size, maxTextBytes) {
		news.New = nil
		b.LeftOut.Texts++
	}
	return true
}

// except reports whether an entry is logged although its share is spent.
func (b *Budget) except(entry Entry) bool {
	if entry.Pin == "" {
		return false
	}
	key := catalog.Sum([]byte(string(entry.Event) + "\x00" + string(entry.Kind) + "\x00" + entry.Name))
	if b.Excepted[key] {
		return false
	}
	if b.Excepted == nil {
		b.Excepted = map[catalog.Digest]bool{}
	}
	b.Excepted[key] = true
	return true
}

// admitNotice reports whether a person is told on their desktop.
func (b *Budget) admitNotice(aboutPinned bool) bool {
	if aboutPinned {
		return spend(&b.Pinned.Notices, 1, maxNotices)
	}
	return spend(&b.Unpinned.Notices, 1, maxNotices)
}

// Summarise passes log a note on what was left out, if one is due. If log fails, it stays due.
func (b *Budget) Summarise(lockID, server string, log func(...Entry) error) error {
	now := time.Now().UTC()
	if b.LeftOut == (LeftOut{}) || now.Sub(b.Summarised).Abs() < summaryInterval {
		return nil
	}
	text := "it sent more than the log takes from one server. Left out so far: " + b.LeftOut.String() +
		". Any more is summed up once an hour. The changes in its latest list still wait for review."
	summary := Entry{Time: now, Event: EventNote, Lock: lockID, Server: server, Status: StatusSummary, Text: text}
	if err := log(summary); err != nil {
		return err
	}
	b.LeftOut, b.Summarised = LeftOut{}, now
	return nil
}

func (l LeftOut) String() string {
	var parts []string
	add := func(count int, one, many string) {
		if count == 1 {
			parts = append(parts, "1 "+one)
		} else if count > 1 {
			parts = append(parts, fmt.Sprintf("%d %s", count, many))
		}
	}
	add(l.Pinned, "change to a pinned definition", "changes to pinned definitions")
	add(l.Unpinned, "change to a definition with no pin", "changes to definitions with no pin")
	add(l.Texts, "text of a logged change", "texts of logged changes")
	add(l.Notes, "note", "notes")
	add(l.Lists, "list that was merged with others", "lists that were merged with others")
	return strings.Join(parts, ", ")
}
