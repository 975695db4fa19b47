package review

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// The sentences made here hold names and notes as servers wrote them. Whoever shows one escapes it.

// Title names a definition for people, as "issues.get_issue". Name is "" if it is withheld.
func Title(server string, kind catalog.Kind, name string) string {
	switch {
	case kind == catalog.Launch:
		return "the launch of " + server
	case kind == catalog.Instructions:
		return "the instructions of " + server
	case kind == "":
		return server
	case kind == catalog.File && name == allFiles:
		return "the update of " + server
	case kind == catalog.File && name != "":
		return "the file " + name + " of " + server
	case name == "":
		return fmt.Sprintf("an unapproved %s of %s", report.KindName(kind), server)
	case kind.IsResource():
		return fmt.Sprintf("the %s %s of %s", report.KindName(kind), name, server)
	case kind == catalog.Tool:
		return server + "." + name
	}
	return fmt.Sprintf("the %s %s.%s", report.KindName(kind), server, name)
}

// Narrator turns entries into sentences. It is given them in order, so that it can say "it".
type Narrator struct {
	// Me is the reader, whose own decisions say "you".
	Me string
	// Alone makes every sentence stand by itself, for a list that is not read from the top.
	Alone bool
	// UndoneBy, if set, is Decisions.UndoneBy or Log.UndoneBy. Lines then marks the decisions that were undone.
	UndoneBy func(seq int64) int64

	last store.Entry
	// news holds the latest sighting told of each subject. A log can name very many, so it holds only hashes.
	news map[uint64]toldSighting
	seed maphash.Seed
}

type toldSighting struct{ change, viewer uint64 }

// heardBefore reports whether a sighting only repeats another viewer's, and remembers it.
func (n *Narrator) heardBefore(e store.Entry) bool {
	if n.news == nil {
		n.news, n.seed = map[uint64]toldSighting{}, maphash.MakeSeed()
	}
	about := maphash.Comparable(n.seed, subjectOf(e))
	now := toldSighting{
		change: maphash.Comparable(n.seed, [...]string{string(e.Event), string(e.Digest), string(e.Pin)}),
		viewer: maphash.String(n.seed, e.Viewer),
	}
	before := n.news[about]
	n.news[about] = now
	return e.Name != "" && before.change == now.change && before.viewer != now.viewer
}

// Forget makes the next sentence stand by itself.
func (n *Narrator) Forget() { n.last = store.Entry{} }

// Tell returns the sentence for an entry, without its time.
func (n *Narrator) Tell(e store.Entry) string {
	last := n.last
	n.last = e
	title := Title(e.Server, e.Kind, e.Name)
	it, theChange := title, "the change to "+title
	if !n.Alone && e.Name != "" && subjectOf(e) == subjectOf(last) {
		it, theChange = "it", "the change"
	}
	if e.Pin == "" {
		theChange = it
	} else if e.Kind == catalog.File && e.Digest == "" {
		theChange = "the removal of " + it
	}
	switch e.Event {
	case store.EventAdded, store.EventChanged, store.EventRemoved, store.EventReverted:
		if n.heardBefore(e) {
			return fmt.Sprintf("%s saw the same change to %s.", who(e), it)
		}
		return sighted(e, title)
	case store.EventAllowed, store.EventRefused:
		return called(e, it)
	case store.EventTrusted, store.EventTrustedBoth, store.EventHeld, store.EventBlocked, store.EventRevoked,
		store.EventFroze, store.EventUnfroze, store.EventUpdated, store.EventDeclined:
		return n.decided(e, deed(e.Event, e, it, theChange))
	case store.EventUndone:
		return n.decided(e, fmt.Sprintf("undid decision %d, which %s", e.Undoes,
			deed(store.Event(e.Status), e, it, theChange)))
	case store.EventPinned:
		return n.pinned(e, title)
	case store.EventSigned:
		return n.decided(e, fmt.Sprintf("signed %s with the key %s", cmp.Or(e.Lock, "the personal lock"), e.Text))
	case store.EventKeyAdded:
		return n.decided(e, fmt.Sprintf("gave %s the key %s", e.Caller, e.Credential))
	case store.EventKeyRevoked:
		return n.decided(e, fmt.Sprintf("revoked the key %s of %s", e.Credential, e.Caller))
	case store.EventDisabled, store.EventEnabled, store.EventReset:
		return n.decided(e, fmt.Sprintf("%s %s", e.Event, cmp.Or(e.Text, "some tools")))
	case store.EventRotated:
		return "the log went on in a new file."
	case store.EventNote:
		return strings.TrimPrefix(title+": ", ": ") + cmp.Or(e.Text, "a note, which is not shown here.")
	}
	// An event that a gateway or a later release writes.
	words := []string{cmp.Or(e.By, e.Caller), string(e.Event), title, e.Text}
	words = slices.DeleteFunc(words, func(word string) bool { return word == "" })
	return strings.Join(words, " ") + "."
}

// tellOfFiles returns the sentence for a run of entries about the files of one update, by its first.
func (n *Narrator) tellOfFiles(e store.Entry, count int) string {
	n.last = store.Entry{Time: e.Time}
	files := report.Count(count, "file") + " of " + e.Server
	update := fmt.Sprintf("the update of %s (%s)", e.Server, report.Count(count, "file"))
	e.Kind = "" // so that the first file's fate is not taken for that of all
	switch {
	case e.Event == store.EventUndone:
		return n.decided(e, fmt.Sprintf("undid decision %d, which %s", e.Undoes,
			deed(store.Event(e.Status), e, update, update)))
	case e.IsDecision():
		return n.decided(e, deed(e.Event, e, update, update))
	case e.Event == store.EventReverted:
		return fmt.Sprintf("%s went back to what is approved. (seen by %s)", files, who(e))
	}
	return fmt.Sprintf("%s changed. (seen by %s)", files, who(e))
}

// deed says what a decision with that event did to the subject of an entry.
func deed(event store.Event, e store.Entry, it, theChange string) string {
	switch {
	case event == store.EventTrusted:
		return "trusted " + theChange
	case event == store.EventTrustedBoth:
		return "trusted both versions of " + it
	case event == store.EventHeld:
		return "chose to keep using the approved version of " + it
	case event == store.EventBlocked:
		return "kept " + theChange + " blocked"
	case event == store.EventRevoked && e.Kind == "":
		return "withdrew the approval of " + it
	case event == store.EventRevoked:
		return "switched " + it + " off"
	case event == store.EventPinned && unpins(e):
		return "unpinned " + it
	case event == store.EventPinned:
		return "pinned " + it
	case event == store.EventDeclined && e.Text != "":
		return "declined the update of " + it + " to " + e.Text
	case event == store.EventDeclined:
		return "declined an update of " + it
	case event.IsAboutRelease():
		return strings.TrimSpace(string(event) + " " + it + " " + e.Text)
	case e.Server == "":
		return "changed the lock's settings"
	}
	return "changed what is pinned of " + it
}

func unpins(e store.Entry) bool { return e.Kind != "" && e.Digest == "" }

// pinned allows for an earlier release, which did not log who pinned.
func (n *Narrator) pinned(e store.Entry, title string) string {
	sentence := title + " was pinned."
	if unpins(e) {
		sentence = title + " was unpinned."
	}
	if e.By != "" {
		sentence += " (by " + n.name(e.By) + ")"
	}
	return sentence
}

func sighted(e store.Entry, title string) string {
	var sentence string
	switch {
	case e.Event == store.EventReverted && e.Pin == "":
		sentence = title + " went away again."
	case e.Event == store.EventReverted:
		sentence = title + " went back to its approved version."
	case e.Event == store.EventRemoved && e.Kind == catalog.File:
		sentence = title + " was removed."
	case e.Event == store.EventRemoved:
		sentence = title + " is no longer listed."
	case e.Event == store.EventAdded && e.Kind == catalog.Launch:
		sentence = "a new server, " + e.Server + ", appeared."
	case e.Event == store.EventAdded:
		sentence = title + " appeared."
	default:
		sentence = title + " changed."
	}
	if e.Class != drift.Unclassed && e.Event == store.EventChanged && e.Kind != catalog.File {
		return fmt.Sprintf("%s (%s; seen by %s)", sentence, e.Class, who(e))
	}
	return fmt.Sprintf("%s (seen by %s)", sentence, who(e))
}

func called(e store.Entry, it string) string {
	verb := "called"
	if e.Kind == catalog.Prompt {
		verb = "asked for"
	}
	return fmt.Sprintf("%s %s %s: %s%s.", who(e), verb, it, e.Event, callDetail(e))
}

func callDetail(e store.Entry) string {
	status := guard.Status(e.Status)
	if e.Event == store.EventAllowed {
		switch status {
		case guard.Pinned, guard.Equivalent, "":
			return ""
		case guard.Held:
			return ", on its approved version"
		case guard.Unchecked, guard.Unknown, guard.NoLock:
			return ", unchecked"
		}
		return ", although it is not approved"
	}
	switch status {
	case guard.Changed, guard.Added, "":
		return ""
	case guard.Ambiguous:
		return ", since it is listed ambiguously"
	case guard.Removed, guard.Unknown:
		return ", since the server does not list it"
	case guard.Unchecked:
		return ", since the server could not be checked"
	case guard.Off:
		return ", since it is switched off"
	case guard.LaunchBlocked:
		return ", since the server's launch was kept blocked"
	case guard.ReleaseWithdrawn:
		return ", since the release that ran is no longer approved"
	case guard.Disabled:
		return ", since it is disabled for them"
	case guard.NoLock:
		return ", since the lock could not be used"
	}
	return " (" + e.Status + ")"
}

func who(e store.Entry) string {
	if e.Caller != "" {
		return fmt.Sprintf("%s (%s)", e.Caller, ViewerTitle(e.Viewer))
	}
	return ViewerTitle(e.Viewer)
}

func (n *Narrator) decided(e store.Entry, what string) string {
	return n.name(e.By) + " " + what + because(e.Reason)
}

func (n *Narrator) name(by string) string {
	if by == n.Me {
		return "you"
	}
	return cmp.Or(by, "someone")
}

// because ends a sentence about a decision.
func because(reason string) string {
	if reason == "" {
		return "."
	}
	return `: "` + reason + `"`
}

// list joins words as "a, b and c".
func list(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}
