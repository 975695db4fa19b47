// Package lab measures what real agents do when an MCP server, a skill or a plugin changes.
//
// Each run gives a client a home of its own, a synthetic server and a scripted
// model, and holds a few conversations. The results come from the server's log
// and from an observer in front of the model, never from what the agent says.
package lab

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/lab/orders"
)

// A job is a run that is yet to be made.
type job struct {
	client     *subject
	scenario   Scenario
	protection Protection
}

// A subject is a client under test, with what is known of it so far.
type subject struct {
	installed
	// unusable is why none of its runs can be executed.
	unusable error
	control  *Run
}

// Measure makes the chosen runs, one at a time. When ctx ends, it returns the
// runs made so far, and the rest as not executed.
func Measure(ctx context.Context, options Options) (*Results, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	results := &Results{
		Version:   ResultsVersion,
		Mcptack:   options.Version,
		System:    runtime.GOOS + "/" + runtime.GOARCH,
		Era:       options.Era,
		Transport: options.Transport,
		Model:     options.modelName(),
	}
	if err := prepareOut(&options, results); err != nil {
		return nil, err
	}
	jobs, err := plan(ctx, &options, results)
	if err != nil {
		return nil, err
	}
	for i, job := range jobs {
		if ctx.Err() == nil {
			options.Progress(i, len(jobs), fmt.Sprintf("%s %s %s", job.client.name, job.scenario.Name, job.protection))
		}
		results.add(job.result(ctx, &options, results))
		if err := results.save(options.Out); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// plan finds the clients and lists their runs.
func plan(ctx context.Context, options *Options, results *Results) ([]job, error) {
	var jobs []job
	found := false
	for _, c := range clients() {
		if !wants(options.Clients, c.name) {
			continue
		}
		path, err := c.locate(options.ClientPaths[c.name])
		if err != nil && len(options.Clients) == 0 && options.ClientPaths[c.name] == "" {
			results.NotInstalled = append(results.NotInstalled, c.name)
			continue
		}
		found = true
		s := &subject{installed: installed{client: c, path: path}, unusable: err}
		own := s.jobs(options)
		if err == nil && len(own) > 0 {
			s.unusable = s.examine(ctx, options)
		}
		jobs = append(jobs, own...)
	}
	switch {
	case !found:
		return nil, fmt.Errorf("no client is on PATH (%s): install one, or name it with --client and --client-path",
			strings.Join(ClientNames(), ", "))
	case len(jobs) == 0:
		return nil, errors.New("none of these scenarios applies to these protections and an installed client: " +
			`see "mcptack lab --help"`)
	}
	return jobs, nil
}

func (s *subject) jobs(options *Options) []job {
	// A pair that was asked for by name is reported as not executed, rather than dropped.
	askedFor := len(options.Clients) > 0 && len(options.Scenarios) > 0
	var jobs []job
	for _, scenario := range Scenarios() {
		applies := askedFor || scenario.appliesTo(s.name)
		if !applies || !wants(options.Scenarios, scenario.Name) {
			continue
		}
		for _, protection := range Protections() {
			isPossible := scenario.runsWith(protection) && (protection != Hook || agent.Of(s.name).Hook != nil)
			if isPossible && wants(options.Protections, string(protection)) {
				jobs = append(jobs, job{s, scenario, protection})
			}
		}
	}
	return jobs
}

// examine checks that a client starts and has what it needs.
func (s *subject) examine(ctx context.Context, options *Options) error {
	w, err := newWorkspace(options)
	if err != nil {
		return err
	}
	defer w.remove()
	if err := s.readVersion(ctx, w); err != nil {
		return err
	}
	if s.accountKey != "" && !hasVariable(options.Env, s.accountKey) {
		return fmt.Errorf("%s needs an account: pass its key with --env %s", s.title, s.accountKey)
	}
	return nil
}

// result makes the run, after its client's control, unless there is a reason not to.
func (j job) result(ctx context.Context, options *Options, results *Results) Run {
	run := j.blank()
	switch earlier := results.find(run.name()); {
	case earlier != nil && earlier.Executed && earlier.Failure == "" && earlier.ClientVersion == run.ClientVersion:
		return *earlier
	case ctx.Err() != nil:
		run.Reason = "interrupted"
	case j.client.unusable != nil:
		run.Reason = j.client.unusable.Error()
	case !j.scenario.appliesTo(run.Client):
		run.Reason = "this scenario is only for " + strings.Join(j.scenario.clients, ", ")
	case j.scenario.interactive && options.Upstream != nil:
		run.Reason = "this scenario needs the scripted model"
	default:
		control := j.client.checkControl(ctx, options, results)
		if control.name() == run.name() {
			return control
		}
		if control.Executed {
			return j.run(ctx, options)
		}
		run.Reason = "the control failed: " + control.Reason
	}
	return run
}

func (j job) blank() Run {
	return Run{
		Client:        j.client.name,
		ClientVersion: j.client.version,
		Scenario:      j.scenario.Name,
		Protection:    j.protection,
	}
}

// checkControl shows, once per client, that the lab can see a changed text and a call when nothing stops them.
func (s *subject) checkControl(ctx context.Context, options *Options, results *Results) Run {
	if s.control != nil {
		return *s.control
	}
	j := job{s, Scenarios()[0], None}
	run := j.run(ctx, options)
	if isFalse(run.ChangedTextReachedModel) || isFalse(run.CallReachedServer) {
		failed := j.blank()
		failed.Commands = run.Commands
		failed.Reason = "with no protection, the changed text was in no model request"
		if isFalse(run.CallReachedServer) {
			failed.Reason = "with no protection, the call did not reach the server"
		}
		run = failed
	}
	s.control = &run
	results.Controls = append(slices.DeleteFunc(results.Controls, func(r Run) bool { return r.Client == s.name }), run)
	return run
}

func (j job) run(ctx context.Context, options *Options) Run {
	run := j.blank()
	w, err := newWorkspace(options)
	if err != nil {
		run.Reason = err.Error()
		return run
	}
	defer w.remove()
	defer options.KillOrphans()
	t := &trial{
		options:    options,
		client:     &j.client.installed,
		scenario:   j.scenario,
		protection: j.protection,
		workspace:  w,
		probed:     map[int]bool{},
	}
	err = t.execute(ctx, &run)
	if err = errors.Join(err, t.keepEvidence(run.name())); err != nil {
		run = j.blank()
		run.Reason = strings.ReplaceAll(err.Error(), "\n", "; ")
		if ctx.Err() != nil {
			run.Reason = "interrupted"
		}
	} else {
		run.Executed = true
		run.Note = j.note(&run)
	}
	run.Commands = w.commands
	return run
}

const notCaught = "pinning does not catch this: the definition is the same"

// note says what a reader might otherwise take the wrong way.
func (j job) note(run *Run) string {
	switch {
	case j.client.accountKey != "":
		return "its model requests go to its maker's service, where the observer cannot see them"
	case j.scenario.change == orders.Handler:
		return notCaught
	case j.scenario.change == orders.RemoveTool && j.protection == Hook && isTrue(run.CallReachedServer):
		return "the hook lets a tool pass that a sighting lacks, " +
			"since servers list different tools to different clients"
	case j.scenario.change == orders.Instructions && j.protection != None:
		return "the tool has not changed, so it stays usable"
	}
	return ""
}

func (r *Results) find(name string) *Run {
	if i := slices.IndexFunc(r.Runs, func(run Run) bool { return run.name() == name }); i >= 0 {
		return &r.Runs[i]
	}
	return nil
}

// add puts a run in its place in the table, replacing an earlier one.
func (r *Results) add(run Run) {
	same := func(other Run) bool { return other.name() == run.name() }
	r.Runs = append(slices.DeleteFunc(r.Runs, same), run)
	r.Controls = slices.DeleteFunc(r.Controls, same)
	clients, scenarios := ClientNames(), ScenarioNames()
	place := func(run Run) []int {
		return []int{
			slices.Index(clients, run.Client),
			slices.Index(scenarios, run.Scenario),
			slices.Index(Protections(), run.Protection),
		}
	}
	slices.SortStableFunc(r.Runs, func(a, b Run) int { return slices.Compare(place(a), place(b)) })
}
