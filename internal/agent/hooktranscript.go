package agent

import (
	"bytes"
	"io"
	"os"
	"time"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// A hook's input leaves some things open that the agent's transcript tells. Neither format is documented, so these only
// look for a few words.

// sinceLast returns the end of a transcript, from the last line that has a mark.
func sinceLast(mark string, call Call) []byte {
	const most = 1 << 20
	file, err := os.Open(call.Transcript)
	if err != nil {
		return nil
	}
	defer file.Close()
	_, _ = file.Seek(-most, io.SeekEnd) // a shorter file is read from its start
	tail, _ := io.ReadAll(io.LimitReader(file, most))
	return tail[bytes.LastIndex(tail, []byte(mark))+1:]
}

// No hook runs for the commands with which a person has an agent read its skills again. These find their traces.
var (
	claudeReload = lazy.Regexp(`"content":"<command-name>/(reload-|plugin)`)
	geminiReload = lazy.Regexp(`"type":"info","content":"[^"]*(?i:reload|refresh|restart)`)
)

func claudeHasReloaded(call Call, moment Moment, _ time.Time) bool {
	// What /plugin has only just installed is not loaded yet.
	return moment != AtUpdate && claudeReload().Match(sinceLast(`"type":"assistant"`, call))
}

func geminiHasReloaded(call Call, _ Moment, _ time.Time) bool {
	return geminiReload().Match(sinceLast(`"type":"gemini"`, call))
}

const codexHeadless = "codex_exec"

// codexOriginator says which of Codex's programs began a conversation, or is "".
func codexOriginator(call Call) string {
	file, err := os.Open(call.Transcript)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 4096))
	_, rest, _ := bytes.Cut(head, []byte(`"originator":"`))
	name, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(name)
}

// codexNoticesIn is how long Codex may take to notice a change to a skill.
const codexNoticesIn = 11 * time.Second

// codexLag is zero for a headless run, which ends after one turn.
func codexLag(call Call) time.Duration {
	if from := codexOriginator(call); from == "" || from == codexHeadless {
		return 0
	}
	return codexNoticesIn
}

// codexHasListed knows that Codex lists its skills anew for each prompt, before it runs the hook.
func codexHasListed(_ Call, moment Moment, restored time.Time) bool {
	return moment == AtPrompt && time.Since(restored) < 2*codexNoticesIn
}
