package status

import (
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/approve/update"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// staleAfter is when a look is so old that status advises another.
const staleAfter = 7 * 24 * time.Hour

// lastLook is what update and watch last found for the servers of one lock.
type lastLook struct {
	standings []update.Standing
	offers    update.Updates
}

func (s *survey) lastLookAt(l *coverage.Lock) *lastLook {
	if s.looks[l] == nil {
		updater := update.Updater{Home: l.Home, Lock: l.Pins}
		s.looks[l] = &lastLook{update.Standings(l.Home, l.Pins), updater.Prepared()}
	}
	return s.looks[l]
}

// addBehind tells how a release stands against its registry, and against the entry's own words.
func (s *survey) addBehind(r *Release, e *coverage.Entry, request *release.Request, approved *lock.Release) {
	look := s.lastLookAt(e.Lock)
	for _, standing := range look.standings {
		if standing.Server != e.Key || standing.Package != r.Package || standing.Approved != r.Version {
			continue
		}
		r.LookedAt, r.Behind, r.BehindSince = standing.LookedAt, standing.Behind, standing.Since
		r.AtLeast, r.Declined = standing.AtLeast, standing.Declined
		if standing.Newest != "" {
			r.Newest = update.PlainVersion(standing.Newest)
		}
	}
	for _, u := range look.offers {
		if slices.Contains(u.Servers, e.Key) && u.Package == r.Package && u.From == r.Version {
			r.Update = update.PlainVersion(u.To)
		}
	}
	if !slices.Contains(approved.For, request.Spec()) && request.Main.Exact != approved.Version {
		r.AsksFor = request.Spec()
		r.asksForDeclined = approved.Declined != "" && request.Main.Exact == approved.Declined
	}
}

// distance says how far behind the release is, and as of when.
func (r *Release) distance(now time.Time) string {
	if r.LookedAt.IsZero() {
		return "newer releases were never looked up"
	}
	lookedUp := ", as looked up " + review.Ago(r.LookedAt, now)
	if r.Behind == 0 {
		return "up to date" + lookedUp
	}
	text := report.Count(r.Behind, "release") + " behind " + r.Newest
	if r.AtLeast {
		text = "at least " + text
	}
	if r.Declined {
		text += " (declined)"
	}
	if span, isPast := strings.CutSuffix(review.Ago(r.BehindSince, now), " ago"); isPast && !r.BehindSince.IsZero() {
		text += " for " + span
	}
	return text + lookedUp
}

// noteUpdate gives at most one step, and none needs attention: the approved release keeps working.
func (x explanation) noteUpdate(now time.Time) {
	r, command := x.Release, run(x.advice.update(x.Key))
	switch {
	case r.asksForDeclined:
		x.note(false, "its entry asks for "+r.AsksFor+", which was declined")
	case r.AsksFor != "":
		x.note(false, "its entry now asks for "+r.AsksFor+", which is an update; to review it, "+command)
	case r.Update != "":
		x.note(false, "an update to "+r.Update+" is on offer; to review it, "+command)
	case r.LookedAt.IsZero() || now.Sub(r.LookedAt) > staleAfter:
		x.note(false, "to look for updates, "+command)
	case r.Behind > 0 && !r.Declined:
		x.note(false, "to update it, or see what holds it back, "+command)
	}
}
