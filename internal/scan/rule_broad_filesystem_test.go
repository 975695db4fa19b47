package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestBroadFilesystem(t *testing.T) {
	checkEntries(t, "broad-filesystem", cases{
		{inspect.High, `server /`},
		{inspect.High, `server ~`},
		{inspect.High, `server /Users/ann/`},
		{inspect.High, `server --root=${userHome}`},
		{inspect.High, `{"command":"server","args":["C:\\"]}`},
		{inspect.High, `{"command":"server","env":{"ALLOWED_DIRS":"/tmp,/home/ann"}}`},
		{none, `server /home/ann/project .`},
		{none, `server --endpoint /`},
	})
}
