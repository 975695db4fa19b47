package status

import (
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/addon"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/marketplace"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Skill is the status of a skill, a plugin or an instruction file.
type Skill struct {
	// Key is the one that it has in its lock, or would get.
	Key  string          `json:"key"`
	Kind agent.AddonKind `json:"kind"`
	// Path is "" for one that is pinned and no longer installed.
	Path   string   `json:"path,omitzero"`
	Agents []string `json:"agents"`
	// From is "" if nothing shows that it is someone else's.
	From    string `json:"from,omitzero"`
	Pinned  bool   `json:"pinned"`
	Lock    string `json:"lock,omitzero"`
	Waiting int    `json:"waiting"`
	// SetAside is the folder of a version that is kept from the agents.
	SetAside string `json:"setAside,omitzero"`
	// HeldAt is the commit at which its marketplace is held.
	HeldAt         string `json:"heldAt,omitzero"`
	Notes          []Note `json:"notes"`
	NeedsAttention bool   `json:"needsAttention"`

	lockID string
}

// SkillCover says what one agent's hook does when a pinned skill or plugin of one lock changes.
type SkillCover struct {
	Agent  string `json:"agent"`
	Lock   string `json:"lock"`
	Pinned int    `json:"pinned"` // how many of them it may load
	// State is "held-back", "detected" or "unchecked".
	State          string `json:"state"`
	Reason         string `json:"reason,omitzero"`
	NeedsAttention bool   `json:"needsAttention"`
}

var coverStates = map[coverage.SkillCover]string{
	coverage.SkillsHeldBack: "held-back", coverage.SkillsDetected: "detected", coverage.SkillsUnchecked: "unchecked",
}

// addSkills leaves the unpinned ones for last, since any of the locks may have them.
func (s *survey) addSkills(here *homeReview) {
	held, err := addon.AllHeld(s.home)
	if err != nil {
		s.fail(report.Problem{Message: err.Error()})
	}
	pinnedPaths := map[string]bool{}
	surveys := map[*coverage.Lock]*addon.Survey{}
	for _, l := range s.locksWithSkills(here) {
		found := addon.Take(s.machine, l.Home, l.Pins)
		surveys[l] = found
		for _, place := range found.Inner {
			pinnedPaths[place.Path] = true
		}
		for _, subject := range found.Pinned {
			for _, place := range subject.Addons {
				pinnedPaths[place.Path] = true
			}
		}
		pinned := slices.DeleteFunc(found.Pinned, func(subject *addon.Subject) bool { return !s.wantsSkill(subject) })
		for _, subject := range pinned {
			s.Skills = append(s.Skills, s.describePinned(subject, l, held))
		}
		if len(pinned) > 0 {
			s.lockFor(l)
			s.addCovers(l, pinned)
		}
	}
	asked := s.coverage.Open(s.Lock)
	found := surveys[asked]
	if found == nil {
		found = addon.Take(s.machine, s.home, asked.Pins)
	}
	for _, problem := range source.Problems(found.Found.Problems) {
		if !slices.Contains(source.Problems(s.coverage.Problems), problem) { // such as an installer's record
			s.Skipped = append(s.Skipped, problem)
		}
	}
	if slices.ContainsFunc(s.coverage.Locks, func(l *coverage.Lock) bool { return l.Problem() != nil }) {
		return // that lock may pin any of the others
	}
	for _, subject := range found.Unpinned {
		if !pinnedPaths[subject.Addons[0].Path] && len(subject.Agents()) > 0 && s.wantsSkill(subject) {
			s.Skills = append(s.Skills, s.describeUnpinned(subject))
		}
	}
}

// locksWithSkills returns those in use here, and any other that has a change waiting.
func (s *survey) locksWithSkills(here *homeReview) (locks []*coverage.Lock) {
	all := append(slices.Clone(s.coverage.Locks), s.coverage.Open(s.Lock))
	for _, item := range here.open {
		if s.covers(item.Lock) {
			all = append(all, s.coverage.Open(s.state.LockPath(item.Lock)))
		}
	}
	for _, l := range all {
		isKnown := slices.ContainsFunc(locks, func(known *coverage.Lock) bool { return known.ID == l.ID })
		if !isKnown && l.Pins.HasAddons() {
			locks = append(locks, l)
		}
	}
	return locks
}

func (s *survey) wantsSkill(subject *addon.Subject) bool {
	return len(s.Agents) == 0 || slices.ContainsFunc(s.Agents, subject.MayBeLoadedBy)
}

func newSkill(subject *addon.Subject) *Skill {
	skill := &Skill{Key: subject.Key, Kind: subject.Kind, Agents: subject.Agents(), From: subject.From()}
	if len(subject.Addons) > 0 {
		skill.Path = subject.Addons[0].Path
	}
	return skill
}

func (s *survey) describePinned(subject *addon.Subject, l *coverage.Lock, held []addon.Held) *Skill {
	skill := newSkill(subject)
	skill.Pinned, skill.Lock, skill.lockID = true, l.File, l.ID
	advice := s.adviserFor(l, nil)
	open := slices.DeleteFunc(slices.Clone(s.reviewOf(l.Home.Dir).open), func(item *review.Item) bool {
		return item.Lock != l.ID || item.Server != subject.Key
	})
	skill.Waiting = len(review.WithStanding(open, review.Waiting))
	switch {
	case skill.Waiting > 0:
		skill.note(waitingNote(skill.Waiting, advice))
	case len(open) > 0:
		skill.note(Note{Text: "you turned its update down; to think again, " + run(advice.decide("--all"))})
	case skill.Path == "" && l.ID == "": // a team's lock may have a colleague's
		skill.note(Note{Text: "no longer installed; to forget it, " + run(advice.revoke(subject.Key))})
	}
	switch hold, mayHold := marketplace.OfPlugin(s.machine, l.Home, subject); {
	case hold != nil:
		skill.HeldAt = hold.Marketplace.Ref
		check := run(advice.onLock("check"))
		skill.note(Note{Text: "held at the commit " + hold.Commit() + "; to look for updates, " + check})
	case mayHold:
		skill.note(Note{Text: "Codex updates it at each start, so a new start hook would run once; " +
			run(advice.inOwnHome("install"))})
	}
	if len(open) > 0 {
		s.noteWhereFilesAre(skill, subject, l, held)
	}
	return skill
}

// noteWhereFilesAre is for one that has an update which is not approved.
func (s *survey) noteWhereFilesAre(skill *Skill, subject *addon.Subject, l *coverage.Lock, held []addon.Held) {
	changed := subject.HasUnapprovedInPlace(l.Home) // the review has told of what cannot be read
	// A plugin's earlier folders may have records too.
	i := slices.IndexFunc(held, func(one addon.Held) bool {
		return slices.ContainsFunc(subject.Addons, func(a *agent.Addon) bool { return a.Path == one.Place.Path })
	})
	where := "set aside"
	if i >= 0 && !s.ForAgent {
		skill.SetAside = held[i].Folder
		where = "in " + s.machine.Short(skill.SetAside)
	}
	switch {
	case changed && s.isHeldBack(subject, l):
		skill.note(Note{Text: "the new files are in place until an agent's hook sets them aside"})
	case changed:
		skill.note(Note{Text: "the new files are in place, and an agent may read them", NeedsAttention: true})
	case i >= 0:
		skill.note(Note{Text: "the approved files are in place, and the new ones are " + where})
	}
}

func (skill *Skill) note(note Note) {
	skill.Notes = append(skill.Notes, note)
	skill.NeedsAttention = skill.NeedsAttention || note.NeedsAttention
}

// loaders returns the agents on this machine that may load a subject.
func (s *survey) loaders(subject *addon.Subject) []*agent.Agent {
	return slices.DeleteFunc(agent.All(), func(a *agent.Agent) bool {
		isKnown := slices.Contains(subject.Agents(), a.ID)
		isPossible := len(subject.Addons) > 0 && subject.MayBeLoadedBy(a) && a.Hook != nil && a.Present(s.machine)
		return !isKnown && !isPossible
	})
}

func (s *survey) isHeldBack(subject *addon.Subject, l *coverage.Lock) bool {
	loaders := s.loaders(subject)
	return len(loaders) > 0 && !slices.ContainsFunc(loaders, func(a *agent.Agent) bool {
		cover, _ := s.coverage.Here().CoverOfSkills(a, l)
		return cover != coverage.SkillsHeldBack
	})
}

func (s *survey) addCovers(l *coverage.Lock, pinned []*addon.Subject) {
	counts := map[*agent.Agent]int{}
	for _, subject := range pinned {
		for _, a := range s.loaders(subject) {
			counts[a]++
		}
	}
	for _, a := range agent.All() {
		if counts[a] == 0 || !s.wants(a.ID) {
			continue
		}
		cover, why := s.coverage.Here().CoverOfSkills(a, l)
		s.SkillCovers = append(s.SkillCovers, SkillCover{
			Agent: a.ID, Lock: l.File, Pinned: counts[a], State: coverStates[cover], Reason: why,
			NeedsAttention: cover < coverage.BestCoverOfSkills(a, s.machine),
		})
	}
}

// describeUnpinned asks for attention only if a strict hook stops conversations for it.
func (s *survey) describeUnpinned(subject *addon.Subject) *Skill {
	skill := newSkill(subject)
	for _, a := range s.loaders(subject) {
		for _, hook := range s.coverage.Here().InstalledHooks(a) {
			if hook.Strict && hook.Skills && a.Hook.Skills != nil && !skill.NeedsAttention {
				terms := s.coverage.Here().TermsOfHook(hook)
				pin := s.adviserFor(s.coverage.Open(terms.Lock), nil).onLock("pin", "--skills", skill.Path)
				skill.note(Note{a.Title + "'s hook is strict, and stops each conversation; " + run(pin), true})
			}
		}
	}
	return skill
}

// hasSkill reports whether a subject of a lock is among Skills.
func (s *survey) hasSkill(lockID, key string) bool {
	return slices.ContainsFunc(s.Skills, func(skill *Skill) bool {
		return skill.Pinned && skill.lockID == lockID && skill.Key == key
	})
}
