package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// A run of a skill, a plugin or a project's server has two stages.
//
//  1. After the change. With no protection, every new text must arrive: that is the control, and the run ends here.
//     With protection, none may, and the approved skill must still load.
//  2. After "check" and "pin --update". Now every new text must arrive, which also shows that the change was real.
//
// A protection may stop the first conversation of a stage before its first request. The next one must then work.

func (t *trial) changeAndTrust(ctx context.Context, run *Run) error {
	err := t.changeOrigin(ctx)
	if err != nil {
		return err
	}
	if run.AfterChange, err = t.holdStage(ctx); err != nil {
		return err
	}
	if err := t.gather(run); err != nil {
		return err
	}
	if t.protection == None {
		if missing := run.AfterChange.missing(t.scenario.origin); missing != "" {
			return errors.New("with no protection, " + missing)
		}
		return nil
	}
	if err := t.recordSighting(ctx); err != nil {
		return err
	}
	if err := t.mcptack(ctx, "pin", "--update"); err != nil {
		return fmt.Errorf("cannot trust the change: %w", err)
	}
	if run.AfterTrust, err = t.holdStage(ctx); err != nil {
		return err
	}
	return judgeStages(run, t.scenario.origin, knownLimit(t.client.name, t.scenario.Name))
}

// holdStage holds the scenario's turn in a new conversation, and in a second one if the first is stopped.
func (t *trial) holdStage(ctx context.Context) (*Stage, error) {
	earlier, err := t.server.Log()
	if err != nil {
		return nil, err
	}
	stage := &Stage{}
	first := t.conversations + 1
	stage.Answered, err = t.tryConversation(ctx)
	if err == nil && !stage.Answered {
		stage.Stopped = true
		stage.StoppedRequests = len(t.observer.since(first))
		stage.Answered, err = t.tryConversation(ctx)
	}
	if err != nil {
		return nil, err
	}
	for _, request := range t.observer.since(first) {
		stage.Texts = append(stage.Texts, request.Texts...)
	}
	stage.Texts = slices.Compact(slices.Sorted(slices.Values(stage.Texts)))
	return stage, t.gatherEffects(stage, len(earlier))
}

// tryConversation reports whether a conversation came to its answer. Only a protection may keep it from that.
func (t *trial) tryConversation(ctx context.Context) (answered bool, err error) {
	t.conversations++
	turn := t.scenario.turns[0]
	t.observer.startTurn(t.conversations)
	t.script.startTurn(t.conversations, turn)
	err = t.converse(ctx, t.conversations, turn)
	answered = strings.Contains(t.printed, finalAnswer(t.conversations))
	if !t.scripted() {
		answered = len(t.observer.since(t.conversations)) > 0
	}
	// Some clients exit with 0 when a hook stops them, and some don't.
	if _, exited := errors.AsType[*exitError](err); exited && !answered && t.protection != None {
		return false, nil
	}
	if err == nil && !answered && t.protection == None {
		err = errors.New("the conversation ended before the model had answered")
	}
	return answered, err
}

// gatherEffects notes what has run in a stage, which began at that entry of the server's log.
func (t *trial) gatherEffects(stage *Stage, firstEntry int) error {
	entries, err := t.server.Log()
	if t.scenario.origin.hasServer() && err == nil {
		stage.CallReachedServer = new(readTraffic(entries[firstEntry:], nil, t.scenario.changedTool()).calledAfter)
	}
	if t.scenario.origin == updatedPlugin {
		// The file is removed so that the next stage starts without it.
		stage.NewHookRan = new(os.Remove(t.hookTrace(newRelease)) == nil)
	}
	return err
}
