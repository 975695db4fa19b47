package agent

import (
	"bytes"
	"io"
	"os"
	"time"
)

// A hook's input leaves some things open that the agent's transcript tells. Neither format is documented, so these only
// look for a few words.

// readTranscript returns some of a transcript from its start, or with a negative offset from that far before its end.
func readTranscript(call Call, offset, size int64) []byte {
	file, err := os.Open(call.Transcript)
	if err != nil {
		return nil
	}
	defer file.Close()
	if offset < 0 {
		_, _ = file.Seek(offset, io.SeekEnd) // a shorter file is read from its start
	}
	text, _ := io.ReadAll(io.LimitReader(file, size))
	return text
}

// claudeHasReloaded looks for /reload-plugins, /reload-skills or /plugin since the model's last answer. No hook runs for
// those commands.
func claudeHasReloaded(call Call, _ Moment) bool {
	const size = 1 << 20
	tail := readTranscript(call, -size, size)
	tail = tail[bytes.LastIndex(tail, []byte(`"type":"assistant"`))+1:]
	has := func(command string) bool { return bytes.Contains(tail, []byte(`"content":"<command-name>`+command)) }
	return has("/reload-") || has("/plugin")
}

const codexHeadless = "codex_exec"

// codexOriginator says which of Codex's programs began a conversation, or is "".
func codexOriginator(call Call) string {
	_, rest, _ := bytes.Cut(readTranscript(call, 0, 4096), []byte(`"originator":"`))
	name, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(name)
}

// codexLag is how long Codex takes to notice a change to a skill. Without a terminal it ends after one turn.
func codexLag(call Call) time.Duration {
	if from := codexOriginator(call); from == "" || from == codexHeadless {
		return 0
	}
	return 11 * time.Second
}
