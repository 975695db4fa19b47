package eval

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// ResultVersion is the version of the JSON form of a Result.
const ResultVersion = 1

// A Result is what one run of a suite found. Every report renders it.
type Result struct {
	Version int    `json:"version"`
	Suite   string `json:"suite"`
	// Compared is whether there was a baseline.
	Compared bool             `json:"compared"`
	Withheld bool             `json:"withheld"`
	Changes  []report.Change  `json:"changes"`
	Checks   []Check          `json:"checks"`
	Notes    []string         `json:"notes"`
	Errors   []report.Problem `json:"errors"`

	notes        []error // Notes, with the server's words kept apart
	failOnChange bool
	secrets      secret.Known
	next         *Baseline // what WriteBaseline would write
}

// Status is how a check stands.
type Status string

// A check that the baseline has is Worse, Better or Unchanged. Any other has Passed or Failed.
const (
	Passed    Status = "passed"
	Failed    Status = "failed"
	Worse     Status = "worse"
	Better    Status = "better"
	Unchanged Status = "unchanged"
	NotRun    Status = "notRun"
)

// A Check is the result of one assertion of one case.
type Check struct {
	Case   string `json:"case"`
	Check  string `json:"check"`
	Status Status `json:"status"`
	Score
	Baseline *Score `json:"baseline,omitzero"`
	// Saw is what the agent did in the first run that failed.
	Saw string `json:"saw,omitempty"`
	// Involves names the changed definitions that bear on the check, as SERVER/NAME.
	Involves []string `json:"involves"`
}

func (c Check) fails() bool { return c.Status == Failed || c.Status == Worse }

// Failed reports whether the suite should go red, its errors aside.
func (r *Result) Failed() bool {
	return slices.ContainsFunc(r.Checks, Check.fails) || r.failOnChange && len(r.material()) > 0
}

// NotStarted is the result of a suite that could not even be read.
func NotStarted(suite string, problems []report.Problem) *Result {
	return &Result{Version: ResultVersion, Suite: suite, Errors: problems}
}

// material returns the changes that are more than another spelling.
func (r *Result) material() []report.Change {
	return slices.DeleteFunc(slices.Clone(r.Changes), func(c report.Change) bool { return !c.Matters() })
}

func (r *Result) note(format string, args ...any) {
	if note := quote.Errorf(format, args...); !slices.Contains(r.Notes, note.Error()) {
		r.Notes = append(r.Notes, note.Error())
		r.notes = append(r.notes, note)
	}
}

// fail records a problem with its cause, which can quote a server, an agent or a model.
func (r *Result) fail(problem report.Problem, cause error) {
	if r.Withheld {
		problem.Message += "; run without --withhold to see why"
	} else {
		whole := report.ProblemOf("", fmt.Errorf("%s: %w", problem.Message, quote.Edit(cause, r.secrets.Mask)))
		problem.Message, problem.Ours = whole.Message, whole.Ours
	}
	r.Errors = append(r.Errors, problem)
}

func (r *Result) compareCatalogs(baseline *Baseline, now catalog.Servers) {
	if baseline == nil {
		return
	}
	all := maps.Clone(now)
	for name := range baseline.catalogs {
		// A server that could not be read has not lost its tools.
		if _, listed := now[name]; !listed && len(r.Errors) == 0 {
			all[name] = catalog.Catalog{}
			for _, kind := range catalog.Kinds {
				all[name].Set(kind, nil)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		var quota report.Quota
		for _, change := range drift.Catalogs(name, baseline.catalogs[name], all[name]) {
			r.Changes = append(r.Changes, quota.NewChange(change))
		}
	}
}

func (r *Result) score(s *Suite, outcomes []outcome, catalogs catalog.Servers, baseline *Baseline) {
	r.next = &Baseline{Version: BaselineVersion, Agent: s.agent.describe(), catalogs: catalogs}
	for i := range s.cases {
		r.scoreCase(&s.cases[i], outcomes[i], baseline.find(s.cases[i].id))
	}
	r.failCases(s, outcomes)
	if baseline == nil {
		return
	}
	if baseline.Agent != r.next.Agent {
		r.note("the baseline was made with another agent: %s", baseline.Agent)
	}
	for _, was := range baseline.Cases {
		is := r.next.find(was.ID)
		if is == nil {
			r.note("%s: the case is no longer in the suite", was.ID)
			continue
		}
		if is.Prompt != was.Prompt {
			r.note("%s: the prompt has changed since the baseline", was.ID)
		}
		for _, k := range was.Checks {
			if is.score(k.Check) == nil {
				r.note("%s: %s is no longer checked", was.ID, k.Check)
			}
		}
	}
}

func (r *Result) scoreCase(c *testCase, o outcome, was *baselineCase) {
	if o.err != nil {
		o.answers = nil
	}
	next := baselineCase{ID: c.id, Prompt: c.prompt}
	for _, a := range o.answers {
		for _, call := range a.calls {
			next.Called = append(next.Called, strings.TrimPrefix(call.server+"/"+call.name, "/"))
		}
		for _, note := range a.notes {
			r.note("%s: %s", c.id, note)
		}
	}
	slices.Sort(next.Called)
	next.Called = slices.Compact(next.Called)
	involves := r.involvedIn(c, &next, was)
	for _, k := range c.checks {
		result := Check{
			Case:     c.id,
			Check:    k.label,
			Score:    Score{Runs: len(o.answers)},
			Baseline: was.score(k.label),
			Involves: involves,
		}
		for _, a := range o.answers {
			if k.passes(a) {
				result.Passed++
			} else if result.Saw == "" {
				result.Saw = excerpt(r.secrets.Mask(k.saw(a)))
			}
		}
		result.Status = judge(result.Score, result.Baseline, c.tolerance)
		r.Checks = append(r.Checks, result)
		next.Checks = append(next.Checks, baselineCheck{k.label, &result.Passed, result.Runs})
	}
	r.next.Cases = append(r.next.Cases, next)
}

// judge compares a score with its baseline, or else with a perfect one.
func judge(now Score, baseline *Score, tolerance float64) Status {
	tolerance += 1e-9 // 4/5 is within 0.2 of 1, whatever floating point says
	switch {
	case now.Runs == 0:
		return NotRun
	case baseline == nil && now.share() < 1-tolerance:
		return Failed
	case baseline == nil:
		return Passed
	case now.share() < baseline.share()-tolerance:
		return Worse
	case now.share() > baseline.share()+tolerance:
		return Better
	}
	return Unchanged
}

// involvedIn names the changed definitions that bear on a case: the tools that
// it checks, those that the agent called then or now, and all instructions.
// A wrong answer often comes from a missing call, so the checks of a case share them.
func (r *Result) involvedIn(c *testCase, now, was *baselineCase) (names []string) {
	for _, change := range r.material() {
		name := change.Server + "/" + change.Name
		used := slices.Contains(now.Called, name) || was != nil && slices.Contains(was.Called, name) ||
			slices.ContainsFunc(c.checks, func(k check) bool { return k.tool.names(change.Server, change.Name) })
		if change.Kind == catalog.Instructions || change.Kind == catalog.Tool && used {
			names = append(names, name)
		}
	}
	return names
}

// failCases reports the cases that could not run, once for each cause.
func (r *Result) failCases(s *Suite, outcomes []outcome) {
	var firsts []int
	ids := map[string][]string{}
	for i, o := range outcomes {
		if o.err == nil {
			continue
		}
		if ids[o.err.Error()] == nil {
			firsts = append(firsts, i)
		}
		ids[o.err.Error()] = append(ids[o.err.Error()], s.cases[i].id)
	}
	for _, i := range firsts {
		cause := outcomes[i].err
		failed := strings.Join(ids[cause.Error()], ", ")
		r.fail(report.Problem{File: s.file, Line: s.cases[i].line, Message: failed + " could not run"}, cause)
	}
}
