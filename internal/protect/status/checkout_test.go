package status_test

import (
	"os"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

// guardWith is a project's settings, whose one entry has a guard with these flags.
func guardWith(flags string) string {
	return `{"mcpServers": {"x": {"command": "mcptack", "args": ["guard", ` + flags + `, "--", "x"]}}}`
}

func TestNoCommandIsAdvisedForAFileThatOnlyACheckoutNames(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.protect("")
	profile := m.Write("~/.profile", "export A=1\n")
	hook := `{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "mcptack hook claude --lock ` +
		profile + `"}]}]}}`
	for _, c := range []struct{ file, text string }{
		{".mcp.json", guardWith(`"--server", "x", "--lock", "` + profile + `"`)},
		{".mcp.json", guardWith(`"--server", "x", "--lock", "` + profile + `.new"`)},
		{".mcp.json", guardWith(`"--server", "x", "--signers", "` + profile + `"`)},
		{".claude/settings.json", hook},
	} {
		m.Write(c.file, c.text)
		m.Run("status").Want(2, c.file+" asks for it").Without("mv ", "mcptack pin", "mcptack sign")
		m.remove(c.file)
	}
	m.Write(".mcp.json", guardWith(`"--server", "x", "--lock", "`+os.DevNull+`"`))
	m.Run("status").Want(2, "not a regular file")
}

func TestALaunchThatAProjectBringsNamesItsFile(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.protect("")
	testkit.Check(t, os.Symlink(testkit.Binary(t), m.Path("~/bin/mcptack")))
	m.Write(".mcp.json", guardWith(`"--server", "notes"`))
	m.Run("changes").Want(1, "by the project's "+m.Path(".mcp.json"))
}
