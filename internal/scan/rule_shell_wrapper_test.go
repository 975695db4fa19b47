package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestShellWrapper(t *testing.T) {
	checkEntries(t, "shell-wrapper", cases{
		{inspect.Low, `{"command":"bash","args":["-lc","exec server"]}`},
		{inspect.Low, `powershell -Command server`},
		{none, `cmd /c npx server@1.0.0`},
		{none, `bash ./server.sh`},
	})
}
