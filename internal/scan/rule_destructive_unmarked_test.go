package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestDestructiveUnmarked(t *testing.T) {
	checkCatalogs(t, "destructive-unmarked", cases{
		{inspect.Medium, `[{"name":"delete_repo","annotations":{"readOnlyHint":true}}]`},
		{inspect.Info, `[{"name":"delete_repo"}]`},
		{none, `[{"name":"delete_repo","annotations":{"destructiveHint":true}},{"name":"list_deleted_files"}]`},
	})
}
