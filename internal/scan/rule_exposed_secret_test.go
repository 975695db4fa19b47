package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestExposedSecret(t *testing.T) {
	checkEntries(t, "exposed-secret", cases{
		{inspect.High, `{"command":"x","env":{"API_KEY":"9f8a7b6c5d4e3f2a"}}`},
		{inspect.High, `{"command":"x","env":{"DB_PASSWORD":"${PW:-hunter2hunter2}"}}`},
		{inspect.High, `{"url":"https://a.example/mcp","headers":{"Authorization":"Bearer 9f8a7b6c5d4e3f2a"}}`},
		{inspect.High, `{"url":"https://a.example/mcp?api_key=9f8a7b6c5d4e3f2a"}`},
		{inspect.High, `x --token 9f8a7b6c5d4e3f2a`},
		{inspect.High, `x postgres://app:s3cr3tpw@db.example/app`},
		{none, `{"command":"x","env":{"API_KEY":"${API_KEY}","TOKEN":"<your token>","SECRET":"YOUR_SECRET_HERE","KEY_FILE":"/etc/key.pem","AUTH":"oauth"}}`},
		{none, `{"url":"https://a.example/mcp?project=abcdef123456","headers":{"Authorization":"Bearer ${input:token}"}}`},
		{none, `x postgres://postgres:postgres@localhost/app --max-tokens 10000000`},
	})
	checkFiles(t, "exposed-secret", cases{
		{inspect.High, `AGENTS.md: Use the token ghp_a8Fk29dLq0ZxP3mN7vB1cR5tY6uW4eS2hJ9g for the API.`},
		{inspect.High, `.claude/settings.json: {"env":{"ANTHROPIC_API_KEY":"9f8a7b6c5d4e3f2a"}}`},
		{none, `AGENTS.md: Tokens look like ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx or AKIAIOSFODNN7EXAMPLE.`},
	})
}
