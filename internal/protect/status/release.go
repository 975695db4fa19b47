package status

import (
	"cmp"
	"fmt"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/approve/update"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/ui/report"
)

const heldBackByEntry = "its entry names one version; to be offered newer ones, take that version out of it"

// Release is the release that a lock approves for an entry. Server.Frozen tells whether the agent gets it.
type Release struct {
	Package string `json:"package"`
	Version string `json:"version"`
	// Store is how it stands in the release store, or "" if that could not be told.
	Store release.State `json:"store,omitzero"`

	update.Standing `json:",inline"`

	// Update is the version that is prepared and on offer, and AsksFor is what the entry was edited to ask for.
	Update  string `json:"update,omitzero"`
	AsksFor string `json:"asksFor,omitzero"`

	asksForDeclined bool
	namesOneVersion bool
	condition       release.Condition
}

func (r *Release) hasUpdate() bool { return r.Update != "" || r.AsksFor != "" && !r.asksForDeclined }

// needsLook reports whether `mcptack update` may have news: of a release, or of what holds one back.
func (r *Release) needsLook() bool {
	return time.Since(r.LookedAt) > staleAfter || r.Behind > 0 && !r.Declined && !r.namesOneVersion
}

// storedCopy identifies a release in one home folder's store.
type storedCopy struct {
	home    string
	release *lock.Release
}

// addRelease works out which code an entry runs. It asks no registry.
func (s *survey) addRelease(server *Server) {
	e := server.entry
	request, err := s.requestOf(e)
	if err != nil {
		server.Unfreezable = source.WhyUnfreezable(err)
		return
	}
	approved := request.Approved(e.Pins())
	if approved == nil {
		server.CanFreeze = e.Pinned() && e.Approved && server.State == Guarded && !server.LockUnusable
		server.wasFrozen = !e.Pinned() && release.StoreIn(e.Lock.Home).HasHeld(request)
		if e.Guarded && isTurnedAway(e, request) {
			server.Floating = ""
		}
		server.isOfferedFreezing = server.CanFreeze && !s.record.StaysFloating(e.Server)
		return
	}
	server.Release = s.describeRelease(e, request, approved)
	server.Frozen = hasWorkingGuard(e) && !server.LockUnusable
	if e.Guarded {
		server.Floating = ""
	}
	if !e.Disabled {
		server.Release.condition = s.inspect(e, request, approved)
		server.Release.Store = server.Release.condition.State
	}
}

// isTurnedAway reports whether a guard would start nothing for the entry.
func isTurnedAway(e *coverage.Entry, request *release.Request) bool {
	gate := source.Gate{Endpoint: request.Endpoint, Home: e.Lock.Home}
	gate.IsApproved = func(*lock.Server) bool { return e.Approved }
	_, err := gate.Choose(e.Pins(), e.Lock.Err)
	return err != nil
}

// describeRelease tells how a release stood at the last look, and against the entry's own words.
func (s *survey) describeRelease(e *coverage.Entry, request *release.Request, approved *lock.Release) *Release {
	updater := update.Updater{Home: e.Lock.Home, Lock: e.Lock.Pins}
	r := &Release{Package: approved.Package, Version: approved.Version, Standing: updater.StandingOf(e.Key, approved)}
	if _, isRead := s.offers[e.Lock]; !isRead {
		s.offers[e.Lock] = updater.Offers()
	}
	for _, offer := range s.offers[e.Lock] {
		if offer.Server == e.Key && offer.From == update.PlainVersion(approved.Version) {
			r.Update = offer.To
		}
	}
	r.namesOneVersion = request.Main.Exact != ""
	if request.AsksForAnother(approved) {
		r.AsksFor = request.Spec()
		r.asksForDeclined = approved.Declined != "" && request.Main.Exact == approved.Declined
	}
	return r
}

// requestOf falls back on the launch as it is written, since the agent may have variables that this shell lacks.
func (s *survey) requestOf(e *coverage.Entry) (*release.Request, error) {
	there := *s.machine
	there.Dir = cmp.Or(e.Elsewhere(), there.Dir)
	endpoint, err := e.Endpoint(&there)
	if err != nil {
		endpoint = transport.Endpoint{Command: e.Command, Args: e.Args, URL: e.URL}
	}
	return release.Read(endpoint)
}

// hasWorkingGuard counts one that only warns of changed text, since that too starts the approved release.
func hasWorkingGuard(e *coverage.Entry) bool {
	return e.Guarded && e.MissingGuard == "" && (!e.HasUselessPolicy() || e.Policy == guard.Warn)
}

// inspect looks at each copy once, however many agents run it.
func (s *survey) inspect(e *coverage.Entry, request *release.Request, approved *lock.Release) release.Condition {
	key := storedCopy{e.Lock.Home.Dir, approved}
	if _, isKnown := s.conditions[key]; !isKnown {
		condition, err := release.StoreIn(e.Lock.Home).Inspect(request, approved)
		if err != nil {
			s.fail(report.Problem{Server: e.Key, Message: "its release in the store cannot be checked: " + err.Error()})
		}
		s.conditions[key] = condition
	}
	return s.conditions[key]
}

// noteRelease says which code runs, and then what there is to do about it.
func (x explanation) noteRelease() {
	if x.Release == nil || x.LockUnusable {
		return
	}
	name := x.Release.Package + " " + release.ShortVersion(x.Release.Version)
	switch {
	case x.Frozen:
		x.note(false, "frozen at "+name)
		x.noteNewer(time.Now())
		x.noteStore()
	case x.entry.Guarded:
		// Its guard cannot start, as the reason says.
	default:
		x.note(false, fmt.Sprintf("%s is approved, but with no guard %s still starts whatever the launch resolves to",
			name, agent.Of(x.Agent).Title))
		x.noteStore()
	}
}

// noteNewer says nothing of a registry that was never asked.
func (x explanation) noteNewer(now time.Time) {
	r := x.Release
	isOutdatedByEdit := r.Behind == 0 && r.AsksFor != ""
	if !r.LookedAt.IsZero() && !isOutdatedByEdit {
		x.note(false, r.distance(now)+", as of "+review.Ago(r.LookedAt, now))
	}
	switch {
	case r.asksForDeclined:
		x.note(false, "its entry asks for "+r.AsksFor+", which was declined")
	case r.AsksFor != "":
		x.note(false, "its entry now asks for "+r.AsksFor+", which is an update")
	case r.namesOneVersion && r.Behind > 0 && !r.Declined && r.Update == "":
		x.note(false, heldBackByEntry)
	}
}

func (r *Release) distance(now time.Time) string {
	if r.Behind == 0 {
		return "up to date"
	}
	text := report.Count(r.Behind, "release") + " behind " + r.Newest
	if r.AtLeast {
		text = "at least " + text
	}
	if days := int(now.Sub(r.BehindSince).Hours() / 24); days > 0 && !r.BehindSince.IsZero() {
		text += " for " + report.Count(days, "day")
	}
	if r.Declined {
		text += " (declined)"
	}
	return text
}

// noteStore counts the files and names none, since whoever planted one chose its name.
func (x explanation) noteStore() {
	condition := x.Release.condition
	switch {
	case condition.State == release.Edited:
		x.note(true, "its release was edited in the store ("+report.Count(len(condition.Files), "file")+"); "+
			"to put the approved code back, "+run(x.advice.pin(x.Key)))
	case condition.State == release.Missing && x.Frozen:
		x.note(false, "its release is not in the store yet, so its next start may time out; "+
			"to fetch it now, "+run(x.advice.pin(x.Key)))
	}
	for _, file := range condition.Conflicts {
		x.note(false, "two versions of its data met, and the one not in use is kept as "+x.survey.machine.Short(file))
	}
}
