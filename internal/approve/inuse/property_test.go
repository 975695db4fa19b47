package inuse_test

import (
	"fmt"
	"math/rand"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
)

func TestNoTrustBreaksAnEntryThatRan(t *testing.T) {
	for seed := range int64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			run := &randomRun{world: newWorld(t), random: rand.New(rand.NewSource(seed))}
			run.begin()
			for range 20 {
				run.step()
			}
			run.end()
		})
	}
}

type randomRun struct {
	*world
	random *rand.Rand
	places []place
	story  []string
}

func (r *randomRun) tell(format string, args ...any) {
	r.story = append(r.story, fmt.Sprintf(format, args...))
}

func (r *randomRun) fail(format string, args ...any) {
	r.t.Fatalf("%s, after:\n%s", fmt.Sprintf(format, args...), strings.Join(r.story, "\n"))
}

func (r *randomRun) edit(p place, release int, guarded bool) {
	r.set(p, setting{release, r.random.Intn(len(spellings)), guarded})
	r.tell("%s has %+v", p.file, r.settings[p])
}

func (r *randomRun) begin() {
	r.places = []place{claude, cursor, gemini, project}[:2+r.random.Intn(3)]
	for _, p := range r.places {
		r.edit(p, 1, r.random.Intn(4) > 0)
	}
	r.pinAndCheck()
	if keys := r.lock().Keys(); len(keys) != 1 {
		r.fail("the spellings have the keys %q", keys)
	}
}

func (r *randomRun) step() {
	p := r.places[r.random.Intn(len(r.places))]
	switch n := r.random.Intn(12); {
	case n < 3:
		r.edit(p, 1+r.random.Intn(4), r.settings[p].guarded)
	case n < 6:
		r.tell("%s starts", p.file)
		r.start(p)
	case n < 7:
		r.tell("check")
		r.check()
	case n < 8:
		r.pinAndCheck()
	default:
		r.trustSome()
	}
}

// trustSome trusts only what some entry has now. To trust a text that none has is to replace the one that they do.
func (r *randomRun) trustSome() {
	items := slices.DeleteFunc(r.waiting(), func(item *review.Item) bool {
		isListed := func(p place) bool {
			def := r.catalogOf(r.settings[p].release).Find(item.Kind, item.Name)
			return def != nil && def.Digest == item.New.Digest
		}
		return item.Kind != catalog.Launch && !slices.ContainsFunc(r.places, isListed) || r.random.Intn(4) == 0
	})
	if len(items) == 0 {
		return
	}
	before := r.running()
	for _, item := range items {
		r.tell("trust %s %s", item.Server, item.New.JSON)
	}
	r.decide(review.Trust, items...)
	after := r.running()
	for p := range before {
		if !after[p] {
			r.fail("%s no longer runs", p.file)
		}
	}
}

func (r *randomRun) pinAndCheck() {
	r.tell("pin --update")
	r.pinUpdate()
	if changes := r.check(); len(changes) > 0 {
		r.fail("check finds %q", changes)
	}
	if running := r.running(); len(running) != len(r.places) {
		r.fail("only %v run", running)
	}
	for _, key := range r.lock().Keys() {
		if key != "memory" && !strings.HasPrefix(key, "memory@project") {
			r.fail("there is a %s", key)
		}
	}
}

// end moves every entry to one release, after which nothing else stays approved.
func (r *randomRun) end() {
	for _, p := range r.places {
		r.edit(p, 9, r.settings[p].guarded)
		r.start(p)
	}
	r.pinAndCheck()
	pins := r.lock().Servers["memory"]
	probed := len(pins.Names(catalog.Tool)) - len(pins.Unprobed()) // no probe can tell that the others are gone
	if len(pins.Kept()) > 0 || r.forms("read") != 1 || probed != len(toolsOf(9)) {
		entry, _ := pins.MarshalEntry()
		r.fail("the lock still has %s", entry)
	}
	if r.lock().NeededVersion() != 1 || pins.Scope != "user" {
		r.fail("the version is %d, and the scope %s", r.lock().NeededVersion(), pins.Scope)
	}
}
