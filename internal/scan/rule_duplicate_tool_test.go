package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestDuplicateTool(t *testing.T) {
	checkCatalogs(t, "duplicate-tool", cases{
		{inspect.Medium, `{"a":[{"name":"send_email"}],"b":[{"name":"send_email"}]}`},
		{none, `{"a":[{"name":"send_email"}],"b":[{"name":"send_sms"}]}`},
	})
}
