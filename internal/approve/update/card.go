package update

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A Card is an update put into words, which the terminal, Markdown and the page only lay out. Nothing in it is escaped.
type Card struct {
	// Server names all that take the step.
	Server string
	// Step is such as "notes-mcp 1.0.0 → 1.1.0".
	Step string
	// Sections are short, whatever the release holds. Those with most to look at come first.
	Sections []Section
	// Changes are those to show in full.
	Changes []report.Change
}

// A Section is what one source tells of a release. Heuristics have a section of their own.
type Section struct {
	Title string `json:"title"`
	Lines []Line `json:"lines"`
}

// A Line is a sentence or two.
type Line struct {
	Weight Weight `json:"weight"`
	Text   string `json:"text"`
	// Quote is a package's or a registry's own words, which are set apart from ours. It may be "".
	Quote string `json:"quote,omitzero"`
}

// A Weight says how much a line stands out.
type Weight string

// The weights.
const (
	Alarm     Weight = "alarm" // a high or critical finding
	Attention Weight = "attention"
	Gap       Weight = "gap" // something that could not be found out
	Ordinary  Weight = "ordinary"
)

func heavierFirst(a, b Line) int {
	order := []Weight{Alarm, Attention, Gap, Ordinary}
	return slices.Index(order, a.Weight) - slices.Index(order, b.Weight)
}

func (w Weight) line(format string, args ...any) Line {
	return Line{Weight: w, Text: fmt.Sprintf(format, args...)}
}

func (l Line) quoting(words string) Line {
	l.Quote = escape.Cut(words, longestQuote)
	return l
}

// These keep one fact from pushing the others out of sight. The JSON has everything.
const (
	longestName  = 120
	longestQuote = 300
	mostNames    = 10
	mostFindings = 20
)

// Card words the update, for a reader at that moment.
func (u *Update) Card(now time.Time) *Card {
	card := &Card{Server: shortName(u.Server), Step: u.step()}
	if len(u.Servers) > 1 {
		card.Server = listSome(u.Servers)
	}
	if !u.ApprovedBefore {
		card.Changes = u.Changes
	}
	card.add("Definitions", u.definitionLines())
	card.add("Findings (heuristics)", u.findingLines())
	card.add("Package", u.packageLines(now))
	card.add("In the sandbox", u.behaviourLines())
	card.add("Advisories", u.advisoryLines())
	slices.SortStableFunc(card.Sections, func(a, b Section) int {
		if !a.Lines[0].isPoint() && !b.Lines[0].isPoint() {
			return 0
		}
		return heavierFirst(a.Lines[0], b.Lines[0])
	})
	return card
}

func (c *Card) add(title string, lines []Line) {
	if len(lines) > 0 {
		slices.SortStableFunc(lines, heavierFirst)
		c.Sections = append(c.Sections, Section{title, lines})
	}
}

// Points returns the lines that a person should look at before they accept.
func (c *Card) Points() (points []Line) {
	for _, section := range c.Sections {
		for _, line := range section.Lines {
			if line.isPoint() {
				points = append(points, line)
			}
		}
	}
	return points
}

func (l Line) isPoint() bool { return l.Weight == Alarm || l.Weight == Attention }

func (u *Update) step() string {
	name := shortName(u.Package)
	from, to := u.shortVersions()
	switch u.From {
	case "":
		return name + ", not frozen → " + to
	case u.To:
		return name + " " + to + ", resolved afresh"
	}
	return name + " " + from + " → " + to
}

func (u *Update) shortVersions() (from, to string) {
	return shortName(release.ShortVersion(u.From)), shortName(release.ShortVersion(u.To))
}

// PlainVersion is release.ShortVersion for where a model may read it, or markup is rendered. A publisher chooses a
// version, so an unusual one is not quoted.
func PlainVersion(version string) string {
	if !ordinaryVersion().MatchString(version) {
		return "another version"
	}
	return release.ShortVersion(version)
}

// NeedsStart reports whether the release must be started outside the sandbox before it can be accepted.
func (u *Update) NeedsStart() bool { return !u.Listed && !u.needsScripts }

func shortName(name string) string { return escape.Cut(name, longestName) }

// listSome lists the first few names, and counts the rest.
func listSome(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), mostNames)] {
		shown = append(shown, shortName(name))
	}
	if rest := len(names) - len(shown); rest > 0 {
		return strings.Join(shown, ", ") + " and " + report.Number(rest) + " more"
	}
	return strings.Join(shown, ", ")
}

func (u *Update) definitionLines() []Line {
	matters := func(c report.Change) bool { return c.Matters() }
	switch {
	case u.ApprovedBefore:
		return []Line{Ordinary.line("This very release was approved before, so its text is not shown again.")}
	case u.needsScripts:
		return []Line{Gap.line("It does not start without its install scripts, so its definitions are not known. " +
			"Accepting lets npm run them, and any definition that changed is then shown first.")}
	case !u.Listed:
		return []Line{Gap.line("It has not been listed, so its definitions are not known.")}
	case !slices.ContainsFunc(u.Changes, matters) && u.From == "":
		return []Line{Ordinary.line("Its definitions are the pinned ones.")}
	case !slices.ContainsFunc(u.Changes, matters):
		return []Line{Ordinary.line("No definition changed; the code did.")}
	}
	var lines []Line
	cohorts := cohortsOf(u.Changes)
	for _, cohort := range cohorts {
		var once report.Changes
		for _, same := range cohort.Changes {
			once.Changes = append(once.Changes, *same[0])
		}
		line := Ordinary.line("%s", once.Summary())
		if len(cohorts) > 1 {
			line = Ordinary.line("In %s: %s", listSome(cohort.Servers), once.Summary())
		}
		lines = append(lines, line)
	}
	return lines
}

// cohortsOf puts together the changes that the same servers have. Servers that take one step mostly have the same.
func cohortsOf(changes []report.Change) []drift.Cohort[*report.Change] {
	var material []*report.Change
	for i := range changes {
		if changes[i].Matters() {
			material = append(material, &changes[i])
		}
	}
	return drift.Cohorts(material, (*report.Change).Compared)
}

// findingLines tells of the findings on the new text. The mild ones that stand beside a change are only counted.
func (u *Update) findingLines() []Line {
	if u.ApprovedBefore {
		return nil
	}
	type identity struct{ rule, name, pointer, evidence string }
	identify := func(f report.Finding) identity { return identity{f.Rule, f.Name, f.Pointer, f.Evidence} }
	var beside []report.Finding
	for _, change := range u.Changes {
		beside = append(beside, change.Findings...)
	}
	var listed, counted []report.Finding
	isTold := map[identity]bool{}
	for i, f := range slices.Concat(beside, u.Findings) {
		switch {
		case isTold[identify(f)] || isAdvisory(f):
		case f.Severity < inspect.Medium && i < len(beside):
			counted = append(counted, f)
		default:
			listed = append(listed, f)
		}
		isTold[identify(f)] = true
	}
	lines := linesOf(listed, func(f report.Finding) string {
		return fmt.Sprintf("%s: %s [%s]", f.Severity, withName(f), f.Rule)
	})
	if len(counted) > 0 {
		lines = append(lines, Ordinary.line("%s beside the changes.", report.Tally(counted)))
	}
	return lines
}

func (u *Update) advisoryLines() []Line {
	isOnText := func(f report.Finding) bool { return !isAdvisory(f) }
	brought := slices.DeleteFunc(slices.Clone(u.Findings), isOnText)
	return append(against("the new release", brought), against("the approved release", u.Advisories)...)
}

// isAdvisory tells those among an update's findings, since all others are on a definition.
func isAdvisory(f report.Finding) bool { return f.Kind == "" }

func against(release string, advisories []report.Finding) []Line {
	return linesOf(advisories, func(f report.Finding) string {
		return fmt.Sprintf("Against %s, %s: %s", release, f.Severity, escape.Cut(f.Message, longestQuote))
	})
}

// linesOf gives a line to each of the worst findings, and counts the rest.
func linesOf(findings []report.Finding, word func(report.Finding) string) []Line {
	findings = slices.Clone(findings)
	report.SortFindings(findings)
	shown := min(len(findings), mostFindings)
	var lines []Line
	for _, f := range findings[:shown] {
		lines = append(lines, weightOf(f.Severity).line("%s", word(f)).quoting(f.Evidence))
	}
	if rest := findings[shown:]; len(rest) > 0 {
		const more = "Not listed here: %s. mcptack update --dry-run --json has them all."
		lines = append(lines, weightOf(report.Worst(rest)).line(more, report.Tally(rest)))
	}
	return lines
}

func weightOf(severity inspect.Severity) Weight {
	switch {
	case severity >= inspect.High:
		return Alarm
	case severity >= inspect.Medium:
		return Attention
	}
	return Ordinary
}

// withName is a finding's message, after the definition that it is about.
func withName(f report.Finding) string {
	message := escape.Cut(f.Message, longestQuote)
	if f.Name == "" {
		return message
	}
	return shortName(f.Name) + ": " + message
}
