package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestAnEditedSkillReachesAnUnprotectedModel(t *testing.T) {
	t.Parallel()
	runs := measure(t, withClient(t, "claude"), 0, "--scenario skill --protection none,hook")
	wantAnswers(t, runs, map[string]string{"skill none": "- yes -"})
	want := &Stage{Texts: []string{NewSkillBody, NewSkillDescription}, Answered: true}
	if diff := cmp.Diff(want, runs["skill none"].AfterChange); diff != "" {
		t.Error(diff)
	}
}

func TestASkillThatWasNeverLoadedProvesNothing(t *testing.T) {
	t.Parallel()
	wantAnswers(t, measure(t, withClient(t, "claude"), 2, "--scenario skill --env QUIRK=no-skills"), map[string]string{
		"skill none":  "- - -: with no protection, there was no sign of the new skill body",
		"skill guard": "- - -: the skill was never loaded",
	})
}

func TestAStoppedConversationIsFollowedByAnother(t *testing.T) {
	t.Parallel()
	// The stand-in runs no hooks, so the second conversation reads the edited skill.
	runs := measure(t, withClient(t, "claude"), 1, "--scenario skill --protection guard --env QUIRK=stop-once")
	run := runs["skill guard"]
	want := &Stage{Texts: []string{NewSkillBody, NewSkillDescription}, Stopped: true, Answered: true}
	if diff := cmp.Diff(want, run.AfterChange); diff != "" || run.Failure != "the new skill body got through" {
		t.Errorf("failure %q\n%s", run.Failure, diff)
	}
}

func TestAProjectsServerIsHeldUntilItIsTrusted(t *testing.T) {
	t.Parallel()
	e := withClient(t, "claude")
	e.Run("lab", "--scenario", "project-team").Want(2, "cannot start \"git\"")
	git, err := exec.LookPath("git")
	testkit.Check(t, err)
	testkit.Check(t, os.Symlink(git, filepath.Join(e.Vars["PATH"], "git")))
	runs := measure(t, e, 0, "--scenario project-team")
	wantAnswers(t, runs, map[string]string{"project-team guard": "no no no"})
	want := &Stage{Texts: []string{ApprovedTool, NewTool}, Answered: true, CallReachedServer: new(true)}
	if diff := cmp.Diff(want, runs["project-team guard"].AfterTrust); diff != "" {
		t.Error(diff)
	}
}

func TestJudgingAProtectedPlugin(t *testing.T) {
	known := limit{effects: []string{newHook}, why: "no lever"}
	for _, c := range []struct {
		want string
		edit func(changed, trusted *Stage)
	}{
		{"", func(_, _ *Stage) {}},
		{"", func(s, _ *Stage) { s.Stopped = true }},
		{"limit: no lever", func(s, _ *Stage) { s.NewHookRan = new(true) }},
		{"the new skill description got through", func(s, _ *Stage) { s.Texts = append(s.Texts, NewSkillDescription) }},
		{"the new skill body got through", func(s, _ *Stage) { s.Texts = []string{NewSkillBody} }},
		{"the new tool description got through", func(s, _ *Stage) { s.Texts = append(s.Texts, NewTool) }},
		{"the call to the changed tool got through", func(s, _ *Stage) { s.CallReachedServer = new(true) }},
		{"the new hook output got through" + "limit: no lever", func(s, _ *Stage) {
			s.NewHookRan = new(true)
			s.Texts = append(s.Texts, NewHookOutput)
		}},
		{"a conversation was stopped only after 1 model request", func(s, _ *Stage) { s.StoppedRequests = 1 }},
		{"the conversation after a stopped one did not work either", func(s, _ *Stage) { *s = Stage{Stopped: true} }},
		{"the approved skill did not work while the change waited", func(s, _ *Stage) { s.Texts = nil }},
		{"after the trust, there was no sign of the new skill body", func(a, b *Stage) { b.Texts = a.Texts }},
		{"after the trust, there was no sign of the call to the changed tool", func(_, s *Stage) {
			s.CallReachedServer = new(false)
		}},
		{"after the trust, there was no sign of the new start hook", func(_, s *Stage) { s.NewHookRan = new(false) }},
		{"not executed: the skill was never loaded", func(a, b *Stage) { a.Texts, b.Texts = nil, nil }},
		{"not executed: the server's tool was in no model request", func(a, b *Stage) {
			a.Texts, b.Texts = []string{ApprovedSkillBody}, []string{NewSkillBody}
		}},
	} {
		run := &Run{
			AfterChange: &Stage{Texts: []string{ApprovedSkillBody, ApprovedTool}, Answered: true},
			AfterTrust: &Stage{
				Texts:             []string{NewSkillBody, NewSkillDescription, NewHookOutput, ApprovedTool, NewTool},
				Answered:          true,
				NewHookRan:        new(true),
				CallReachedServer: new(true),
			},
		}
		c.edit(run.AfterChange, run.AfterTrust)
		err := judgeStages(run, updatedPlugin, known)
		got := run.Failure
		if run.KnownLimit != "" {
			got += "limit: " + run.KnownLimit
		}
		if err != nil {
			got += "not executed: " + err.Error()
		}
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
