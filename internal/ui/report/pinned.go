package report

import (
	"bufio"
	"fmt"
	"io"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/text/tokens"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// Pinned is the result of pin. Its changes are those that stay unapproved.
type Pinned struct {
	*Changes
	Lock     string    `json:"lock"`
	Pinned   []Checked `json:"pinned"` // the servers that were added
	Accepted []Change  `json:"accepted"`
	// Renewed lists the servers whose unchanged launches were pinned again, in today's form.
	Renewed []string `json:"renewed,omitempty"`
	// Extended lists the servers that an earlier mcptack pinned, and whose skills and app pages count from now on.
	Extended []string `json:"extended,omitempty"`
	// NoLongerOff counts the names that were switched on, and that their servers don't list.
	NoLongerOff int `json:"noLongerOff,omitzero"`
	// Frozen lists the releases that were approved, and NotFrozen the servers that were to get one and did not.
	Frozen    []Frozen    `json:"frozen,omitempty"`
	NotFrozen []NotFrozen `json:"notFrozen,omitempty"`
	// Unfrozen lists the servers whose releases were taken away.
	Unfrozen []string `json:"unfrozen,omitempty"`
	// Others says which earlier versions stay approved for other entries, and which no longer are.
	Others []string `json:"otherEntries,omitempty"`
}

// WriteText prints what was approved, and then what was not.
func (r Pinned) WriteText(w io.Writer, style Style) {
	for _, server := range r.Pinned {
		fmt.Fprintf(w, "Pinned %s: %s.\n", style.Bold(escape.Line(server.Server)), server)
	}
	for _, server := range r.Renewed {
		fmt.Fprintf(w, "Brought the pin of %s's launch up to date: an older mcptack recorded less of it.\n",
			style.Bold(escape.Line(server)))
	}
	for _, server := range r.Extended {
		fmt.Fprintf(w, "The skills and app pages of %s are checked from now on.\n", style.Bold(escape.Line(server)))
	}
	if len(r.Accepted) > 0 {
		fmt.Fprintf(w, "Accepted %s.\n", Count(len(r.Accepted), "change"))
	}
	for _, frozen := range r.Frozen {
		fmt.Fprintf(w, "Froze %s at %s.\n", style.Bold(escape.Line(frozen.Server)), escape.Line(frozen.String()))
	}
	for _, server := range r.Unfrozen {
		fmt.Fprintf(w, "Unfroze %s: it runs whatever its entry starts.\n", style.Bold(escape.Line(server)))
	}
	for _, server := range r.NotFrozen {
		server.WriteText(w, style)
	}
	for _, sentence := range r.Others {
		fmt.Fprintln(w, escape.Line(sentence))
	}
	WriteProblems(w, "tolerated", r.Tolerated)
	WriteProblems(w, "skipped", r.Skipped)
	approvedAny := len(r.Others)+len(r.Pinned)+len(r.Accepted)+len(r.Renewed)+r.NoLongerOff > 0 ||
		len(r.Frozen)+len(r.Unfrozen)+len(r.Extended) > 0
	if approvedAny {
		fmt.Fprintf(w, "Saved %s.\n", escape.Line(r.Lock))
	}
	switch {
	case r.Fails(nil):
		if approvedAny {
			fmt.Fprintln(w)
		}
		WriteChanges(w, style, r.Changes.Changes)
		fmt.Fprintln(w, "Left unapproved: "+r.Summary())
	case !approvedAny && len(r.Errors) == 0:
		fmt.Fprintln(w, "Nothing new to pin. "+r.Summary())
	}
}

// WriteCatalog prints all of a server's definitions, for a person who is about to approve them.
func WriteCatalog(w io.Writer, style Style, server string, c catalog.Catalog) {
	size := SizeOf(server, c).String()
	if len(c[catalog.File]) == 0 {
		size += ", " + Count(tokens.Catalog(c), "token")
	}
	out := bufio.NewWriter(w)
	defer out.Flush()
	fmt.Fprintf(out, "%s  (%s)\n", style.Bold(escape.Line(server)), size)
	for _, def := range c.All() {
		added := drift.Change{Kind: def.Kind, Name: def.Name, Type: drift.Added, New: &def}
		writeBlock(out, style, &block{typ: "new", change: &Change{Change: added}})
	}
	fmt.Fprintln(out)
}
