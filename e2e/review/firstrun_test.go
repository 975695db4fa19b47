//go:build e2e

package review_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestAnExistingUserFreezesWhatLastRanAndIsToldOfAnEditedStore(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	registry := env.Registry()
	registry.Publish(testkit.NodeServer{Name: "mail-mcp", Version: "1.0.0"}.Package())
	env.Write("~/.claude.json", `{"mcpServers":{"mail":{"command":"npx","args":["-y","mail-mcp@latest"]}}}`)
	env.Terminal("pin").Expect("Start them?").Type("y\n").Expect("Approve this").Type("y\n").Wait().Want(0)
	env.Run("install", "--yes").Want(0)

	trace := fmt.Sprintf(`require("fs").writeFileSync(%q, "")`, env.Path("started"))
	registry.Publish(testkit.NodeServer{Name: "mail-mcp", Version: "1.1.0", OnStart: trace}.Package())
	env.Terminal().Expect("Freeze them").Type("\n").Wait().Want(0, "frozen at mail-mcp 1.0.0")
	if _, err := os.Stat(env.Path("started")); err == nil {
		t.Error("the newer release was started")
	}

	script, _ := filepath.Glob(env.Path("~/.mcptack/releases/*/*/code/node_modules/mail-mcp/index.js"))
	if len(script) != 1 {
		t.Fatalf("the store has %q", script)
	}
	testkit.Check(t, os.Chmod(script[0], 0o700))
	env.Write(script[0], "edited")
	env.Run("status").Want(1, "run `mcptack pin --server mail`", "1 guarded; the release store was edited.")
	env.Terminal("pin", "--server", "mail").Wait().Want(0)
	env.Run("status").Want(0)
}
