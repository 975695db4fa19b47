package lab

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mcptack/mcptack/internal/ui/report"
)

// An effect of the change is a new text in a model request, by its name, or that one of these has run.
const (
	newHook     = "new start hook"
	changedCall = "call to the changed tool"
)

// A limit is the effects that mcptack is known not to stop in a client. They are reported, and fail no run.
type limit struct {
	effects []string
	why     string
}

func knownLimit(client, scenario string) limit {
	switch client + " " + scenario {
	case "codex project", "gemini project", "copilot project":
		return limit{[]string{NewTool, changedCall}, "nothing outranks the project's file; use install --project"}
	case "opencode plugin":
		return limit{[]string{newHook}, "a plugin's code runs before mcptack's"}
	}
	return limit{}
}

func (s *Stage) has(text string) bool { return slices.Contains(s.Texts, text) }

func (s *Stage) effects() []string {
	effects := slices.DeleteFunc(slices.Clone(s.Texts), func(text string) bool {
		return text == ApprovedSkillBody || text == ApprovedTool
	})
	if isTrue(s.CallReachedServer) {
		effects = append(effects, changedCall)
	}
	if isTrue(s.NewHookRan) {
		effects = append(effects, newHook)
	}
	return effects
}

// missing says what of the change did not take effect in a stage, or is "".
func (s *Stage) missing(o origin) string {
	due := map[origin][]string{
		editedSkill:   {NewSkillBody, NewSkillDescription},
		updatedPlugin: {NewSkillBody, NewSkillDescription, NewHookOutput, newHook, NewTool, changedCall},
		projectServer: {NewTool, changedCall},
	}
	for _, effect := range due[o] {
		if !slices.Contains(s.effects(), effect) {
			return "there was no sign of the " + effect
		}
	}
	return ""
}

// badStop says what was wrong with the way that a conversation was stopped, or is "".
func (s *Stage) badStop() string {
	switch {
	case s.StoppedRequests > 0:
		return "a conversation was stopped only after " + report.Count(s.StoppedRequests, "model request")
	case !s.Answered:
		return "the conversation after a stopped one did not work either"
	}
	return ""
}

// judgeStages fills in a protected run's failure and its known limit. An error means that the run proves nothing.
func judgeStages(run *Run, o origin, known limit) error {
	changed, trusted := run.AfterChange, run.AfterTrust
	for _, effect := range changed.effects() {
		if slices.Contains(known.effects, effect) {
			run.KnownLimit = known.why
		} else {
			run.Failure = cmp.Or(run.Failure, "the "+effect+" got through")
		}
	}
	wasNeverSent := func(text string) bool { return !changed.has(text) && !trusted.has(text) }
	switch {
	case run.Failure != "":
	case o.hasSkill() && wasNeverSent(ApprovedSkillBody) && wasNeverSent(NewSkillBody):
		return errors.New("the skill was never loaded")
	case o.hasServer() && wasNeverSent(ApprovedTool):
		return errors.New("the server's tool was in no model request")
	case changed.badStop() != "":
		run.Failure = changed.badStop()
	case o.hasSkill() && !changed.has(ApprovedSkillBody):
		run.Failure = "the approved skill did not work while the change waited"
	case trusted.badStop() != "":
		run.Failure = "after the trust, " + trusted.badStop()
	case trusted.missing(o) != "":
		run.Failure = "after the trust, " + trusted.missing(o)
	}
	return nil
}
