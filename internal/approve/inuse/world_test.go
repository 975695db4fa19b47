package inuse_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/pinning"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A place is one agent's settings file, which has the server "memory".
type place struct{ file, viewer string }

var (
	claude  = place{".claude.json", "claude-code"}
	cursor  = place{".cursor/mcp.json", "cursor-vscode"}
	gemini  = place{".gemini/settings.json", "gemini-cli-mcp-client"}
	project = place{"shop/.mcp.json", "claude-code"}
)

var spellings = []string{"npx -y", "npx", "npx --yes", "npm exec --yes --"}

type setting struct {
	release, spelling int
	guarded           bool
}

// world is a machine whose servers are never started: release N lists what toolsOf says.
type world struct {
	t        testing.TB
	machine  *agent.Machine
	home     store.Home
	settings map[place]setting
}

func newWorld(t testing.TB) *world {
	dir := store.RealPath(t.TempDir())
	machine := &agent.Machine{Home: dir, Dir: filepath.Join(dir, "shop"), OS: "linux"}
	testkit.Check(t, os.MkdirAll(machine.Dir, 0o700))
	return &world{t, machine, store.Home{Dir: filepath.Join(dir, ".mcptack")}, map[place]setting{}}
}

// toolsOf has a tool that never changes, one that always does, one that changes now and then, and one of its own.
func toolsOf(release int) []string {
	return []string{
		mock.Tool("same", "Stays as it is."),
		mock.Tool("read", fmt.Sprintf("Read the graph, release %d.", release)),
		mock.Tool("write", fmt.Sprintf("Write the graph, series %d.", release/2)),
		mock.Tool(fmt.Sprintf("only_in_%d", release), "Comes and goes."),
	}
}

func (w *world) catalogOf(release int) catalog.Catalog {
	var defs []catalog.Definition
	for _, text := range toolsOf(release) {
		def, err := catalog.Parse(catalog.Tool, []byte(text))
		testkit.Check(w.t, err)
		defs = append(defs, def)
	}
	c := catalog.Catalog{}
	c.Set(catalog.Tool, defs)
	return c
}

func settingsWith(words []string) string {
	entry, _ := jsontree.Marshal(struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}{words[0], words[1:]})
	return `{"mcpServers": {"memory": ` + string(entry) + `}}`
}

func (w *world) set(p place, s setting) {
	w.settings[p] = s
	line := fmt.Sprintf("%s memory-mcp@%d.0.0", spellings[s.spelling], s.release)
	if s.guarded {
		line = "mcptack guard --server memory -- " + line
	}
	file := filepath.Join(w.machine.Home, p.file)
	testkit.Check(w.t, os.MkdirAll(filepath.Dir(file), 0o700))
	testkit.Check(w.t, os.WriteFile(file, []byte(settingsWith(strings.Fields(line))), 0o600))
}

func (w *world) bump(p place, release int) {
	s := w.settings[p]
	s.release = release
	w.set(p, s)
}

func (w *world) lock() *lock.Lock {
	l, err := w.home.ReadLockToChange(w.home.PersonalLock())
	testkit.Check(w.t, err)
	return l
}

func (w *world) placeOf(entry *agent.Server) place {
	for p := range w.settings {
		if entry.File == filepath.Join(w.machine.Home, p.file) {
			return p
		}
	}
	w.t.Fatalf("no settings are in %s", entry.File)
	return place{}
}

// list stands in for a probe of the approved launches, or of all.
func (w *world) list(l *lock.Lock, all bool) *source.Set {
	targets := source.Assign(w.machine.Discover().Servers, l)
	for _, t := range targets {
		if t.Listed = all || t.Approved(l); t.Listed {
			t.Catalog[catalog.Tool] = w.catalogOf(w.settings[w.placeOf(t.Entries[0])].release)[catalog.Tool]
		}
	}
	return &source.Set{Targets: targets, Machine: w.machine, Access: source.Access{Home: w.home.Dir}}
}

// check returns each change as "KEY NAME TYPE".
func (w *world) check() (changes []string) {
	l := w.lock()
	set := w.list(l, false)
	for _, c := range pinning.Check(set, l, false).Changes {
		changes = append(changes, fmt.Sprint(c.Server, " ", c.Name, " ", c.Type))
	}
	pinning.RecordSightings(w.home, w.home.PersonalLock(), l, set)
	slices.Sort(changes)
	return changes
}

func (w *world) pinUpdate() *pinning.Plan {
	l := w.lock()
	set := w.list(l, true)
	plan, err := pinning.NewPlan(set, l, pinning.Choice{Update: true, Personal: true})
	testkit.Check(w.t, err)
	l, err = plan.Save(w.home, w.home.PersonalLock(), pinning.Approver{IsPerson: true})
	testkit.Check(w.t, err)
	pinning.RecordSightings(w.home, w.home.PersonalLock(), l, set)
	return plan
}

// start records what an agent's guard would.
func (w *world) start(p place) {
	if s := w.settings[p]; s.guarded {
		seen := store.Sighting{Server: "memory", Viewer: p.viewer, Catalog: w.catalogOf(s.release)}
		_, err := w.home.Record(seen, w.lock().Servers["memory"])
		testkit.Check(w.t, err)
	}
}

func (w *world) state() review.State { return review.Machine{Home: w.home, Settings: w.machine} }

func (w *world) waiting() []*review.Item { return review.Load(w.state(), review.Scope{}).Waiting() }

func (w *world) decide(choice review.Choice, items ...*review.Item) review.Outcome {
	decision := review.Decision{Choice: choice, By: "me"}
	for _, item := range items {
		decision.Shown = append(decision.Shown, item.Basis)
	}
	outcome, err := review.Decide(w.state(), decision)
	testkit.Check(w.t, err)
	return outcome
}

// running returns the places whose launch and tools are all approved.
func (w *world) running() map[place]bool {
	running := map[place]bool{}
	for _, e := range coverage.Read(w.machine, w.home, coverage.Query{}).Entries {
		p := w.placeOf(e.Server)
		isRefused := func(def catalog.Definition) bool {
			return !guard.Decide(e.Pins(), guard.Block, def.Kind, def.Name, &def).Runs
		}
		if e.Approved && !slices.ContainsFunc(w.catalogOf(w.settings[p].release).All(), isRefused) {
			running[p] = true
		}
	}
	return running
}

// forms counts the approved forms of a tool.
func (w *world) forms(tool string) int {
	return len(w.lock().Servers["memory"].Pin(catalog.Tool, tool).Forms())
}
