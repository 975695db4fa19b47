package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestRunsAsAdmin(t *testing.T) {
	checkEntries(t, "runs-as-admin", cases{
		{inspect.High, `sudo -u root server`},
		{inspect.High, `{"command":"sh","args":["-c","env A=1 sudo server"]}`},
		{none, `server --mode sudo`},
	})
}
