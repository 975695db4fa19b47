package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// releasesField is the slot that holds a server's releases, and what was declined in their place.
const releasesField = "releases"

// UndoneRelease is what an undo does to the code that one server runs.
type UndoneRelease struct {
	Server string `json:"server"`
	// From and To name releases as "PACKAGE VERSION". Either is empty where the server is not frozen.
	From []string `json:"from"`
	To   []string `json:"to"`
	// Undeclined holds the versions that are offered again.
	Undeclined []string `json:"undeclined,omitempty"`

	// isOtherCode is set if some release goes or comes, even one of the same version.
	isOtherCode bool
}

// describeReleases reports false if there is nothing to say. Now may be nil.
func describeReleases(key string, now, restored *lock.Server) (UndoneRelease, bool) {
	change := UndoneRelease{Server: key}
	if restored == nil {
		return change, false
	}
	for _, back := range restored.Releases {
		change.To = append(change.To, back.Package+" "+back.Version)
		change.isOtherCode = change.isOtherCode || now.Release(back.Digest()) == nil
	}
	if now == nil {
		return change, change.isOtherCode
	}
	for _, current := range now.Releases {
		change.From = append(change.From, current.Package+" "+current.Version)
		if back := restored.Release(current.Digest()); back == nil {
			change.isOtherCode = true
		} else if current.Declined != "" && current.Declined != back.Declined {
			change.Undeclined = append(change.Undeclined, current.Declined)
		}
	}
	return change, change.isOtherCode || len(change.Undeclined) > 0
}

// sentence is not escaped.
func (r UndoneRelease) sentence() string {
	switch {
	case !r.isOtherCode:
		return fmt.Sprintf("The update of %s to %s is no longer declined.", r.Server, list(r.Undeclined))
	case len(r.To) == 0:
		return r.Server + " is no longer frozen, so it runs whatever its launch resolves to."
	case len(r.From) == 0:
		return fmt.Sprintf("%s is frozen at %s again.", r.Server, list(r.To))
	case slices.Equal(r.From, r.To):
		return fmt.Sprintf("%s goes back to %s with the dependencies that it had before.", r.Server, list(r.To))
	}
	return fmt.Sprintf("%s goes back from %s to %s.", r.Server, list(r.From), list(r.To))
}

// tellsOfRelease reports whether one of the plan's releases says what happens to a slot.
func (p *UndoPlan) tellsOfRelease(slot lock.Slot) bool {
	isOfServer := func(r UndoneRelease) bool { return r.Server == slot.Server }
	return slot.Field == releasesField && slices.ContainsFunc(p.Releases, isOfServer)
}

// showsTexts is false for an update, whose earlier text needs no second review. It stays true for a signed lock, since
// any program can write an undo record.
func (p *UndoPlan) showsTexts() bool {
	return p.Entries[0].Event != store.EventUpdated || store.HasSignature(p.Lock)
}

// restartForReleases says who must be restarted to run the earlier release, or is "".
func (p *UndoPlan) restartForReleases() string {
	var servers []string
	for _, r := range p.Releases {
		if r.isOtherCode && len(r.From) > 0 {
			servers = append(servers, r.Server)
		}
	}
	if len(servers) == 0 {
		return ""
	}
	return "Restart any agent that is running " + strings.Join(servers, " or ") + "."
}
