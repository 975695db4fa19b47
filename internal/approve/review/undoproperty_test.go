package review_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// chance is a lock in which servers change, and decisions are made, at random.
type chance struct {
	*testkit.Env
	*rand.Rand
	home   store.Home
	lockID string
	made   []madeDecision
}

// madeDecision has the lock's text, and what it approved, just before a decision.
type madeDecision struct {
	id       int64
	text     string
	approved map[string]bool
}

func newChance(t *testing.T, seed uint64, steps int) *chance {
	t.Parallel()
	env := testkit.New(t)
	c := &chance{Env: env, Rand: rand.New(rand.NewPCG(seed, 0)), home: store.Home{Dir: env.Path("~/.mcptack")}}
	c.lockID = c.home.LockID(env.Write("team.lock", "{\n  \"servers\": {},\n  \"version\": 1\n}\n"))
	for len(c.made) < steps {
		c.list()
		before := madeDecision{text: c.Read("team.lock"), approved: c.approved()}
		if before.id = c.decide(); before.id != 0 {
			c.made = append(c.made, before)
		}
	}
	return c
}

func (c *chance) server() string { return []string{"ops", "notes"}[c.IntN(2)] }
func (c *chance) tool() string   { return fmt.Sprint("tool", c.IntN(3)) }

func (c *chance) lock() *lock.Lock {
	l, err := c.home.ReadLock(c.lockID)
	testkit.Check(c.T, err)
	return l
}

func (c *chance) list() {
	seen := store.Sighting{Lock: c.lockID, Server: c.server(), Viewer: fmt.Sprint("viewer", c.IntN(2))}
	var tools []catalog.Definition
	for i := range 3 {
		text := mock.Tool(fmt.Sprint("tool", i), fmt.Sprintf("Return page %d.", c.IntN(3)))
		def, err := catalog.Parse(catalog.Tool, []byte(text))
		testkit.Check(c.T, err)
		tools = append(tools, def)
	}
	seen.Catalog = catalog.Catalog{catalog.Tool: tools}
	_, err := c.home.Record(seen, c.lock().Servers[seen.Server])
	testkit.Check(c.T, err)
}

func (c *chance) waiting() []*review.Item { return review.Load(c.home, review.Scope{}).Waiting() }

// decide returns 0 if it made no decision.
func (c *chance) decide() int64 {
	if c.IntN(5) == 0 {
		return c.revoke()
	}
	d := review.Decision{Choice: review.Choices[c.IntN(len(review.Choices))], Lock: c.lockID, By: "ada"}
	for _, item := range c.waiting() {
		if item.WhyNot(d.Choice) == "" && c.IntN(3) == 0 {
			d.Shown = append(d.Shown, item.Basis)
		}
	}
	if len(d.Shown) == 0 {
		return 0
	}
	outcome, err := review.Decide(c.home, d)
	testkit.Check(c.T, err)
	return outcome.ID
}

func (c *chance) revoke() int64 {
	entry := store.Entry{Event: store.EventRevoked, Server: c.server(), By: "ada"}
	saved, err := c.home.UpdateLock(c.lockID, func(l *lock.Lock) ([]store.News, error) {
		if c.IntN(3) == 0 {
			delete(l.Servers, entry.Server)
		} else {
			entry.Kind, entry.Name = catalog.Tool, c.tool()
			l.Server(entry.Server).SwitchOff(entry.Kind, entry.Name)
		}
		return []store.News{{Entry: entry}}, nil
	})
	testkit.Check(c.T, err)
	return saved.ID
}

func (c *chance) approved() map[string]bool {
	approved := map[string]bool{}
	for key, server := range c.lock().Servers {
		for _, name := range server.Names(catalog.Tool) {
			for _, variant := range server.Pin(catalog.Tool, name).Variants {
				approved[key+" "+string(variant.Digest)] = true
			}
		}
	}
	return approved
}

func TestDecisionsUndoneInReverseGiveEachEarlierLock(t *testing.T) {
	for seed := range uint64(5) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := newChance(t, seed, 12)
			for _, before := range slices.Backward(c.made) {
				undone, err := review.Undo(c.home, c.lockID, review.LastDecision, "ada")
				testkit.Check(t, err)
				want(t, "the decision", undone.ID, before.id)
				want(t, "the lock", c.Read("team.lock"), before.text)
			}
			listed := map[string]bool{}
			for _, seen := range review.Load(c.home, review.Scope{}).Sightings {
				for _, def := range seen.Catalog.All() {
					listed[seen.Server+string(def.Digest)] = true
				}
			}
			want(t, "changes that wait once nothing is approved", len(c.waiting()), len(listed))
		})
	}
}

func TestNoUndoApprovesWhatWasNotApprovedBeforeItsDecision(t *testing.T) {
	for seed := range uint64(5) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := newChance(t, 100+seed, 10)
			for standing := slices.Clone(c.made); len(standing) > 0; {
				i := c.IntN(len(standing))
				text, approved := c.Read("team.lock"), c.approved()
				offer := review.ReadDecisions(c.home).Offers(review.Scope{})(standing[i].id)
				_, err := review.Undo(c.home, c.lockID, standing[i].id, "ada")
				want(t, "it was offered", offer.Obstacle == "", err == nil)
				if err != nil {
					want(t, "the last decision was refused: "+err.Error(), i == len(standing)-1, false)
					want(t, "the lock after a refusal", c.Read("team.lock"), text)
					continue
				}
				maps.Copy(approved, standing[i].approved)
				for text := range c.approved() {
					want(t, "the earlier approval of "+text, approved[text], true)
				}
				standing = slices.Delete(standing, i, i+1)
			}
			want(t, "the lock", c.Read("team.lock"), c.made[0].text)
		})
	}
}
