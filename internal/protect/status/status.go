// Package status says how each server on the machine is protected, what waits, and what to do about either.
// It starts nothing and writes no settings. The facts come from packages coverage and review.
package status

import (
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/approve/update"
	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Result is the status of a machine.
type Result struct {
	Version int       `json:"version"`
	Servers []*Server `json:"servers"`
	Hooks   []Hook    `json:"hooks"`
	Locks   []*Lock   `json:"locks"`
	// Skills holds the plugins and instruction files too.
	Skills      []*Skill     `json:"skills,omitempty"`
	SkillCovers []SkillCover `json:"skillCovers,omitempty"`
	// Waiting counts each change that waits once, however many agents have its server.
	Waiting int `json:"waiting"`
	// Unlisted are the servers that are in no settings here, and yet have changes that wait or can be forgotten.
	Unlisted []*Unlisted      `json:"unlisted"`
	Errors   []report.Problem `json:"errors"`
	// Skipped are the settings of other projects that could not be read.
	Skipped []report.Problem `json:"skipped,omitempty"`

	machine *agent.Machine
	home    store.Home
	// everyWaiting is what changes lists, whatever the query.
	everyWaiting []*review.Item
	freezing     []review.Remark
}

// Query says what to report on.
type Query struct {
	Agents []*agent.Agent // none means all
	// Lock is for the servers that have no guard and no hook; "" is whichever lock in use pins them.
	Lock string
	// Hook is the hook that is asking, if one is.
	Hook *agent.HookCommand
	// History also reads the log, for how often each server has changed, the locks' signatures, and the releases.
	History bool
	// ForAgent leaves out where the files that are set aside can be read.
	ForAgent bool
}

// survey holds what the servers of one report share.
type survey struct {
	*Result
	Query
	state    review.Machine
	coverage *coverage.Map
	record   *install.Record
	watches  watch.Presence
	// reviews has one for the home folder, and one for each other that a guard or hook names.
	reviews    map[string]*homeReview
	offers     map[*coverage.Lock][]update.Offer
	conditions map[storedCopy]release.Condition
}

// ReviewState returns the state that status reads, for the commands that must agree with it.
func ReviewState(m *agent.Machine, home store.Home, lock string) review.Machine {
	record, _ := install.Recall(m, home) // status reports one that is damaged
	query := record.Query()
	query.Lock = lock
	return review.Machine{Home: home, Settings: m, Query: query}
}

// Read takes stock of the machine.
func Read(m *agent.Machine, home store.Home, query Query) *Result {
	record, err := install.Recall(m, home)
	known := record.Query()
	known.Lock, known.Hook = query.Lock, query.Hook
	s := &survey{
		Result:     &Result{Version: report.Version, machine: m, home: home},
		Query:      query,
		state:      review.Machine{Home: home, Settings: m, Query: known},
		record:     record,
		watches:    watch.FindPresence(m, home),
		reviews:    map[string]*homeReview{},
		offers:     map[*coverage.Lock][]update.Offer{},
		conditions: map[storedCopy]release.Condition{},
	}
	if err != nil {
		s.fail(report.Problem{Message: err.Error()})
	}
	here := s.reviewOf(home.Dir)
	s.coverage, s.everyWaiting = here.Coverage, here.waiting()
	for _, entry := range s.coverage.Entries {
		record.FollowPlugin(entry.Server)
	}
	s.fail(s.problemsOfWanted(s.coverage.Problems)...)
	s.Skipped = s.problemsOfWanted(s.coverage.ProblemsElsewhere)
	for _, entry := range s.coverage.Entries {
		if s.wants(entry.Agent) {
			s.Servers = append(s.Servers, s.describe(entry))
		}
	}
	for _, hook := range s.coverage.Hooks {
		if s.wants(hook.Agent) {
			s.Hooks = append(s.Hooks, s.describeHook(hook))
		}
	}
	if query.Hook == nil { // the line at the start of a conversation needs only what waits
		s.addSkills(here)
	}
	s.addUnlisted(here)
	s.addProblems()
	s.adviseOnLocks()
	s.freezing = s.remarksOnFreezing()
	s.countWaiting()
	return s.Result
}

func (s *survey) wants(agentID string) bool {
	return len(s.Agents) == 0 || slices.Contains(s.Agents, agent.Of(agentID))
}

// covers reports whether the query is about a lock that may have none of the servers that are shown.
func (s *survey) covers(lockID string) bool {
	return len(s.Agents) == 0 && (s.Lock == "" || s.state.LockID(s.Lock) == lockID)
}

func (s *survey) problemsOfWanted(all []agent.Problem) []report.Problem {
	isUnwanted := func(p agent.Problem) bool { return !s.wants(p.Agent) }
	return source.Problems(slices.DeleteFunc(slices.Clone(all), isUnwanted))
}

func (s *survey) fail(problems ...report.Problem) {
	for _, problem := range problems {
		if !slices.Contains(s.Errors, problem) {
			s.Errors = append(s.Errors, problem)
		}
	}
}

// NeedsAttention reports whether anything is unprotected, or waits for a person.
func (r *Result) NeedsAttention() bool {
	return r.Waiting > 0 || slices.ContainsFunc(r.Servers, func(s *Server) bool { return s.NeedsAttention }) ||
		slices.ContainsFunc(r.Skills, func(s *Skill) bool { return s.NeedsAttention }) ||
		slices.ContainsFunc(r.SkillCovers, func(c SkillCover) bool { return c.NeedsAttention })
}
