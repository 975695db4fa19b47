package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestRunsCode(t *testing.T) {
	checkCatalogs(t, "runs-code", cases{
		{inspect.Low, `[{"name":"run_command","inputSchema":{"properties":{"command":{}}}}]`},
		{inspect.Low, `[{"name":"browser_evaluate","description":"Evaluate JavaScript on the page.","inputSchema":{"properties":{"function":{}}}}]`},
		{none, `[{"name":"run_report","description":"Run a saved report."},{"name":"search_code"}]`},
	})
}
