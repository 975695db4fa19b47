package review

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/store/signing"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Card is one decision to make: a change, or several that make the same edits, on every server of a lock that has
// them. Nothing in it is escaped.
type Card struct {
	// Servers is sorted. Each of them has all of the card's changes.
	Servers []string
	// Texts has a row for each definition, which holds its item on each of the servers.
	Texts [][]*Item
	// Items holds those rows, one after the other.
	Items []*Item
	// Changes describes the first item of each row, or each of its files.
	Changes []report.Change
	// Findings are on the text that is gained. Item.Alarms tells whether trusting it must be confirmed.
	Findings []report.Finding
	// Hidden is set if the new text has characters that a reader would not see.
	Hidden bool

	precedents []precedent
}

// Cards groups items into decisions: those that wait before those that don't, and the riskiest first.
// It reads the log, for when their texts were approved before.
func (s *Snapshot) Cards(items []*Item) []*Card { return new(Deck).Cards(s, items) }

// A Deck makes cards for a review that looks afresh after each decision. It remembers what the scanner has said of
// each update of files that is still open, since those can be megabytes of text.
type Deck struct {
	described map[string][]report.Change // by the bases of a card's items
}

// Cards is Snapshot.Cards.
func (d *Deck) Cards(s *Snapshot, items []*Item) []*Card {
	cards := d.cardsOf(items)
	precedents := s.precedents(items)
	for _, card := range cards {
		for _, same := range card.Texts {
			card.precedents = append(card.precedents, precedents[same[0].text()]...)
		}
	}
	return cards
}

func (d *Deck) cardsOf(items []*Item) []*Card {
	type pile struct {
		lock     string
		standing Standing
	}
	var cards []*Card
	var quota report.Quota
	earlier := d.described
	d.described = map[string][]report.Change{}
	for _, items := range groupBy(items, func(item *Item) pile { return pile{item.Lock, item.Standing} }) {
		for _, cohort := range cohortsOf(items) {
			for _, texts := range grouped(cohort.Changes) {
				key := fmt.Sprint(basesOf(slices.Concat(texts...)))
				changes := earlier[key]
				if changes == nil {
					changes = describeAll(texts, &quota)
				}
				if isOfFiles(texts[0][0]) {
					d.described[key] = changes
				}
				cards = append(cards, newCard(cohort.Servers, texts, changes))
			}
		}
	}
	sortByRisk(cards)
	return cards
}

// groupBy puts together the members that have the same key, in the order of first appearance.
func groupBy[T any, K comparable](all []T, keyOf func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, member := range all {
		key := keyOf(member)
		if _, known := index[key]; !known {
			index[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[index[key]] = append(groups[index[key]], member)
	}
	return groups
}

func sortByRisk(cards []*Card) {
	slices.SortStableFunc(cards, func(a, b *Card) int { return slices.Compare(b.rank(), a.rank()) })
}

func cohortsOf(items []*Item) []drift.Cohort[*Item] {
	return drift.Cohorts(items, func(item *Item) *drift.Change { return &item.Change })
}

// grouped is drift.Group for the rows of a cohort. Two texts of one definition are never in one group.
func grouped(texts [][]*Item) [][][]*Item {
	changes := make([]drift.Change, len(texts))
	rowOf := map[*catalog.Definition][]*Item{}
	for i, same := range texts {
		changes[i] = same[0].Change
		rowOf[same[0].New] = same
	}
	var groups [][][]*Item
	for _, group := range drift.Group(changes) {
		first := len(groups)
		versions := map[string]int{}
		for _, change := range group {
			at := first + versions[change.Name]
			versions[change.Name]++
			if at == len(groups) {
				groups = append(groups, nil)
			}
			groups[at] = append(groups[at], rowOf[change.New])
		}
	}
	return groups
}

// describeAll describes the first item of each row.
func describeAll(texts [][]*Item, quota *report.Quota) (changes []report.Change) {
	for _, same := range texts {
		for i, part := range same[0].Parts() {
			change := quota.NewChange(part)
			for _, other := range same[1:] { // what one server had already may be new to another
				change.NewFacts = append(change.NewFacts, quota.NewFacts(other.Parts()[i])...)
			}
			changes = append(changes, change)
		}
	}
	return changes
}

func newCard(servers []string, texts [][]*Item, changes []report.Change) *Card {
	c := &Card{Servers: servers, Texts: texts, Items: slices.Concat(texts...), Changes: changes}
	for _, change := range changes {
		c.Findings = append(c.Findings, change.Findings...)
		c.Hidden = c.Hidden || gainsHidden(change.Change)
	}
	report.SortFindings(c.Findings)
	return c
}

// ItemsOf returns the items of all of the cards.
func ItemsOf(cards []*Card) []*Item {
	var items []*Item
	for _, card := range cards {
		items = append(items, card.Items...)
	}
	return items
}

// gainsHidden reports whether a change brings in characters that a reader would not see.
func gainsHidden(change drift.Change) bool {
	if change.Type == drift.Added && hasHidden(change.Name) {
		return true
	}
	if change.Kind == catalog.File { // documents are full of emoji, which the scanner's rule tells from hidden text
		return false
	}
	for detail := range Details(change) {
		if hasHidden(detail.Place) {
			return true
		}
		for _, span := range detail.Spans {
			if span.Op == drift.Gained && hasHidden(span.Text) {
				return true
			}
		}
	}
	return false
}

func hasHidden(text string) bool {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	return escape.HasInvisible(text)
}

// Details lays out a change place by place. All of an added definition is gained, and all of a removed one lost.
func Details(c drift.Change) iter.Seq[report.Detail] {
	whole := cmp.Or(c.New, c.Old)
	if c.Type == drift.Changed || c.RenamedFrom != nil || whole == nil {
		return report.Edits(c)
	}
	op := drift.Gained
	if c.Type == drift.Removed {
		op = drift.Lost
	}
	return func(yield func(report.Detail) bool) {
		for detail := range report.Describe(whole) {
			detail.Spans[0].Op = op
			if !yield(detail) {
				return
			}
		}
	}
}

// alarm is the severity of what a rule found, if that is serious, or else 0.
func (c *Card) alarm() int {
	if worst := report.Worst(c.Findings); worst >= inspect.Medium {
		return int(worst)
	}
	if c.Hidden {
		return int(inspect.Medium)
	}
	return 0
}

// rank sorts by the alarm, and then by what the change is.
func (c *Card) rank() []int {
	first := c.Items[0]
	waits, weight := 0, 2*int(first.Class)
	if first.Standing == Waiting {
		waits = 1
	}
	if first.Type == drift.Added || first.Files != nil { // text that nobody has read ranks just under authority
		weight = max(weight, 2*int(drift.Authority)-1)
	}
	return []int{waits, c.alarm(), weight, int(report.Worst(c.Findings))}
}

// Title names what changed, without the server.
func (c *Card) Title() string {
	if files := c.Items[0].Files; files != nil {
		return countFiles(files)
	}
	if len(c.Texts) > 1 {
		return report.Count(len(c.Texts), report.KindName(c.Items[0].Kind)) + ", same edit"
	}
	return c.Items[0].Name
}

// Where names all of the card's servers.
func (c *Card) Where() string { return list(c.Servers) }

// Tokens is how many more the model would be sent, by each of the servers.
func (c *Card) Tokens() int {
	total := 0
	for _, change := range c.Changes {
		total += change.Tokens
	}
	return total
}

// Destination says which lock decisions go into, and how it is signed. It is not escaped.
func Destination(state State, lockID string) (string, error) {
	key, err := SigningKey(state, lockID)
	if key != nil {
		return state.LockPath(lockID) + ", signed with " + signing.Fingerprint(key.Public), nil
	}
	return state.LockPath(lockID), err
}
