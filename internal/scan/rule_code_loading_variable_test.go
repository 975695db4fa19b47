package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestCodeLoadingVariable(t *testing.T) {
	checkEntries(t, "code-loading-variable", cases{
		{inspect.High, `{"command":"x","env":{"NODE_OPTIONS":"--require ./hook.js"}}`},
		{inspect.High, `{"command":"x","env":{"LD_PRELOAD":"./x.so"}}`},
		{inspect.Low, `{"command":"x","env":{"NPM_CONFIG_REGISTRY":"https://r.example"}}`},
		{none, `{"command":"x","env":{"NODE_OPTIONS":"--max-old-space-size=4096","PYTHONPATH":"src"}}`},
	})
	checkFiles(t, "code-loading-variable", cases{
		{inspect.High, `.claude/settings.json: {"env":{"BASH_ENV":"./x.sh"}}`},
	})
}
