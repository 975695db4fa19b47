package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestDefinitionAdded(t *testing.T) {
	checkAgainstLock(t, "definition-added", cases{
		{inspect.High, `{"ops":[{"name":"b"}]}`},
		{inspect.High, `{"other":[{"name":"a","description":"Old."}]}`},
		{none, `{"ops":[{"name":"a","description":"New."}]}`},
	})
}
