package store

import (
	"bytes"
	"errors"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// LogVersion is the version of a log entry.
const LogVersion = 1

// Event is what an entry records.
type Event string

const (
	// A viewer saw a definition stand differently to its pin than it did the last time.
	EventAdded    Event = "added"
	EventChanged  Event = "changed"
	EventRemoved  Event = "removed"
	EventReverted Event = "reverted" // the server took its change back

	EventAllowed Event = "allowed"
	EventRefused Event = "refused"

	// A person decided about a change.
	EventTrusted     Event = "trusted"
	EventTrustedBoth Event = "trusted-both"
	EventHeld        Event = "held"
	EventBlocked     Event = "blocked"

	// A person withdrew approval: of one definition, which is then switched off, or with no name of a whole server.
	EventRevoked Event = "revoked"
	EventUndone  Event = "undone" // a decision was taken back

	// A person decided about a release. An older program prints the event, the server and the text as a sentence.
	EventFroze    Event = "froze"    // the text is "at VERSION"
	EventUnfroze  Event = "unfroze"  // it has no text
	EventUpdated  Event = "updated"  // the text is "from VERSION to VERSION"
	EventDeclined Event = "declined" // the text is the version

	// Someone changed a gateway's keys or policy.
	EventKeyAdded   Event = "key-added"
	EventKeyRevoked Event = "key-revoked"
	EventDisabled   Event = "disabled"
	EventEnabled    Event = "enabled"
	EventReset      Event = "reset"

	EventPinned  Event = "pinned" // by the pin command or the first run
	EventSigned  Event = "signed"
	EventNote    Event = "note"
	EventRotated Event = "rotated" // opens every file of the log but the first
)

// StatusSummary marks a note that counts what the log left out. No server had a hand in its text.
const StatusSummary = "summary"

// IsCall reports whether the event is a call, let through or not.
func (e Event) IsCall() bool { return e == EventAllowed || e == EventRefused }

// IsAboutRelease reports whether the event is a decision about a release.
func (e Event) IsAboutRelease() bool {
	return e == EventFroze || e == EventUnfroze || e == EventUpdated || e == EventDeclined
}

// IsDecision reports whether an entry tells what a person or an operator did. Rotation keeps those.
func (e Entry) IsDecision() bool { return isDecision(e.Event, e.By != "") }

func isDecision(event Event, namesDecider bool) bool {
	switch event {
	case EventTrusted, EventTrustedBoth, EventHeld, EventBlocked, EventRevoked, EventUndone, EventPinned, EventSigned,
		EventFroze, EventUnfroze, EventUpdated, EventDeclined,
		EventKeyAdded, EventKeyRevoked, EventDisabled, EventEnabled, EventReset:
		return true
	case EventAdded, EventChanged, EventRemoved, EventReverted, EventAllowed, EventRefused, EventRotated:
		return false
	}
	return namesDecider // a note, or an event of a later release
}

// Entry is one line of the log. It never holds a call's arguments or result.
type Entry struct {
	Version int       `json:"version"`
	Seq     int64     `json:"seq"`
	Time    time.Time `json:"time"`
	Event   Event     `json:"event"`

	Lock   string       `json:"lock,omitzero"` // its real path; "" is the personal lock
	Server string       `json:"server,omitzero"`
	Kind   catalog.Kind `json:"kind,omitzero"`
	Name   string       `json:"name,omitzero"` // unapproved, for an added definition
	// Viewer is who saw or called it: a client by the name it gives itself, or ProbeViewer.
	Viewer string `json:"viewer,omitzero"`
	// Caller is the user whom a gateway was serving.
	Caller string `json:"caller,omitzero"`
	// Credential is the id of the caller's key, or "oidc".
	Credential string `json:"credential,omitzero"`

	Digest catalog.Digest `json:"digest,omitzero"` // of the live definition
	Pin    catalog.Digest `json:"pin,omitzero"`    // of the pin that it was compared with
	Class  drift.Class    `json:"class,omitzero"`
	// Status is a call's guard.Status, StatusSummary, or the event of the entry that an undo takes back.
	Status string `json:"status,omitzero"`
	// Text is a note, which may be the server's own words, or a signing key's fingerprint.
	Text string `json:"text,omitzero"`

	By     string `json:"by,omitzero"` // who decided or signed
	Reason string `json:"reason,omitzero"`
	// Record is the digest of a decision's undo record. All entries of that decision have it, and those of its undo.
	Record catalog.Digest `json:"record,omitzero"`
	// Undoes is the number of the entry that this one takes back. An undo has one entry for each of its decision's.
	Undoes int64 `json:"undoes,omitzero"`

	// After a rotation: the hash of the entry before, and the number of the oldest entry that is still kept.
	Previous catalog.Digest `json:"previous,omitzero"`
	Oldest   int64          `json:"oldest,omitzero"`

	// Hash covers the previous entry's hash and this line up to here. It must stay the last field.
	Hash catalog.Digest `json:"hash,omitzero"`
}

// Link is the end of a chain of entries. The zero Link is a log that is empty.
type Link struct {
	Seq  int64
	Hash catalog.Digest
}

const (
	hashKey = `,"hash":"`
	// maxField keeps one server from filling the log with a few entries.
	maxField = 4096
	// MaxLogLine is far longer than any entry. A longer line is damage, and is not read into memory.
	MaxLogLine = 256 << 10
)

// Append numbers an entry, times it if it has no time, and appends its line. The link moves on to it.
func (l *Link) Append(lines []byte, entry Entry) ([]byte, error) {
	if entry.Time.IsZero() {
		entry.Time = time.Now()
	}
	freeText := []*string{&entry.Server, &entry.Name, &entry.Viewer, &entry.Caller, &entry.Text, &entry.Reason}
	for _, field := range freeText {
		if len(*field) > maxField {
			*field = (*field)[:maxField] + "…"
		}
		*field = strings.ToValidUTF8(*field, "\uFFFD")
	}
	entry.Version = LogVersion
	entry.Seq = l.Seq + 1
	entry.Time = entry.Time.UTC().Truncate(time.Millisecond)
	entry.Hash = ""
	if entry.Event == EventRotated {
		entry.Previous = l.Hash
	}
	body, err := jsontree.Marshal(&entry)
	if err != nil {
		return lines, err
	}
	body = body[:len(body)-len("}")]
	*l = Link{entry.Seq, l.hashWith(body)}
	lines = append(lines, body...)
	lines = append(lines, hashKey...)
	lines = append(lines, l.Hash...)
	return append(lines, "\"}\n"...), nil
}

func (l *Link) hashWith(body []byte) catalog.Digest {
	return catalog.Sum(append([]byte(l.Hash), body...))
}

// leadsTo reports whether a line is, to the byte, the one that was written after this link.
func (l *Link) leadsTo(line []byte) bool {
	i := bytes.LastIndex(line, []byte(hashKey))
	return i >= 0 && string(line[i+len(hashKey):]) == string(l.hashWith(line[:i]))+"\"}\n"
}

var (
	errNotEntry   = errors.New("it is not a log entry")
	errNewerEntry = errors.New("it was written by a newer mcptack; upgrade mcptack")
)

// ParseEntry reads one line of the log.
func ParseEntry(line []byte) (Entry, error) {
	var entry Entry
	err := jsontree.Unmarshal(line, &entry)
	switch {
	case entry.Version > LogVersion:
		return Entry{}, errNewerEntry
	case err != nil || entry.Version < 1 || entry.Seq < 1 || entry.Hash == "":
		return Entry{}, errNotEntry
	}
	return entry, nil
}
