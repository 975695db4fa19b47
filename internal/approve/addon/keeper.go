package addon

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
)

// A Keeper keeps the places of one lock's add-ons as the lock approves them.
type Keeper struct {
	Machine *agent.Machine
	Home    store.Home
	Lock    string // its path
	// Agent limits the work to what that agent may load in the working folder. If it is nil, all add-ons count.
	Agent *agent.Agent
}

// An Outcome is what a Keeper found and did.
type Outcome struct {
	// Changed holds the add-ons that had files in place which are not approved. After Settle those are set aside.
	Changed []Change `json:"changed,omitempty"`
	// PutInPlace holds the keys of the add-ons whose new files Settle has put in place, since they are approved now.
	PutInPlace []string `json:"putInPlace,omitempty"`
	// Unpinned holds the keys, which are not approved text, of the add-ons that the agent loads and the lock lacks.
	Unpinned []string `json:"unpinned,omitempty"`
	// Held holds the versions that are set aside now, by this process or any other.
	Held []Change `json:"held,omitempty"`
	// Failed holds the keys of the add-ons that the error is about. Unlike the error, they are approved text.
	Failed []string `json:"-"`
	// Recorded is set if this run has changed a sighting, and IsFresh if it has read the files at all.
	Recorded bool `json:"-"`
	IsFresh  bool `json:"-"`
}

// A Change is the files of one place that were not approved.
type Change struct {
	Key  string `json:"key"`
	Path string `json:"path"`
	// Files holds their names, which are not approved text.
	Files []string `json:"files"`
	// SameHeader holds those of Files whose header, which is what an agent lists, is as approved.
	SameHeader []string `json:"sameHeader,omitempty"`
	// SetAside is when they left the place. It is set in Outcome.Held.
	SetAside time.Time `json:"setAside,omitzero"`
}

// Settle sets aside what is not approved, and puts in place what was set aside and is approved now. It records what
// waits as sightings. With an error, some place may still hold files that are not approved.
//
// While nothing has changed, it costs one stat for each file.
func (k Keeper) Settle() (Outcome, error) { return k.run("settle", (*round).settle) }

// SettlePlugins is Settle for a guard that is about to start a plugin's server, which an agent does before its hooks
// have run. It fails only if a plugin may still have files that are not approved, and its error names none of them.
func (k Keeper) SettlePlugins() error {
	outcome, _ := k.Settle()
	if slices.ContainsFunc(outcome.Failed, func(key string) bool { return KindOf(key) == agent.PluginAddon }) {
		return errors.New("the files of a pinned plugin could not be checked or restored")
	}
	return nil
}

// Detect is Settle without a change to any place.
func (k Keeper) Detect() (Outcome, error) { return k.run("detect", (*round).detect) }

// A round is one run over the places.
type round struct {
	Keeper
	Outcome
	looked []string
	// hasWritten is set once something has changed that the next run must look at.
	hasWritten bool
}

type visit func(r *round, s *Subject, p Place) (incoming *version, err error)

func (k Keeper) run(job string, visit visit) (Outcome, error) {
	memo := fmt.Sprintf("%s\x00%s\x00%s\x00%s", k.Lock, k.Machine.Dir, k.Machine.AddonVariables(), job)
	var named []*agent.Agent
	if k.Agent != nil {
		memo, named = memo+"-"+k.Agent.ID, []*agent.Agent{k.Agent}
	}
	if outcome, holds := store.Recall[Outcome](k.Home, memo); holds {
		return outcome, nil
	}
	r := &round{Keeper: k, Outcome: Outcome{IsFresh: true}}
	var began time.Time
	// The lock is read under the mutex, so that a round cannot undo what a later one has done.
	err := exclusively(k.Home, func() error {
		began = time.Now()
		l, err := k.Home.ReadLock(k.Lock)
		if errors.Is(err, store.ErrNoLock) && k.Home.LockID(k.Lock) == "" && !k.Home.WasUsed() {
			l, err = nil, nil // a newcomer has pinned nothing
		}
		if err != nil {
			return err
		}
		return r.visitAll(Take(k.Machine, k.Home, l, named...), visit)
	})
	if err == nil && !r.hasWritten {
		store.Remember(k.Home, memo, r.Outcome, append(r.looked, k.Lock), began)
	}
	return r.Outcome, err
}

// exclusively does the work also where the folder for it cannot be made, as in a full or read-only home folder. No file
// can be moved then, and places that are as approved must still pass.
func exclusively(home store.Home, work func() error) error {
	folder := home.Path("aside")
	if os.MkdirAll(folder, store.PrivateDir) != nil {
		return work()
	}
	return store.Exclusively(folder, work)
}

func (r *round) visitAll(survey *Survey, visit visit) error {
	r.looked = slices.Concat(survey.Found.Files, survey.tried)
	for _, s := range survey.Unpinned {
		isOn := slices.ContainsFunc(s.Addons, func(a *agent.Addon) bool { return !a.IsOff })
		if isOn && (r.Agent == nil || slices.Contains(s.Agents(), r.Agent.ID)) {
			r.Unpinned = append(r.Unpinned, s.Key)
		}
	}
	var failures []error
	for _, s := range survey.Pinned {
		if !r.covers(s) {
			continue
		}
		var shown *version
		for _, p := range s.places() {
			incoming, err := visit(r, s, p)
			if err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", s.Key, err))
				r.Failed = append(r.Failed, s.Key)
			}
			if incoming != nil {
				shown = s.moreTelling(shown, incoming)
			}
		}
		r.record(s, shown)
	}
	return errors.Join(failures...)
}

// covers reports whether the agent may load a subject. One that no agent is known to load was named by a person, who
// knows better, unless it is another project's.
func (r *round) covers(s *Subject) bool {
	if r.Agent == nil || len(s.Addons) == 0 {
		return true
	}
	if agents := s.Agents(); len(agents) > 0 {
		return slices.Contains(agents, r.Agent.ID)
	}
	project := agent.Repository(filepath.Dir(s.Addons[0].Path))
	isHere := agent.Within(store.RealPath(r.Machine.Dir), store.RealPath(project))
	return project == "" || isHere || agent.Within(r.Machine.Home, project)
}

func (r *round) look(s *Subject, p Place) (look, error) {
	l, err := lookAt(r.Home, p, s.Pins)
	if err != nil {
		return l, err
	}
	l.aside.Lock, l.aside.Key = r.Home.LockID(r.Lock), s.Key
	r.looked = append(append(r.looked, l.now.looked...), filepath.Dir(p.Path))
	if l.aside.Version > 0 {
		r.looked = append(r.looked, l.aside.folder)
	}
	r.noteSetAside(s, l.aside)
	return l, nil
}

func (r *round) noteSetAside(s *Subject, a *aside) {
	r.Held = slices.DeleteFunc(r.Held, func(earlier Change) bool { return earlier.Path == a.Path })
	if change := s.changeIn(a.Path, a.version); len(change.Files) > 0 {
		change.SetAside = a.Time
		r.Held = append(r.Held, change)
	}
}

func (r *round) noteChange(s *Subject, l look) {
	if change := s.changeIn(l.aside.Path, l.now); len(change.Files) > 0 {
		r.Changed = append(r.Changed, change)
	}
}

func (r *round) detect(s *Subject, p Place) (*version, error) {
	l, err := r.look(s, p)
	if err != nil {
		return nil, err
	}
	r.noteChange(s, l)
	return l.incoming, keepApproved(r.Home, l.incoming, s.Pins)
}

func (r *round) settle(s *Subject, p Place) (*version, error) {
	l, err := r.lookWhenQuiet(s, p)
	if err != nil {
		return nil, err
	}
	if keepApproved(r.Home, l.incoming, s.Pins) != nil {
		r.hasWritten = true // so the next run tries again; Detect tells of it, and the agent need not stop
	}
	isApproved := len(l.incoming.unapproved(s.Pins)) == 0
	isKeptOut := l.aside.State == held && len(l.now.unapproved(s.Pins)) == 0
	isHeld := isKeptOut && l.incoming.digest() == l.aside.version.digest()
	switch {
	case isApproved && l.aside.State == over, !isApproved && isHeld:
		return l.incoming, nil
	case isApproved:
		r.hasWritten = true
		if err := l.aside.putInPlace(l.now, l.incoming, l.likely); err != nil {
			return l.incoming, err
		}
		if len(l.now.differences(l.incoming)) > 0 && !slices.Contains(r.PutInPlace, s.Key) {
			r.PutInPlace = append(r.PutInPlace, s.Key)
		}
		return r.settle(s, p) // what a link leads to may have changed again
	}
	r.hasWritten = true
	r.noteChange(s, l)
	err = l.aside.setAside(l.now, l.incoming, approvedVersion(r.Home, s.Pins), l.likely)
	r.noteSetAside(s, l.aside)
	return l.incoming, err
}

// quiet is how long no file of a place must have changed. Tests shorten it.
var quiet = 150 * time.Millisecond

// lookWhenQuiet gives an installer that is still writing a moment to finish, so that its update is set aside whole.
func (r *round) lookWhenQuiet(s *Subject, p Place) (look, error) {
	const mostTries = 20
	for try := 1; ; try++ {
		l, err := r.look(s, p)
		if err != nil || len(l.now.unapproved(s.Pins)) == 0 || try == mostTries {
			return l, err
		}
		if !store.ChangedSince(l.now.looked, time.Now().Add(-quiet)) {
			return l, nil
		}
		time.Sleep(quiet)
	}
}

// record does its best: the agent is safe without a sighting, and the next run that finds a change tries again.
func (r *round) record(s *Subject, shown *version) {
	seen := store.Sighting{Lock: r.Home.LockID(r.Lock), Server: s.Key, Viewer: store.ProbeViewer}
	earlier, _ := r.Home.Sightings(seen.Lock, s.Key)
	if shown == nil { // it is gone, and so is whatever waited
		if len(earlier) > 0 && len(s.Addons) == 0 {
			r.Recorded = r.Home.RemoveSighting(seen) == nil || r.Recorded
		}
		return
	}
	seen.Catalog = shown.catalog()
	isRecorded := len(earlier) == 0 && len(shown.unapproved(s.Pins)) == 0
	if len(earlier) > 0 && catalog.SameDigests(earlier[0].Catalog[catalog.File], seen.Catalog[catalog.File]) {
		isMarked := func(name string) bool { return earlier[0].Approved[shown.files[name].Digest] }
		isRecorded = !slices.ContainsFunc(shown.unapproved(s.Pins), isMarked)
	}
	if len(shown.unapproved(s.Pins)) > 0 {
		r.looked = append(r.looked, r.Home.SightingPath(seen))
	}
	if !isRecorded {
		_, err := r.Home.Record(seen, s.Pins)
		r.Recorded, r.hasWritten = r.Recorded || err == nil, true
	}
}
