package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestDefinitionRemoved(t *testing.T) {
	checkAgainstLock(t, "definition-removed", cases{
		{inspect.Low, `{"ops":{"tools":[]}}`},
		{inspect.Low, `{"other":[{"name":"a"}]}`},
		{none, `{"ops":[{"name":"a","description":"New."}]}`},
	})
}
