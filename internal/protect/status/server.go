package status

import (
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/store"
)

// State is how a server is protected.
type State = coverage.Protection

// The states.
const (
	Guarded     = coverage.Guarded
	HookOnly    = coverage.HookOnly
	Unprotected = coverage.Unprotected
	Disabled    = coverage.Disabled
)

// Server is the status of one entry of one agent.
type Server struct {
	Name    string      `json:"name"`
	Agent   string      `json:"agent"`
	Scope   agent.Scope `json:"scope"`
	Project string      `json:"project,omitzero"`
	File    string      `json:"file"`
	Key     string      `json:"key"`
	Lock    string      `json:"lock"`
	// Override is the file that its guard stands in, if that is an override.
	Override string `json:"override,omitzero"`

	// MergedWith are the other files that its agent takes a part of it from.
	MergedWith []string `json:"mergedWith,omitempty"`

	State  State  `json:"state"`
	Reason string `json:"reason,omitzero"` // why it is no better protected
	// Notes are all else that needs saying about it.
	Notes []Note `json:"notes"`
	// NeedsAttention is set if it makes status exit 1.
	NeedsAttention bool   `json:"needsAttention"`
	Policy         string `json:"onChange,omitzero"`
	Pinned         bool   `json:"pinned"`
	// LockUnusable is set if its lock is missing, damaged or not trusted.
	LockUnusable bool `json:"lockUnusable,omitzero"`

	// Waiting counts the changes that wait for review, a changed launch among them.
	Waiting       int  `json:"waiting"`
	Blocked       int  `json:"blocked,omitzero"`
	Held          int  `json:"held,omitzero"`
	SwitchedOff   int  `json:"switchedOff,omitzero"`
	LaunchChanged bool `json:"launchChanged,omitzero"`
	LaunchBlocked bool `json:"launchBlocked,omitzero"`
	// Floating is the package of a server whose code is not pinned.
	Floating     string     `json:"floating,omitzero"`
	TimesChanged int        `json:"timesChanged"`
	Sightings    []Sighting `json:"sightings"`

	// Frozen is set if its guard starts Release, which is nil if its lock approves none for it.
	Frozen  bool     `json:"frozen"`
	Release *Release `json:"release,omitzero"`
	// CanFreeze is set if freezing is all that it lacks. Unfreezable says why its launch cannot be frozen.
	CanFreeze   bool   `json:"canFreeze,omitzero"`
	Unfreezable string `json:"unfreezable,omitzero"`
	// isOfferedFreezing is CanFreeze, unless the person has said no.
	isOfferedFreezing bool

	// ResourcesUnchecked is set if it may serve skills or app pages, which its lock did not record.
	ResourcesUnchecked bool `json:"resourcesUnchecked,omitzero"`

	// GuardInTheWay is set if other settings break its guard, or the guard changes what a policy decides.
	GuardInTheWay bool `json:"guardInTheWay,omitzero"`
	// Unwatched is set if only the hook protects it, and no watch looks for the changes that the hook would refuse.
	Unwatched bool `json:"unwatched,omitzero"`
	// LostGuard is set if it had a guard, at this scope or another, which uninstall did not take out.
	LostGuard bool `json:"lostGuard,omitzero"`
	// Lapsed is set if it is less protected than the last install left it, or came after that install.
	Lapsed bool `json:"lapsed,omitzero"`
	// New is set if no install has seen it.
	New bool `json:"-"`

	entry *coverage.Entry
	lock  *Lock
	open  []*review.Item
	// wasFrozen is set if it is not pinned, and this machine has frozen its package before.
	wasFrozen bool
}

// Sighting says when a viewer last listed a server.
type Sighting struct {
	Viewer string    `json:"viewer"`
	SeenAt time.Time `json:"seenAt"`
}

// Note is a remark about a server, with any advice. Commands stand in backticks. It is not escaped.
type Note struct {
	Text           string `json:"text"`
	NeedsAttention bool   `json:"needsAttention"`
}

func (s *survey) describe(e *coverage.Entry) *Server {
	_, isKnown := s.record.Entries[install.EntryID(e.Server)]
	server := &Server{
		Name:          e.Name,
		Agent:         e.Agent,
		Scope:         e.Scope,
		Project:       e.Project,
		File:          e.File,
		Key:           e.Key,
		Lock:          e.Lock.File,
		Override:      overrideFile(e.Server),
		MergedWith:    e.MergedWith(),
		State:         e.Protection,
		Policy:        string(e.Policy),
		Pinned:        e.Pinned(),
		LockUnusable:  e.Lock.Problem() != nil,
		SwitchedOff:   len(e.Pins().Off()),
		LaunchChanged: e.LaunchChanged(),
		LaunchBlocked: e.LaunchBlocked(),
		New:           !isKnown,
		entry:         e,
		lock:          s.lockFor(e.Lock),
	}
	if p := e.Floating(); p != nil {
		server.Floating = p.String()
	}
	if s.History {
		s.addRelease(server)
	}
	s.addSeen(server)
	if !e.Disabled {
		s.addLapses(server)
	}
	s.explain(server)
	return server
}

// addSeen adds what the sightings and the log know of a server.
func (s *survey) addSeen(server *Server) {
	e := server.entry
	home := s.reviewOf(e.Lock.Home.Dir)
	server.open = home.openFor(e)
	server.Waiting = len(review.WithStanding(server.open, review.Waiting))
	server.Blocked = len(review.WithStanding(server.open, review.Blocked))
	server.Held = len(review.WithStanding(server.open, review.Held))
	server.ResourcesUnchecked = mayHaveUncheckedResources(server, home.sightingsOf(e.Lock.ID, e.Key))
	for _, seen := range withOwnProbe(home.sightingsOf(e.Lock.ID, e.Key), e.Launched) {
		if seenAt, listed := seen.SeenAt[catalog.Tool]; listed {
			server.Sightings = append(server.Sightings, Sighting{seen.Viewer, seenAt})
		}
	}
	slices.SortFunc(server.Sightings, func(a, b Sighting) int { return b.SeenAt.Compare(a.SeenAt) })
	if s.History && server.Pinned {
		server.TimesChanged = server.lock.changes.Times(e.Lock.ID, e.Key)
	}
	if s.History && server.LaunchChanged { // the log hears of a launch only from check and watch
		server.TimesChanged = max(server.TimesChanged, 1)
	}
}

// withOwnProbe leaves one probe's sighting, which is that of the launch if the server has several.
func withOwnProbe(sightings []store.Sighting, launch catalog.Definition) (chosen []store.Sighting) {
	isForApps := func(seen store.Sighting) bool { return seen.Viewer == store.AppsViewer }
	sightings = slices.DeleteFunc(slices.Clone(sightings), isForApps)
	probes := slices.DeleteFunc(slices.Clone(sightings), func(seen store.Sighting) bool {
		return !store.IsProbe(seen.Viewer)
	})
	for _, seen := range sightings {
		if store.IsProbe(seen.Viewer) {
			probed := seen.ProbedLaunch()
			if len(probes) > 1 && (probed == nil || !agent.SameLaunch(*probed, launch)) {
				continue
			}
			seen.Viewer = store.ProbeViewer
		}
		chosen = append(chosen, seen)
	}
	return chosen
}

func (s *survey) addLapses(server *Server) {
	e := server.entry
	server.LostGuard = !e.Guarded && s.hadGuard(server)
	guardIsMissing := e.MissingGuard != "" && !server.New
	cameLater := server.New && server.State == Unprotected && len(s.record.Entries) > 0
	server.Lapsed = server.LostGuard || guardIsMissing || cameLater
	server.Unwatched = server.State == HookOnly && !s.watches.Looks(e, server.lastProbed())
}

// hadGuard also knows an entry that was removed and added again at another scope, which install has never seen.
// Without a record, as when a colleague installed the guard, what that guard once listed for the agent tells.
func (s *survey) hadGuard(server *Server) bool {
	e := server.entry
	if !server.New {
		return s.record.LostGuard(e.Server)
	}
	listedForAgent := slices.ContainsFunc(server.Sightings, func(seen Sighting) bool {
		return agent.OfClient(seen.Viewer) == agent.Of(e.Agent)
	})
	couldHaveOne := server.Pinned && e.Scope != agent.Plugin
	return couldHaveOne && (s.record.GuardedNamesake(e.Server) || listedForAgent && server.State == HookOnly)
}

// lastProbed is when mcptack itself last listed the server, or zero.
func (s *Server) lastProbed() time.Time {
	for _, seen := range s.Sightings {
		if seen.Viewer == store.ProbeViewer {
			return seen.SeenAt
		}
	}
	return time.Time{}
}
