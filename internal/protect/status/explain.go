package status

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Whatever needs attention comes with the next step. Each step can be taken as things stand, and leads to a state that
// needs fewer: first a usable lock, then an approval or a decision, then the guard, and where there can be none, watch.

// explanation puts one server's state into words.
type explanation struct {
	*Server
	survey *survey
	advice adviser
}

func (s *survey) explain(server *Server) {
	x := explanation{server, s, s.adviserFor(server.entry.Lock, server.entry)}
	if server.State != Disabled {
		server.Reason = x.reason()
		x.noteLaunch()
		x.noteOverride()
		x.offerReguard()
	} else {
		server.Reason = server.entry.Forbidden
	}
	x.noteOtherSettings()
	x.noteChanges()
	if server.State == HookOnly {
		x.noteWatch()
	}
	if server.State != Disabled {
		x.noteRelease()
	}
	isRefused := server.State == Guarded && !server.Pinned || server.LockUnusable && server.State != Disabled
	isNoted := slices.ContainsFunc(server.Notes, func(n Note) bool { return n.NeedsAttention })
	server.NeedsAttention = server.State == Unprotected || server.LostGuard || isRefused || isNoted
}

func (x explanation) reason() string {
	switch {
	case x.LockUnusable && x.refusesAll():
		return "every call is refused, since its lock cannot be used"
	case x.LockUnusable:
		return "its lock cannot be used"
	case x.entry.Guarded:
		return x.faultOfGuard()
	case !x.Pinned:
		return x.whyNotPinned()
	}
	return x.whyNoGuard()
}

// refusesAll reports whether a guard or a hook is in force, and has no lock to let a call pass by.
func (s *Server) refusesAll() bool {
	hookIsActive := !s.entry.Guarded && s.entry.Hook.Fault == ""
	return s.LockUnusable && (s.State == Guarded || hookIsActive && s.State != Disabled)
}

func (x explanation) faultOfGuard() string {
	e := x.entry
	if x.Pinned && x.State == Guarded {
		return ""
	}
	var steps []string
	pinKey := e.PinKey()
	if !x.Pinned && e.Lock.Pins.Servers[pinKey] == nil {
		steps = append(steps, x.advice.pinAfresh([]*Server{x.Server}))
	}
	andInstall := append(x.decideOnLaunch(), slices.Concat(steps, []string{x.advice.repairGuard()})...)
	switch {
	case e.MissingGuard != "" && e.HasSharedGuard():
		return e.MissingGuard
	case e.MissingGuard != "":
		return e.MissingGuard + "; " + run(andInstall...)
	case e.Clash != "":
		return "it cannot start with its guard"
	case e.Policy == guard.Warn:
		return "its guard only records changes (--on-change warn); " + run(andInstall...)
	case e.HasUselessPolicy():
		return "its guard cannot start, since --on-change is not block, hold or warn; " + run(andInstall...)
	case pinKey != e.Key:
		steps = andInstall
	}
	return "every call is refused, since it is not pinned; " + run(steps...) + x.orRemove()
}

// decideOnLaunch is the step before install for a launch that waits, since install leaves such an entry alone.
func (x explanation) decideOnLaunch() []string {
	if x.LaunchChanged && !x.LaunchBlocked {
		return []string{x.advice.decide()}
	}
	return nil
}

func (x explanation) whyNotPinned() string {
	text := "not pinned; " + run(x.advice.pin(x.entry.PinKey()), x.advice.install()) + x.orRemove()
	if !x.survey.record.IsDeclined(x.entry.Server) && !x.advice.needsLock() {
		text = x.addedLater() + "not pinned; " + run(x.advice.firstRun()) + x.orRemove()
	}
	if hook := x.entry.Hook; hook.Fault == "" && hook.Strict {
		text += "; the hook refuses its calls, but the model reads its text"
	}
	return text
}

// orRemove is the way out for a server that the person doesn't want to approve.
func (x explanation) orRemove() string { return ", or " + x.remove() }

func (x explanation) remove() string {
	switch x.Scope {
	case agent.Plugin:
		return "switch its plugin off"
	case agent.Managed:
		return "ask your administrator to take it out"
	}
	return "take it out of " + x.survey.machine.Short(x.File)
}

func (x explanation) addedLater() string {
	if x.New && len(x.survey.record.Entries) > 0 {
		return "added after the last install, and "
	}
	return ""
}

// whyNoGuard is for a pinned server.
func (x explanation) whyNoGuard() string {
	cause, steps := x.causeOfNoGuard()
	hook := x.entry.Hook
	if x.State == HookOnly {
		return withSteps(cause, steps)
	}
	if len(steps) == 0 && x.entry.HasMalwareCheck() {
		return cause // which has the way out
	}
	cause += "; and " + cmp.Or(hook.Fault, "the hook reads another lock")
	switch obstacle := x.survey.record.Obstacle(x.entry.Server); {
	case len(steps) > 0 && !obstacle.IsLasting():
	case hook.Repairable:
		steps = []string{x.advice.repairHook(hook)}
	case obstacle.IsChoice():
		steps = x.guardSteps()
	case len(steps) == 0 && agent.Of(x.Agent).Hook == nil && !obstacle.IsShared():
		return cause + "; nothing can protect it here, so " + x.remove()
	}
	return withSteps(cause, steps)
}

// causeOfNoGuard has no steps if nothing would get the server a guard, or the person wanted none.
func (x explanation) causeOfNoGuard() (cause string, steps []string) {
	switch obstacle := x.survey.record.Obstacle(x.entry.Server); {
	case x.LostGuard && x.standsBesideGuard():
		return "it has no guard, unlike the other entry of that name", x.guardSteps()
	case x.LostGuard && x.New:
		return "it was added again without its guard", x.guardSteps()
	case x.LostGuard:
		return "its guard was taken out of the settings", x.guardSteps()
	case obstacle.NeedsLogin():
		return obstacle.String(), append([]string{x.advice.login(x.Key)}, x.guardSteps()...)
	case obstacle.IsShared() && x.advice.lockIsInRepository():
		return obstacle.String(), append(x.decideOnLaunch(), x.advice.installForProject(x.entry.Hook))
	case obstacle.IsLasting():
		return obstacle.String(), nil
	}
	return x.addedLater() + "not guarded yet", x.guardSteps()
}

// standsBesideGuard reports whether a new entry takes the place of a guarded one that is still there, at another scope.
func (x explanation) standsBesideGuard() bool {
	return x.New && slices.ContainsFunc(x.survey.coverage.Entries, func(other *coverage.Entry) bool {
		return other.Guarded && other.Agent == x.Agent && other.Name == x.Name
	})
}

func (x explanation) guardSteps() []string {
	e := x.entry
	steps := x.decideOnLaunch()
	if e.Scope == agent.Project && e.URL != "" && e.Pins().Launch() == nil && !x.LaunchBlocked {
		steps = append(steps, x.advice.pinLaunch(e.Key)) // install dials no URL that only a checkout names
	}
	if e.Scope == agent.Project && e.Hook.IsShared && x.advice.lockIsInRepository() {
		return append(steps, x.advice.installForProject(e.Hook))
	}
	return append(steps, x.advice.install())
}

func withSteps(text string, steps []string) string {
	if len(steps) == 0 {
		return text
	}
	return text + "; " + run(steps...)
}

func (x explanation) note(needsAttention bool, text string) {
	x.Notes = append(x.Notes, Note{text, needsAttention})
}

func (x explanation) noteLaunch() {
	trust := "to trust it, " + run(x.advice.decide("--all"))
	switch {
	case x.LaunchBlocked && x.entry.Guarded:
		x.note(false, "not started, since its launch is kept blocked; change the entry or, "+trust)
	case x.LaunchBlocked:
		x.note(true, "its launch is kept blocked, but only a guard can stop the agent starting it; "+
			x.remove()+" or, "+trust)
	case x.LaunchChanged && x.Override != "" && x.entry.Policy != guard.Warn:
		x.note(true, "its launch changed since it was pinned, so it is not started; "+run(x.advice.decide()))
	case x.LaunchChanged:
		x.note(true, "its launch changed since it was pinned; "+run(x.advice.decide()))
	}
}

// noteOverride says what is amiss with an entry's override, or what to do where it can have none.
func (x explanation) noteOverride() {
	e := x.entry
	lacksOne := x.Pinned && !e.Guarded && x.survey.record.Obstacle(e.Server).IsShared()
	switch {
	case e.Override != nil && e.BeyondGuard() != "" && e.Approved:
		x.note(true, "not started, since "+e.BeyondGuard()+"; to leave it to the hook, "+run(x.advice.install()))
	case e.Override != nil && e.Unapproved && e.Scope == agent.Project:
		x.note(false, "not started until you approve it in "+agent.Of(e.Agent).Title)
	case e.HidesGuard:
		x.note(false, "its file now gives it a guard, which your override hides; to use that one, "+
			run(x.advice.install()))
	case lacksOne && e.Unapproved:
		x.note(false, "to guard it, start "+agent.Of(e.Agent).Title+" in the project and approve it there, then "+
			run(x.advice.install()))
	case lacksOne && !x.advice.lockIsInRepository():
		x.note(false, "without a guard the model reads its changed text; to guard it for the whole team, "+
			run(x.advice.installForTeam()...))
	}
}

// noteOtherSettings tells how other layers of the agent's settings, or a policy, bear on the entry.
func (x explanation) noteOtherSettings() {
	e := x.entry
	title := agent.Of(e.Agent).Title
	wayOut := "; to take the guard out, " + run(x.advice.install())
	if e.HasSharedGuard() && x.advice.lockIsInRepository() {
		wayOut = "; to take the guard out for the whole team, " + run(x.advice.installForProject(e.Hook))
	}
	if e.Clash != "" {
		wayOut += ", or else rename one of the entries"
	}
	switch fault := e.GuardFault(); {
	case fault != "":
		x.GuardInTheWay = true
		x.note(true, "its guard is in the way: "+fault+wayOut)
	case e.Clash != "" && e.Untrusted:
		x.note(false, "if you trust this project, run `mcptack install` again: "+e.Clash)
	case e.Clash != "":
		x.note(true, "it does not start as written here, because of a guard: "+e.Clash+wayOut)
	}
	if x.State == Guarded && e.HasOutdatedWrapping(x.survey.machine) {
		x.note(true, "its guard lacks variables that it needs, such as your proxy's; "+run(x.advice.repairGuard()))
	}
	if e.Guarded && e.HasMalwareCheck() {
		x.note(false, "its guard keeps "+title+" from checking the package for malware; to have that check instead, "+
			run(x.advice.inOwnHome("uninstall", "--agent", e.Agent)))
	}
	if e.ReplacedBy != "" && x.State != Disabled {
		x.note(false, title+" runs the entry in "+x.survey.machine.Short(e.ReplacedBy)+" in its place")
	}
	if e.IgnoredSwitch != "" && x.State != Disabled {
		x.note(false, fmt.Sprintf("%s has no setting %q, so it counts as running", title, e.IgnoredSwitch))
	}
}

// offerReguard is for an entry that watch would have mended, had it been asked to.
func (x explanation) offerReguard() {
	e, record := x.entry, x.survey.record
	isBeyondWatch := x.standsBesideGuard() || e.Scope == agent.Project && (x.New || e.Hook.IsShared)
	if !x.LostGuard || !e.Approved || record.Reguard != nil || isBeyondWatch {
		return
	}
	steps := []string{x.advice.installFor(e.Hook, "--reguard")}
	if !x.survey.watches.Exists(e) {
		steps = append(steps, x.advice.watch("install"))
	}
	x.note(false, "to have watch put the guard back whenever this happens, "+run(steps...))
}

func (x explanation) noteChanges() {
	waiting := review.WithStanding(x.open, review.Waiting)
	if x.LaunchChanged && x.State != Disabled { // which has a note of its own
		waiting = slices.DeleteFunc(waiting, func(item *review.Item) bool { return item.Kind == catalog.Launch })
	}
	if len(waiting) > 0 {
		x.Notes = append(x.Notes, waitingNote(len(waiting), x.advice))
	}
	if x.Held > 0 && x.State == HookOnly {
		x.note(false, report.Count(x.Held, "change")+" on hold, which needs the guard: the hook refuses those calls; "+
			"to trust the new text, "+run(x.advice.decide("--all")))
	}
}

func waitingNote(n int, advice adviser) Note {
	return Note{report.Count(n, "change") + " waiting for review; " + run(advice.decide()), true}
}

func (x explanation) noteWatch() {
	const blind = "nothing is looking for changes, so the hook would let a changed tool run; "
	keepRunning := "keep `" + x.advice.watch() + "` running"
	switch watches := x.survey.watches; {
	case !x.Unwatched && !watches.IsRunning(x.entry) && !x.LaunchChanged && !x.LaunchBlocked:
		x.note(false, "watch is installed, but was not found running; with no service manager, "+keepRunning)
	case !x.Unwatched:
	case x.LostGuard:
		x.note(true, "nothing is looking for changes meanwhile")
	case watches.Fails(x.entry, x.lastProbed()):
		x.note(true, "watch cannot list it, so the hook would let a changed tool run; "+
			"to see why, "+run(x.advice.check(x.Key)))
	case watches.IsTakenFrom(x.entry):
		x.note(true, blind+"the installed watch has other servers, so "+keepRunning)
	default:
		x.note(true, blind+run(x.advice.watch("install"))+" or, with no service manager, "+keepRunning)
	}
}
