package review

import (
	"cmp"
	"slices"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/store"
)

// Moment is a line of a definition's history, with the text that it tells of.
type Moment struct {
	LogLine
	// Change is nil if the line tells of no text, or of the change that was shown last.
	Change *drift.Change
	// Before and After are the headings of the change's two sides.
	Before, After string
}

// A passage is the way from one text of a definition to another. A side with no text is "".
type passage struct{ from, to catalog.Digest }

// moments follows a definition's text through the lines about it.
func (s *Snapshot) moments(about subject, lines []LogLine) []Moment {
	texts := newPastTexts(s.state)
	pin := s.pins(about.lock, about.server).Pin(about.kind, about.name)
	var approvedNow catalog.Digest
	for _, variant := range pin.Forms() {
		texts.read[textKey{about.kind, variant.Digest}] = &variant
		approvedNow = cmp.Or(approvedNow, variant.Digest)
	}
	pinnedWithServer := textsPinnedWithServer(lines, approvedNow)

	moments := make([]Moment, len(lines))
	var shown passage
	for i, line := range lines {
		moment := &moments[i]
		moment.LogLine = line
		next := moment.passage()
		if decidesWholeServer(line.Entry) {
			next, moment.After = passage{to: pinnedWithServer[line.Seq]}, "The first approved text on record"
		}
		// No review came before pin, so it is never taken to repeat what was shown.
		if next != (passage{}) && (next != shown || line.Event == store.EventPinned) {
			moment.show(texts, about, next)
		}
		if !line.Event.IsCall() && line.Event != store.EventNote {
			shown = next
		}
	}
	return moments
}

// passage returns the texts that the moment is about, and sets their headings.
func (m *Moment) passage() passage {
	forwards, backwards := passage{m.Pin, m.Digest}, passage{m.Digest, m.Pin}
	headed := func(s passage, before, after string) passage {
		m.Before, m.After = before, after
		return s
	}
	undid := func(event store.Event) bool { return m.Event == store.EventUndone && m.Status == string(event) }
	switch {
	case m.Event == store.EventAdded, m.Event == store.EventChanged:
		return headed(forwards, "Approved then", "Listed")
	case m.Event == store.EventReverted && m.Pin != "":
		return headed(backwards, "Listed before", "Listed again")
	case m.Event == store.EventHeld, m.Event == store.EventBlocked:
		return headed(forwards, "Approved then", "Not approved")
	case m.Event == store.EventTrusted, m.Event == store.EventPinned:
		return headed(forwards, "Approved until then", "Approved")
	case m.Event == store.EventTrustedBoth:
		return headed(forwards, "Approved", "Also approved")
	case m.Event == store.EventRevoked:
		return headed(passage{from: cmp.Or(m.Pin, m.Digest)}, "Switched off", "")
	case undid(store.EventTrusted), undid(store.EventPinned):
		return headed(backwards, "No longer approved", "Approved again")
	case undid(store.EventTrustedBoth):
		return headed(backwards, "No longer approved", "Still approved")
	case undid(store.EventRevoked):
		return headed(passage{to: m.Pin}, "", "Approved again")
	}
	return passage{}
}

// show gives the moment its change, or as much of that as is still kept.
func (m *Moment) show(texts pastTexts, about subject, s passage) {
	entry := m.Entry
	entry.Kind, entry.Name = about.kind, about.name
	entry.Pin, entry.Digest = s.from, s.to
	m.Change = new(texts.changeAt(entry))
	if !textIsGone(*m.Change) {
		return
	}
	after := texts.text(about.kind, s.to)
	if after == nil {
		m.Sentence += " The text is no longer kept."
		return
	}
	m.Change = new(drift.Between(about.server, nil, after))
	m.Sentence += " The text before it is not on record."
}

// textsPinnedWithServer returns, by the number of each line that pins the whole server, the text that it approved.
// Such a line names no text. But each later line names the pin that it found, so the text is found by going backwards.
func textsPinnedWithServer(lines []LogLine, approvedNow catalog.Digest) map[int64]catalog.Digest {
	pinned := map[int64]catalog.Digest{}
	restored := map[int64]catalog.Digest{} // by the number of the entry that was undone
	approved := approvedNow
	for _, line := range slices.Backward(lines) {
		isWhole := decidesWholeServer(line.Entry)
		switch {
		case isWhole && line.Event == store.EventUndone:
			restored[line.Undoes], approved = approved, ""
		case isWhole && line.Event == store.EventPinned && line.Kind == "":
			pinned[line.Seq], approved = approved, ""
		case isWhole:
			approved = restored[line.Seq]
		case line.Kind != "" && !line.Event.IsCall() && line.Event != store.EventNote:
			approved = line.Pin
		}
	}
	return pinned
}
