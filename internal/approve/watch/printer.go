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

// Printer is the channel of a running watch's own output: a line for each notice.
type Printer struct {
	out              io.Writer
	asJSON, withhold bool
}

// NewPrinter leaves new names out if withhold is set.
func NewPrinter(out io.Writer, asJSON, withhold bool) Printer { return Printer{out, asJSON, withhold} }

// ID implements Channel.
func (Printer) ID() string { return "output" }

// Send implements Channel.
func (p Printer) Send(_ context.Context, notice Notice) error {
	if p.withhold {
		var changes []NoticedChange
		for _, c := range notice.Changes {
			if c.Change == drift.Added && !c.Kind.Single() {
				c.Name = report.WithheldName
			}
			changes = append(changes, c)
		}
		notice = noticeOf(changes)
	}
	if p.asJSON {
		return report.JSONLine(p.out, messageOf(notice))
	}
	last := len(notice.Lines) - 1
	_, err := fmt.Fprintf(p.out, "%s %s. %s\n", time.Now().Format("2006-01-02 15:04"), strings.Join(notice.Lines[:last], "; "), notice.Lines[last])
	return err
}
