package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestTLSDisabled(t *testing.T) {
	checkEntries(t, "tls-disabled", cases{
		{inspect.High, `{"command":"x","env":{"NODE_TLS_REJECT_UNAUTHORIZED":"0"}}`},
		{inspect.High, `{"command":"x","env":{"JIRA_SSL_VERIFY":"false"}}`},
		{inspect.High, `{"command":"x","env":{"PYTHONHTTPSVERIFY":"0"}}`},
		{inspect.High, `x --insecure`},
		{inspect.High, `x --ignore-https-errors`},
		{inspect.High, `npx --strict-ssl=false x`},
		{none, `{"command":"x","env":{"NODE_TLS_REJECT_UNAUTHORIZED":"1","SSL_VERIFY":"true","SKIP_TLS_VERIFY":"false"}}`},
	})
}
