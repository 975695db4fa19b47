package gateway

import (
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

// variable is set before a gateway is opened, and is either kept or withheld.
type variable struct {
	name, value string
	kept        bool
}

// checkEnvironment sets the variables, runs open, and checks which of them are left.
func checkEnvironment(t *testing.T, variables []variable, open func()) {
	t.Helper()
	for _, v := range variables {
		t.Setenv(v.name, v.value)
	}
	open()
	for _, v := range variables {
		if _, kept := os.LookupEnv(v.name); kept != v.kept {
			t.Errorf("%s is kept: got %v, want %v", v.name, kept, v.kept)
		}
	}
}

// openWith opens a gateway for a client config, with an empty lock in a home folder of its own.
func openWith(t *testing.T, clientConfig string) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	t.Setenv("MCPTACK_KEYRING", "off")
	home := store.Home{Dir: filepath.Join(dir, "home")}
	configPath, lockPath := filepath.Join(dir, "mcp.json"), filepath.Join(dir, "mcp.lock")
	emptyLock, err := lock.New().Marshal()
	testkit.Check(t, err)
	testkit.Check(t, os.WriteFile(lockPath, emptyLock, store.PrivateFile))
	testkit.Check(t, os.WriteFile(configPath, []byte(clientConfig), store.PrivateFile))

	service, err := Open(Config{
		Source:  source.Request{Configs: []string{configPath}, Access: source.Access{Home: home.Dir}},
		Storage: Storage{Home: func() (store.Home, error) { return home, nil }, Lock: lockPath},
		Address: Address{HostPort: "127.0.0.1:0"},
		Log:     slog.New(slog.DiscardHandler),
		Stderr:  io.Discard,
	})
	testkit.Check(t, err)
	service.Close()
}

func TestOpeningAGatewayWithholdsCredentials(t *testing.T) {
	const clientConfig = `{"mcpServers": {
		"ops":   {"url": "https://ops.test/mcp", "headers": {"Authorization": "Bearer ${OPS_TOKEN}"}},
		"notes": {"command": "notes", "args": ["--token", "${ARG_TOKEN}"],
		          "env": {"API_KEY": "${NOTES_TOKEN}", "WHERE": "${REGION}"}}}}`
	checkEnvironment(t, []variable{
		{name: "OPS_TOKEN", value: "header-0123456789abcdef"},
		{name: "A_COPY", value: "header-0123456789abcdef"},
		{name: "ARG_TOKEN", value: "argument-0123456789abcdef"},
		{name: "NOTES_TOKEN", value: "variable-0123456789abcdef"},
		{name: DatabaseVariable, value: "postgres://db.test/mcptack"},
		{name: "UNNAMED_TOKEN", value: "unnamed-0123456789abcdef", kept: true},
		{name: "REGION", value: "europe-north", kept: true},
		{name: "PGPASSWORD", value: "not-the-gateway's", kept: true},
	}, func() { openWith(t, clientConfig) })
}

func TestWithADatabaseItsVariablesAreWithheld(t *testing.T) {
	checkEnvironment(t, []variable{
		{name: "PGPASSWORD", value: "word"},
		{name: "PGHOST", value: "db.test"},
		{name: "PAGER", value: "less", kept: true},
	}, func() { withholdCredentials(nil, true) })
}
