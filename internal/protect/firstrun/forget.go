package firstrun

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/protect/status"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
	"github.com/mcptack/mcptack/internal/ui/term"
)

// offerToForget asks about the servers of the personal lock that no settings name any more, and reports whether it
// asked. Any other lock may have users whose settings are not on this machine.
func (s *Setup) offerToForget() (asked bool, err error) {
	var fresh, kept []string
	for _, server := range status.Read(s.Machine, s.Home, status.Query{}).Unlisted {
		switch {
		case !server.Gone || server.Lock != s.Home.PersonalLock():
		case slices.Contains(s.survey.Record.Kept, server.Key) && !s.AskAgain:
			kept = append(kept, server.Key)
		default:
			fresh = append(fresh, server.Key)
		}
	}
	forget, keep := s.askToForget(fresh)
	// One that has come back is asked about when it leaves again.
	if kept = slices.Sorted(slices.Values(slices.Concat(kept, keep))); !slices.Equal(kept, s.survey.Record.Kept) {
		err = install.UpdateRecord(s.Machine, s.Home, func(record *install.Record) error {
			record.Kept = kept
			return nil
		})
	}
	if err == nil && len(forget) > 0 {
		err = s.forget(forget)
	}
	return len(fresh) > 0, err
}

// askToForget puts a key in neither list if input ends.
func (s *Setup) askToForget(keys []string) (forget, keep []string) {
	if len(keys) == 0 {
		return nil, nil
	}
	s.heading("No settings name these servers any more, but " + s.short(s.Home.PersonalLock()) + " approves them:")
	for _, key := range keys {
		fmt.Fprintln(s.out, " ", escape.Line(key))
	}
	answer, err := s.Person.Ask("Forget them? [y/N, or c to choose]")
	choosing := strings.EqualFold(answer, "c")
	for _, key := range keys {
		if choosing {
			answer, err = s.Person.Ask("  Forget " + escape.Line(key) + "? [y/N]")
		}
		if term.IsYes(answer) {
			forget = append(forget, key)
		} else if err == nil {
			keep = append(keep, key)
		}
	}
	return forget, keep
}

func (s *Setup) forget(keys []string) error {
	revocation := review.Revocation{By: review.Me(), Reason: "no settings name it any more"}
	for _, key := range keys {
		revocation.Subjects = append(revocation.Subjects, lock.Subject{Server: key})
	}
	done, err := review.Revoke(status.ReviewState(s.Machine, s.Home, ""), revocation)
	if err != nil {
		return fmt.Errorf("nothing was forgotten: %w", err)
	}
	s.warn(done.Unlogged)
	fmt.Fprintf(s.out, "Forgot %s. `mcptack undo` takes that back.\n", report.Count(len(keys), "server"))
	return nil
}
