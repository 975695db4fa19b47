package update

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

func (u *Update) packageLines(now time.Time) []Line {
	f := u.Facts
	if u.ApprovedBefore { // no registry was asked
		return append(f.scriptLines(), f.dependencyLines()...)
	}
	return slices.Concat(f.scriptLines(), f.originLines(now), f.dependencyLines(), f.sizeLines())
}

func (f Facts) scriptLines() []Line {
	var gained, kept []string
	for _, name := range f.To.Scripts {
		if slices.Contains(f.From.Scripts, name) {
			kept = append(kept, name)
		} else {
			gained = append(gained, name)
		}
	}
	var lines []Line
	switch {
	case len(gained) == 1:
		const one = "A new install script, in %s. Accepting lets npm run it, outside the sandbox."
		lines = append(lines, Attention.line(one, listSome(gained)))
	case len(gained) > 1:
		const several = "New install scripts, in %s. Accepting lets npm run them, outside the sandbox."
		lines = append(lines, Attention.line(several, listSome(gained)))
	}
	if len(kept) > 0 {
		const again = "Accepting lets npm run the install script of %s. The approved release has one there too."
		lines = append(lines, Ordinary.line(again, listSome(kept)))
	}
	return lines
}

// originLines tells when the release was published, by whom, and what the registry says of it.
func (f Facts) originLines(now time.Time) []Line {
	from, to := f.From, f.To
	lines := []Line{f.ageLine(now)}
	switch {
	case to.Publisher == from.Publisher && to.Publisher != "":
		lines = append(lines, Ordinary.line("The publisher is still %s.", shortName(to.Publisher)))
	case to.Publisher != from.Publisher && to.Publisher != "" && from.Publisher != "":
		const changed = "The publisher changed from %s to %s."
		lines = append(lines, Attention.line(changed, shortName(from.Publisher), shortName(to.Publisher)))
	case from.Publisher != "":
		const unnamed = "The registry names no publisher. The approved release came from %s."
		lines = append(lines, Gap.line(unnamed, shortName(from.Publisher)))
	case to.Publisher != "":
		const first = "The publisher is %s. That of the approved release is not known."
		lines = append(lines, Ordinary.line(first, shortName(to.Publisher)))
	default:
		lines = append(lines, Ordinary.line("The registry names no publisher of either release."))
	}
	if from.HasProvenance && !to.HasProvenance {
		lines = append(lines, Attention.line("It has no provenance, unlike the approved release."))
	}
	if to.Deprecated != "" {
		lines = append(lines, Attention.line("It is deprecated.").quoting(to.Deprecated))
	}
	if from.Deprecated != "" && from.Deprecated != to.Deprecated {
		lines = append(lines, Ordinary.line("The approved release is deprecated.").quoting(from.Deprecated))
	}
	return lines
}

func (f Facts) ageLine(now time.Time) Line {
	published := f.To.Published
	if published.IsZero() {
		return Gap.line("Its age is not known: the registry does not say when it was published.")
	}
	when := "Published " + review.Ago(published, now) + ", on " + published.UTC().Format(time.DateOnly)
	switch {
	case now.Sub(published) < DefaultMinAge:
		return Attention.line("%s. Few others have tried it yet.", when)
	case published.Before(f.From.Published):
		return Ordinary.line("%s, before the approved release.", when)
	}
	return Ordinary.line("%s.", when)
}

func (f Facts) dependencyLines() []Line {
	var lines []Line
	if len(f.Gained) > 0 {
		lines = append(lines, Attention.line("It gains %s: %s.", dependencies(len(f.Gained)), listSome(f.Gained)))
	}
	if len(f.Changed) > 0 {
		lines = append(lines, Ordinary.line("It changes %s: %s.", dependencies(len(f.Changed)), listSome(f.Changed)))
	}
	if len(f.Lost) > 0 {
		lines = append(lines, Ordinary.line("It drops %s: %s.", dependencies(len(f.Lost)), listSome(f.Lost)))
	}
	return lines
}

func dependencies(n int) string {
	if n == 1 {
		return "1 dependency"
	}
	return report.Number(n) + " dependencies"
}

func (f Facts) sizeLines() []Line {
	const noticeable = 1_000_000 // a small package doubles for no reason
	from, to := f.From.Bytes, f.To.Bytes
	switch {
	case to <= 0:
		return nil
	case from <= 0:
		return []Line{Ordinary.line("It takes %s.", sizeText(to))}
	case sizeText(from) == sizeText(to):
		return []Line{Ordinary.line("It takes %s, as before.", sizeText(to))}
	case to/2 >= from && to-from >= noticeable:
		return []Line{Attention.line("It grows from %s to %s.", sizeText(from), sizeText(to))}
	}
	return []Line{Ordinary.line("It takes %s, and the approved release %s.", sizeText(to), sizeText(from))}
}

func sizeText(bytes int64) string {
	if bytes < 1_000_000 {
		return fmt.Sprintf("%d kB", (bytes+999)/1000)
	}
	return fmt.Sprintf("%.1f MB", float64(bytes)/1e6)
}

// behaviourLines never says that nothing is new without saying how much was tried.
func (u *Update) behaviourLines() []Line {
	b := u.Behaviour
	if b == nil && u.ApprovedBefore {
		return nil
	}
	if b == nil {
		why := cmp.Or(strings.TrimSuffix(u.NoBehaviour, "."), "it was not run")
		return []Line{Gap.line("Nothing is known of what it does: %s.", escape.Cut(why, 2*longestQuote))}
	}
	lines := linesOf(b.New, func(f report.Finding) string {
		if f.Name == "" {
			return "It " + withName(f)
		}
		return withName(f)
	})
	lines = append(lines, b.coverageLine())
	if len(u.Facts.To.Scripts) > 0 {
		lines = append(lines, Gap.line("Its install scripts ran there too, but could download nothing."))
	}
	if len(b.Hosts) > 0 {
		hosts := report.Count(len(b.Hosts), "host")
		lines = append(lines, Ordinary.line("It contacted %s: %s.", hosts, listSome(b.Hosts)))
	}
	return lines
}

func (b *Behaviour) coverageLine() Line {
	exercised := max(b.Tools-len(b.NotExercised)-b.Partly, 0)
	share := report.Number(exercised) + " of " + report.Count(b.Tools, "tool")
	var result string
	if len(b.New) == 0 {
		result = ", and nothing new was seen"
	}
	var rest string
	if b.Partly > 0 {
		rest = " " + report.Number(b.Partly) + " more ran in part, and then failed on a made-up answer."
	}
	if len(b.NotExercised) > 0 {
		rest += " Not exercised: " + listSome(b.NotExercised) + "."
	}
	switch {
	case b.Tools == 0:
		return Gap.line("It listed no tools, so only its start was watched%s.", result)
	case exercised == b.Tools:
		return Ordinary.line("%s exercised%s.", share, result)
	case exercised+b.Partly == 0:
		return Gap.line("%s could be exercised, so only its start was watched.", share)
	case 2*exercised <= b.Tools:
		return Gap.line("Only %s could be exercised, so little is known of what it does.%s", share, rest)
	}
	return Gap.line("%s exercised%s.%s", share, result, rest)
}
