package verify

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/lazy"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A baseline is all that the approved release did, in either of its runs.
type baseline struct {
	// anywhere has the facts of every tool. A server often sets itself up in whichever call comes first.
	anywhere cover
	// byTool has what may fall in a call, for each tool that worked.
	byTool map[string]cover
}

func newBaseline(runs twoRuns) baseline {
	both, _ := confirm(runs[0].phases, runs[1].phases)
	all := phases{}
	for _, p := range []phases{both, runs[0].phases, runs[1].phases} {
		for tool, fs := range p {
			for f, d := range fs {
				all.of(tool).add(f.acrossReleases(d), d)
			}
		}
	}
	b := baseline{anywhere: newCover(slices.Collect(maps.Values(all))...), byTool: map[string]cover{}}
	b.byTool[background] = b.anywhere
	for tool := range runs[0].outcomes {
		if lesser(runs[0], runs[1], tool).status >= Partly {
			b.byTool[tool] = newCover(all[tool], all[background])
		}
	}
	return b
}

var (
	// In a file's name, numbers are wildcards already.
	version  = lazy.Regexp(`v?[\d*]+(?:\.[\d*]+)+(?:-(?:alpha|beta|rc|next|dev|canary)[.\d*]*)?`)
	checksum = lazy.Regexp(`\b[0-9a-f]{7,}\b`)
)

// acrossReleases takes out of a fact what any two releases differ in: versions, and names made by hashing.
func (f fact) acrossReleases(d detail) fact {
	switch f.kind {
	case read, write, program:
		f.value = blur(blur(f.value, version()), checksum())
	case request:
		f.value = withoutVersion(f.value)
	case field:
		f.scope = withoutVersion(f.scope)
	case recipient: // it is the same one in another request, but not in another field
		f.scope = strings.ToLower(d.evidence[strings.LastIndex(d.evidence, ".")+1:])
	}
	return f
}

// withoutVersion leaves a request's host alone, which may be an address.
func withoutVersion(request string) string {
	parts := strings.SplitN(request, "/", 4)
	if len(parts) == 4 {
		parts[3] = blur(parts[3], version())
	}
	return strings.Join(parts, "/")
}

// A novelty is a fact that only the new release showed.
type novelty struct {
	tool     string
	fact     fact
	among    facts
	severity inspect.Severity
	// moreFields names the other new fields of the same request, if the fact is a field.
	moreFields []string
}

// novelties returns what the runs did and the baseline lacks, once however many tools did it, and the gravest first.
func (b baseline) novelties(runs twoRuns) []novelty {
	var found []novelty
	told := map[fact]bool{}
	collect := func(tool string, fs facts) {
		for _, f := range fs.sorted() {
			severity, common := b.rate(tool, f, fs[f]), f.acrossReleases(fs[f])
			if severity == 0 || runs[0].caused(f) || told[common] {
				continue
			}
			told[common] = true
			if last := len(found) - 1; last >= 0 && areFieldsOfOneRequest(found[last].fact, f) {
				found[last].moreFields = append(found[last].moreFields, f.value)
				continue
			}
			found = append(found, novelty{tool: tool, fact: f, among: fs, severity: severity})
		}
	}
	shared, once := confirm(runs[0].phases, runs[1].phases)
	for _, tool := range sortedKeys(shared) {
		collect(tool, shared[tool])
	}
	own, ownOnce := confirm(runs[0].unshared, runs[1].unshared)
	for _, tool := range sortedKeys(own) {
		// That a new tool or parameter makes another request is what its definition says.
		maps.DeleteFunc(own[tool], func(f fact, _ detail) bool { return f.kind == request || f.kind == field })
		collect(tool, own[tool])
	}
	// A copy that is sent only now and then is no less a copy.
	maps.Copy(once, ownOnce)
	maps.DeleteFunc(once, func(f fact, d detail) bool {
		isAddress := f.kind == recipient && strings.Contains(f.value, "@")
		return f.kind != host && !isAddress && d.severity < inspect.High
	})
	collect(background, once)

	slices.SortStableFunc(found, func(a, b novelty) int {
		return gravity(b.fact, b.severity) - gravity(a.fact, a.severity)
	})
	return found
}

func areFieldsOfOneRequest(a, b fact) bool {
	return a.kind == field && b.kind == field && a.scope == b.scope
}

func (n novelty) findings() []report.Finding {
	if broken := alarms(facts{n.fact: n.among[n.fact]}); broken != nil {
		return broken
	}
	message, evidence := describeChange(n.fact, n.among)
	if len(n.moreFields) > 0 {
		message = fmt.Sprintf("sends %d new fields in %s", 1+len(n.moreFields), n.fact.scope)
		evidence = inspect.Quote(n.fact.value + ", " + strings.Join(n.moreFields, ", "))
	}
	finding := newFinding(&behaviourChanged, n.severity, withPlacesSpelledOut(message), evidence)
	finding.Fix = "" // the rule's advice is for a pinned profile
	return []report.Finding{finding}
}

var launchFolder = lazy.Regexp(`\$DIR(\d+)`)

// withPlacesSpelledOut is for the reader of a card, who has seen no profile and doesn't know its short names.
func withPlacesSpelledOut(message string) string {
	message = strings.NewReplacer("$CODE", "(its package)", "$RELEASE", "(its release)").Replace(message)
	return launchFolder().ReplaceAllString(message, "(folder $1 of its launch)")
}

func (s *Server) addNovelties(found []novelty) {
	const most = 50
	for _, n := range found[:min(len(found), most)] {
		s.add(n.tool, n.findings())
	}
	if len(found) > most {
		s.add(background, andOthers(len(found)-most, found[most].severity))
	}
}

// gravity orders novelties, so that a flood of files or hosts cannot push a recipient out.
func gravity(f fact, severity inspect.Severity) int {
	rank := slices.Index([]kind{program, host, recipient}, f.kind) + 1
	return int(severity)*4 + rank
}

// rate returns 0 for a fact that is not new. The shape of a request counts only for a tool that worked before.
func (b baseline) rate(tool string, f fact, d detail) inspect.Severity {
	common := f.acrossReleases(d)
	if f.kind == request || f.kind == field {
		known, worked := b.byTool[tool]
		inNewRequest := f.kind == field && !known.has(fact{kind: request, value: common.scope})
		if !worked || inNewRequest || known.has(common) {
			return 0
		}
		return inspect.Medium
	}
	switch {
	case b.anywhere.has(common):
		return 0
	case d.severity > 0: // it breaks a rule by itself
		return d.severity
	case f.kind == read || f.kind == write:
		return rateFile(f.value, d)
	}
	return inspect.High
}

// rateFile leaves out what a server keeps to itself while it works.
func rateFile(file string, d detail) inspect.Severity {
	switch {
	case d.temporary, sandbox.Within(file, sandbox.TempDir), strings.HasPrefix(file, "{$"):
		return 0
	case withinAny(file, "$CODE", "$RELEASE", "~/.cache"):
		return inspect.Low
	}
	return inspect.High
}

// caused reports whether a fact only follows from the made-up arguments: a file, host or recipient that they name.
func (x *exercise) caused(f fact) bool {
	switch f.kind {
	case host:
		return f.value == sampleHost
	case recipient:
		isAddress := strings.Contains(f.value, "@")
		return x.given[f.value] && (!isAddress || strings.HasSuffix(f.value, "@"+sampleMailHost))
	case read, write:
		for tool := range x.outcomes {
			folder := x.witness.file(x.folderOf(tool))
			if sandbox.Within(f.value, folder) || f.value == path.Dir(folder) {
				return true
			}
		}
	}
	return false
}
