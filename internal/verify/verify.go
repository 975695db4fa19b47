// Package verify calls a server's tools in the sandbox, and reports what they
// do, what is alarming about that, and what differs from a pinned profile.
//
// Each server runs twice, side by side and with different decoys. A witness
// turns each run's events into facts, and only facts from both runs count.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/code/confined"
	"github.com/mcptack/mcptack/internal/code/release"
	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// Options are the user's settings, for every server.
type Options struct {
	Calls       map[string][]jsontext.Value // arguments by tool, in place of made-up ones
	SkipTools   []string
	CallTimeout time.Duration
	// Wait is how long to keep watching after the last call.
	Wait        time.Duration
	Code        servercode.Options
	Confinement confined.Options
	// Updating means that the outcome will be pinned, so that differences from the old pin are accepted.
	Updating bool

	// budget, if set, is how long a run may go on making calls.
	budget time.Duration
	// repeats is how many more calls are shared out among the tools that worked.
	repeats int
	// earlier is the catalog of another release, whose arguments are used as far as they fit.
	earlier catalog.Catalog
}

// ParseCalls reads the values of --call.
func ParseCalls(flags []string) (map[string][]jsontext.Value, error) {
	calls := map[string][]jsontext.Value{}
	for _, flag := range flags {
		tool, text, _ := strings.Cut(flag, "=")
		if tool == "" || strings.HasPrefix(tool, "{") {
			return nil, errors.New(`--call needs a tool's name first, as in --call 'search={"query": "x"}'`)
		}
		text = cmp.Or(strings.TrimSpace(text), "{}")
		arguments, err := jsontree.Parse([]byte(text))
		if err != nil || arguments.Kind != jsontree.Object {
			return nil, fmt.Errorf("--call %s: the arguments must be one JSON object, "+
				`as in --call '%[1]s={"name": "value"}'`, tool)
		}
		calls[tool] = append(calls[tool], arguments.JSON())
	}
	return calls, nil
}

// A target is a local server to verify.
type target struct {
	name     string
	endpoint transport.Endpoint
	launch   catalog.Digest
	pins     *lock.Server // may be nil
	// frozen is the approved release, which runs in place of the endpoint, or nil.
	frozen *release.Copy
}

func (t target) plan(ctx context.Context, options servercode.Options) (*servercode.Plan, error) {
	if t.frozen != nil {
		return confined.PlanFor(ctx, t.frozen, options)
	}
	return servercode.Prepare(ctx, t.endpoint, options)
}

// Server is what one server did.
type Server struct {
	Name       string         `json:"server"`
	Package    *lock.Package  `json:"package,omitzero"`
	Background lock.Behaviour `json:"background"`
	Tools      []Tool         `json:"tools"`
	// Hosts lists every host that was contacted, in any run.
	Hosts    []string `json:"hosts"`
	Coverage Coverage `json:"coverage"`
	// Compared says whether there was a pinned profile to compare with.
	Compared bool `json:"compared"`
	// SeenOnce lists what only one of the two runs did, and so is neither a finding nor pinned.
	SeenOnce []string `json:"seenOnce,omitempty"`
	Notes    []string `json:"notes,omitempty"`

	notes    []error // Notes, with the server's words kept apart
	findings []report.Finding
	problems []report.Problem
	target   target
	catalog  catalog.Catalog // nil unless both runs went through
}

// Tool is what one tool did.
type Tool struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Reason string `json:"reason,omitzero"`
	lock.Behaviour
}

func run(ctx context.Context, target target, options Options) *Server {
	s := &Server{Name: target.name, target: target}
	plan, err := target.plan(ctx, options.Code)
	if err == nil {
		s.Package, err = plan.Package()
	}
	if err != nil {
		s.fail(quote.Edit(err, target.endpoint.Secrets().Mask))
		return s
	}
	options.SkipTools = slices.Concat(options.SkipTools, switchedOff(target.pins, options))
	options.Confinement.Limits.Time = sandbox.DefaultTime + options.Wait + options.CallTimeout
	if target.pins != nil && target.pins.Behaviour != nil && !options.Updating {
		// With a key that it lacked when it was pinned, the same code would seem to have changed.
		options.Confinement.MaySupply = func(name string) bool {
			return slices.Contains(target.pins.Behaviour.Background.Reads, keyInProfile(name))
		}
	}
	runs := newRuns(plan, &options)
	sideBySide(ctx, (*exercise).run, runs[:]...)
	first, second := runs[0], runs[1]

	if err := runs.err(); err != nil {
		s.fail(explainStart(err, plan))
		s.Hosts = hostsOf(first, second)
	} else {
		s.catalog = first.catalog
		traced := runTraced(ctx, plan, options, first)
		s.addForwarding(traced, slices.Concat(target.endpoint.Args, target.endpoint.Env, options.Confinement.Env))
		s.Hosts = hostsOf(first, second, traced)
		if traced.err != nil {
			s.fail(fmt.Errorf("the run that traces its arguments and results failed: %w", traced.err))
		}
	}
	for _, file := range plan.Withheld {
		s.note(fmt.Errorf("%s was not shown to it (--mount shows a file)", file))
	}
	s.conclude(first, second, options.Updating)
	s.noteSettings(first.server)
	return s
}

// noteSettings says which settings the server asked for, and if it failed, how to pass them.
func (s *Server) noteSettings(server *confined.Server) {
	if len(server.Supplied) > 0 {
		s.note(quote.Errorf("it asked for %s, and got decoys", quote.Words(strings.Join(server.Supplied, ", "))))
	}
	if len(server.Supplied) > 0 && (!s.wentThrough() || s.Coverage.NotExercised > 0) {
		const advice = "if it needs a key of a certain form, make one up and pass it with --env %s=VALUE"
		s.note(quote.Errorf(advice, quote.Words(server.Supplied[0])))
	}
	if len(server.Refused) > 0 {
		const why = "it asked for %s, and got no decoy, since it had none when it was pinned; --update gives it one"
		s.note(quote.Errorf(why, quote.Words(strings.Join(server.Refused, ", "))))
	}
	if s.wentThrough() && s.Coverage.Exercised+s.Coverage.Skipped == s.Coverage.Tools {
		return
	}
	for _, setting := range server.Lacking {
		if strings.HasPrefix(setting, "-") {
			s.note(quote.Errorf("it asked for %s: add that to its launch, and it gets a decoy", quote.Words(setting)))
		} else {
			s.note(quote.Errorf("it asked for a setting: pass it with --env %s=VALUE", quote.Words(setting)))
		}
	}
}

// keyInProfile is how a profile notes, among its reads, that a tool asked for a key and got a decoy.
func keyInProfile(name string) string { return "{$" + name + "}" }

// switchedOff returns the tools that no agent can call, and that the user has given no arguments for.
func switchedOff(pins *lock.Server, options Options) (tools []string) {
	for _, off := range pins.Off() {
		if off.Kind == catalog.Tool && options.Calls[off.Name] == nil {
			tools = append(tools, off.Name)
		}
	}
	return tools
}

func (s *Server) fail(err error) { s.problems = append(s.problems, report.ProblemOf(s.Name, err)) }

func (s *Server) note(note error) {
	s.notes = append(s.notes, note)
	s.Notes = append(s.Notes, note.Error())
}

func explainStart(err error, plan *servercode.Plan) error {
	message := err.Error()
	missesFile := strings.Contains(message, "ENOENT") ||
		strings.Contains(message, "Cannot find") ||
		strings.Contains(message, "No module named") ||
		strings.Contains(strings.ToLower(message), "no such file")
	_, rest, _ := strings.Cut(message, "\n")
	if missesFile || len(plan.Withheld) > 0 && rest != "" {
		return fmt.Errorf("the sandbox shows it only its own code (--mount PATH shows more), and %w", err)
	}
	return err
}

// conclude fills in the report from both runs.
func (s *Server) conclude(first, second *exercise, updating bool) {
	both, once := confirm(first.phases, second.phases)
	var pinned *lock.Profile
	if s.target.pins != nil {
		pinned = s.target.pins.Behaviour
		s.addCodeChange(s.target.pins.Package)
	}
	s.Compared = pinned != nil
	s.Background = behaviourOf(both[background])
	tools := slices.Concat(sortedKeys(first.outcomes), sortedKeys(second.outcomes))
	slices.Sort(tools)
	for _, name := range slices.Compact(tools) {
		worst := lesser(first, second, name)
		s.Tools = append(s.Tools, Tool{name, worst.status, worst.reason, behaviourOf(both[name])})
	}
	s.Coverage = coverageOf(s)
	for _, name := range sortedKeys(both) {
		s.add(name, alarms(both[name]))
		if claimsReadOnly(first.catalog.Find(catalog.Tool, name)) {
			s.add(name, judgeReadOnly(both[name]))
		}
		if pinned != nil {
			s.add(name, accepted(changes(both[name], allowed(pinned, name)), updating))
		}
	}
	s.noteSeenOnce(once, both)
	if !updating {
		s.nameUnexercised(pinned)
	}
}

func claimsReadOnly(tool *catalog.Definition) bool {
	return tool != nil && tool.Tree().Get("annotations").Get("readOnlyHint").IsTrue()
}

// lesser is the worse of a tool's two outcomes.
func lesser(first, second *exercise, tool string) outcome {
	a, inFirst := first.outcomes[tool]
	b, inSecond := second.outcomes[tool]
	if !inFirst || !inSecond {
		return outcome{NotExercised, "only one of the two runs got to it"}
	}
	if b.status < a.status {
		return b
	}
	return a
}

func (s *Server) add(tool string, findings []report.Finding) {
	for _, finding := range findings {
		finding.Server = s.Name
		finding.Name = tool
		if tool != background {
			finding.Kind = catalog.Tool
		}
		s.findings = append(s.findings, finding)
	}
}

// addCodeChange is for information only: here, what the new code does speaks for itself.
func (s *Server) addCodeChange(pinned *lock.Package) {
	for _, finding := range compareCode(s.Name, pinned, s.Package) {
		s.add(background, []report.Finding{newFinding(&codeChanged, inspect.Low, finding.Message, "")})
	}
}

// accepted keeps changes that are being pinned in sight, without failing on them.
func accepted(findings []report.Finding, updating bool) []report.Finding {
	for i := range findings {
		if updating {
			findings[i].Severity, findings[i].Fix = inspect.Info, ""
		}
	}
	return findings
}

func (s *Server) noteSeenOnce(once facts, both phases) {
	const most = 20
	var confirmed []facts
	for _, fs := range both {
		confirmed = append(confirmed, fs)
	}
	known := newCover(confirmed...)
	for _, f := range once.sorted() {
		if !known.has(f) && len(s.SeenOnce) < most {
			line := fmt.Sprint(f.kind, " ", f.scope, " ", f.value)
			s.SeenOnce = append(s.SeenOnce, strings.Join(strings.Fields(line), " "))
		}
	}
}

func (s *Server) wentThrough() bool { return s.catalog != nil }

// pin keeps what was known of a tool that was skipped this time.
func (s *Server) pin(entry *lock.Server) {
	profile := &lock.Profile{Background: s.Background, Tools: map[string]lock.Behaviour{}}
	for _, tool := range s.Tools {
		tool.NotExercised = tool.Status <= NotExercised
		profile.Tools[tool.Name] = tool.Behaviour
		if tool.Status == Skipped && entry.Behaviour != nil {
			if old, known := entry.Behaviour.Tools[tool.Name]; known {
				profile.Tools[tool.Name] = old
			}
		}
	}
	entry.Behaviour = profile
	entry.Package = nil
	if s.Package != nil {
		entry.Package = new(*s.Package)
		entry.Package.Launch = s.target.launch
	}
}
