package review

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// ReportedEntry is an entry as log --json prints it.
type ReportedEntry struct {
	store.Entry
	// ID is the Seq of an entry of the sort that undo takes.
	ID       int64 `json:"id,omitzero"`
	UndoneBy int64 `json:"undoneBy,omitzero"`
}

// Reported adds to one of the log's entries what its line doesn't hold.
func (l *Log) Reported(entry store.Entry) *ReportedEntry {
	reported := &ReportedEntry{Entry: entry}
	if IsUndoable(entry) {
		reported.ID, reported.UndoneBy = entry.Seq, l.UndoneBy(entry.Seq)
	}
	return reported
}

// WriteJSON prints {"version": 1, "entries": [...], "errors": [...]} as report.JSON would, an entry at a time.
func (l *Log) WriteJSON(w io.Writer) error {
	if _, err := fmt.Fprintf(w, "{\n  \"version\": %d,\n  \"entries\": [", store.LogVersion); err != nil {
		return err
	}
	const indent = "\n    "
	var text bytes.Buffer
	separator, closing := "", "],"
	for entry := range l.Entries() {
		text.Reset()
		if err := report.JSON(&text, l.Reported(entry)); err != nil {
			return err
		}
		nested := bytes.ReplaceAll(bytes.TrimSpace(text.Bytes()), []byte("\n"), []byte(indent))
		if _, err := fmt.Fprintf(w, "%s%s%s", separator, indent, nested); err != nil {
			return err
		}
		separator, closing = ",", "\n  ],"
	}
	rest := struct {
		Errors              []report.Problem `json:"errors"`
		OnlyDecisionsBefore time.Time        `json:"onlyDecisionsBefore,omitzero"`
	}{l.Errors, l.OnlyDecisionsBefore}
	text.Reset()
	if err := report.JSON(&text, rest); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "%s%s", closing, bytes.TrimPrefix(text.Bytes(), []byte("{")))
	return err
}
