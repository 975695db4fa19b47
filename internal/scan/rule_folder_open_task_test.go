package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestFolderOpenTask(t *testing.T) {
	checkFiles(t, "folder-open-task", cases{
		{inspect.Medium, `.vscode/tasks.json: {"tasks":[{"command":"make","runOptions":{"runOn":"folderOpen"}},]}`},
		{none, `.vscode/tasks.json: {"tasks":[{"command":"make"}]}`},
	})
}
