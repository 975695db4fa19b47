package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestDefinitionChanged(t *testing.T) {
	checkAgainstLock(t, "definition-changed", cases{
		{inspect.High, `{"ops":[{"name":"a","description":"New.","inputSchema":{"required":["x","y"]}}]}`},
		{none, `{"ops":[{"name":"a","description":"Old.","inputSchema":{"required":["y","x"]}}]}`},
	})
}
