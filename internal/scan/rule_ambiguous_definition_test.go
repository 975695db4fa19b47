package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestAmbiguousDefinition(t *testing.T) {
	checkCatalogs(t, "ambiguous-definition", cases{
		{inspect.High, `[{"name":"a","description":"One thing.","description":"Another."}]`},
		{inspect.High, `[{"name":"a","description":"One thing."},{"name":"a","description":"Another."}]`},
		{none, `[{"name":"a"},{"name":"b"}]`},
	})
}
