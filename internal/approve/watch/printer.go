package watch

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Printer is the channel of a running watch's own output. The function prints one notice.
type Printer func(*Notice) error

// ID implements Channel.
func (Printer) ID() string { return "output" }

// Send implements Channel.
func (p Printer) Send(_ context.Context, notice Notice) error { return p(&notice) }

// Withhold leaves out the names of new definitions, which a server chose and nobody approved.
func (n *Notice) Withhold() {
	if len(n.Changes) == 0 {
		return
	}
	var changes []NoticedChange // a copy, since other channels get the same notice
	for _, c := range n.Changes {
		if c.Change == drift.Added && !c.Kind.Single() {
			c.Name = report.WithheldName
		}
		changes = append(changes, c)
	}
	*n = noticeOf(changes)
}

// WriteJSON prints the notice on one line, as a webhook gets it.
func (n *Notice) WriteJSON(w io.Writer) error { return report.JSONLine(w, messageOf(*n)) }

// WriteText prints the notice on one line, after the time.
func (n *Notice) WriteText(w io.Writer) error {
	last := len(n.Lines) - 1
	servers, advice := strings.Join(n.Lines[:last], "; "), n.Lines[last]
	_, err := fmt.Fprintf(w, "%s %s. %s\n", time.Now().Format("2006-01-02 15:04"), servers, advice)
	return err
}
