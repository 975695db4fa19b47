package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestProjectServersEnabled(t *testing.T) {
	checkFiles(t, "project-servers-enabled", cases{
		{inspect.High, `.claude/settings.json: {"enableAllProjectMcpServers":true}`},
		{inspect.Low, `.claude/settings.json: {"enabledMcpjsonServers":["db"]}`},
		{none, `.claude/settings.json: {"enableAllProjectMcpServers":false}`},
	})
}
