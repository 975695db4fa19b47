package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// FindingsVersion is the version of the findings JSON.
const FindingsVersion = Version

// Finding is a rule's result. Fields that don't apply stay empty, and are left out of JSON.
type Finding struct {
	Rule       string             `json:"rule"`
	Severity   inspect.Severity   `json:"severity"`
	Confidence inspect.Confidence `json:"confidence,omitzero"`
	OWASP      inspect.Risk       `json:"owasp,omitzero"`
	Server     string             `json:"server,omitzero"`
	Kind       catalog.Kind       `json:"kind,omitzero"`
	Name       string             `json:"name,omitzero"`
	File       string             `json:"file,omitzero"`
	Line       int                `json:"line,omitzero"`
	Pointer    string             `json:"pointer,omitzero"` // a JSON Pointer into the definition
	Message    string             `json:"message"`
	Evidence   string             `json:"evidence,omitzero"` // with secrets masked
	Fix        string             `json:"fix,omitzero"`
	// Fingerprint identifies a scan's finding from one run to the next, wherever its line has moved.
	Fingerprint string `json:"fingerprint,omitzero"`
	// FormerEvidence is what an older mcptack quoted, which may hold a password, and FormerFingerprint is what its
	// baselines therefore hold. Both may be "".
	FormerEvidence    string `json:"-"`
	FormerFingerprint string `json:"-"`
	// More counts further findings that this one stands for, and Rest is a digest of them. The message says so too.
	More int    `json:"more,omitzero"`
	Rest string `json:"-"`
	// Mixed is set if those may be of other rules.
	Mixed bool `json:"-"`
	// Unread is set if the finding is that part of a text was not examined.
	Unread bool `json:"-"`
}

// Findings is the JSON of a command that reports findings. Embed it to add fields.
type Findings struct {
	Version  int       `json:"version"`
	Findings []Finding `json:"findings"`
	Errors   []Problem `json:"errors"`
}

// NewFinding starts a finding of a rule, at the rule's severity. The caller adds where it is.
func NewFinding(rule *inspect.Rule, message, evidence string) Finding {
	return Finding{
		Rule: rule.ID, Severity: rule.Severity, Confidence: inspect.Certain, OWASP: rule.OWASP,
		Message: message, Evidence: evidence, Fix: rule.Fix,
	}
}

// FromHit is NewFinding for the result of a text rule.
func FromHit(hit inspect.Hit) Finding {
	f := NewFinding(hit.Rule, hit.Message, hit.Evidence)
	f.Severity = hit.Severity
	f.Confidence = hit.Confidence
	f.Pointer = hit.Pointer
	f.Unread = hit.Unread
	f.standFor(hit.More, hit.Rest)
	return f
}

// OnDefinition turns the hits on one definition into findings.
func OnDefinition(server string, def catalog.Definition, hits []inspect.Hit) []Finding {
	findings := slices.Grow([]Finding(nil), len(hits))
	name := Name(def.Name)
	for _, hit := range hits {
		f := FromHit(hit)
		f.Server, f.Kind, f.Name = server, def.Kind, name
		if def.Kind == catalog.File {
			f.Line = hit.Line
		}
		findings = append(findings, f)
	}
	return findings
}

// Name shortens a definition's name where it is only referred to, which can be many times over. It is not escaped.
func Name(name string) string {
	const longest = 1000
	return escape.Cut(name, longest)
}

// SortFindings puts the worst first, and otherwise orders by place.
func SortFindings(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(
			cmp.Compare(b.Severity, a.Severity),
			cmp.Compare(a.File, b.File),
			cmp.Compare(a.Line, b.Line),
			cmp.Compare(a.Server, b.Server),
			cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.Rule, b.Rule),
			cmp.Compare(a.Pointer, b.Pointer),
		)
	})
}

// Worst returns the highest severity, or 0 if there is no finding.
func Worst(findings []Finding) inspect.Severity {
	var worst inspect.Severity
	for _, f := range findings {
		worst = max(worst, f.Severity)
	}
	return worst
}

// Subject names the server and definition, as "server/name". It is not escaped.
func (f Finding) Subject() string {
	if f.Server != "" && f.Name != "" {
		return f.Server + "/" + f.Name
	}
	return f.Server + f.Name
}

// Position is "file:line", as far as they are known. It is not escaped.
func (f Finding) Position() string {
	if f.File != "" && f.Line > 0 {
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	}
	return f.File
}

// Headline is the message after its subject. It is not escaped.
func (f Finding) Headline() string {
	if subject := f.Subject(); subject != "" {
		return subject + ": " + f.Message
	}
	return f.Message
}

// Severity writes a severity's name in its colour.
func (s Style) Severity(severity inspect.Severity) string {
	switch {
	case severity >= inspect.High:
		return s.Bold(s.Red(severity.String()))
	case severity == inspect.Medium:
		return s.Yellow(severity.String())
	}
	return severity.String()
}

// WriteFindings prints findings as a compiler would, each followed by a blank line. A rule's fix is given once.
func WriteFindings(w io.Writer, style Style, findings []Finding) {
	advised := map[string]bool{}
	for _, f := range findings {
		if position := f.Position(); position != "" {
			fmt.Fprintf(w, "%s: ", style.Bold(escape.Line(position)))
		}
		fmt.Fprintf(w, "%s: %s %s\n", style.Severity(f.Severity), escape.Line(f.Headline()), style.Dim("["+f.Rule+"]"))
		if f.Pointer != "" {
			fmt.Fprintf(w, "  at %s\n", escape.Line(f.Pointer))
		}
		for line := range strings.Lines(f.Evidence) {
			fmt.Fprintf(w, "  %s %s\n", style.Dim("|"), escape.Line(strings.TrimSuffix(line, "\n")))
		}
		if f.Fix != "" && !advised[f.Fix] {
			advised[f.Fix] = true
			fmt.Fprintf(w, "  %s %s\n", style.Green("fix:"), escape.Line(f.Fix))
		}
		fmt.Fprintln(w)
	}
}

// WriteFindingNotes prints findings briefly, under the change that they are about.
func WriteFindingNotes(w io.Writer, style Style, indent string, findings []Finding) {
	for _, f := range findings {
		rule := style.Dim("[" + f.Rule + "]")
		if f.Kind == catalog.File && f.Line > 0 {
			rule += " on line " + Number(f.Line)
		}
		fmt.Fprintf(w, "%sfinding, %s: %s %s\n", indent, style.Severity(f.Severity), escape.Line(f.Message), rule)
		fmt.Fprintf(w, "%s  %s %s\n", indent, style.Dim("|"), escape.Line(f.Evidence))
	}
}

// Tally counts findings by severity: "3 findings (1 high, 2 low)" or "No findings".
func Tally(findings []Finding) string {
	if len(findings) == 0 {
		return "No findings"
	}
	var parts []string
	for _, count := range countBySeverity(findings) {
		if count.N > 0 {
			parts = append(parts, Number(count.N)+" "+count.Severity.String())
		}
	}
	return Count(len(findings), "finding") + " (" + strings.Join(parts, ", ") + ")"
}

type severityCount struct {
	Severity inspect.Severity
	N        int
}

// countBySeverity returns a count for every severity, the worst first.
func countBySeverity(findings []Finding) []severityCount {
	found := map[inspect.Severity]int{}
	for _, f := range findings {
		found[f.Severity]++
	}
	var counts []severityCount
	for severity := inspect.Critical; severity >= inspect.Info; severity-- {
		counts = append(counts, severityCount{severity, found[severity]})
	}
	return counts
}
