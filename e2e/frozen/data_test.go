//go:build e2e && linux

package frozen_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/lab/registry"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// The old release of server-memory rewrites dist/memory.json in place. The new one renames a file to dist/memory.jsonl.
const (
	memoryServer = "@modelcontextprotocol/server-memory"
	oldMemory    = "2025.9.25"
	newMemory    = "2026.8.31"
)

// A rememberer has the real server-memory in an agent's settings, and knows what it was told.
type rememberer struct {
	*testkit.Env
	registry *registry.Registry
	told     []string
}

// publish offers the server's real code. It finds its SDK in ~/node_modules, which spares a hundred downloads.
func (r *rememberer) publish(version, tarball string) {
	code := r.Finish(r.Program("tar", "-xzOf", tarball, "package/dist/index.js"), "").Want(0).Stdout
	r.registry.Publish(registry.Package{
		Name: memoryServer, Version: version, Published: testkit.LongAgo,
		Files:    map[string]string{"dist/index.js": code},
		Bin:      map[string]string{"mcp-server-memory": "dist/index.js"},
		Manifest: map[string]any{"type": "module"},
	})
}

// converse starts what the agent's settings say.
func (r *rememberer) converse() *testkit.Client {
	entry := jsontree.Read([]byte(r.Read("~/.cursor/mcp.json"))).Get("mcpServers").Get("memory")
	var args []string
	for arg := range entry.Get("args").Items() {
		args = append(args, arg.Str())
	}
	agent := *r.Env
	agent.Mcptack = entry.Get("command").Str()
	client := agent.Connect(mock.Handshake, args...)
	client.Open()
	return client
}

func (r *rememberer) call(client *testkit.Client, tool, arguments string) string {
	r.T.Helper()
	params := fmt.Sprintf(`{"name": %q, "arguments": %s}`, tool, arguments)
	text, ok := testkit.Outcome(client.Request("tools/call", params))
	if !ok {
		r.T.Fatalf("%s failed: %s", tool, text)
	}
	return text
}

func (r *rememberer) tell(client *testkit.Client, name string) {
	r.T.Helper()
	r.call(client, "create_entities", `{"entities": [{"name": "`+name+`", "entityType": "step", "observations": []}]}`)
	r.told = append(r.told, name)
}

// resume starts a conversation, which must know exactly what all others were told.
func (r *rememberer) resume(when string) *testkit.Client {
	r.T.Helper()
	client := r.converse()
	var known []string
	for entity := range jsontree.Read([]byte(r.call(client, "read_graph", "{}"))).Get("entities").Items() {
		known = append(known, entity.Get("name").Str())
	}
	slices.Sort(known)
	slices.Sort(r.told)
	if !slices.Equal(known, r.told) {
		r.T.Fatalf("%s, the server knows %q, and was told %q\n%s", when, known, r.told, client.Stderr.String())
	}
	return client
}

// kill ends a guard and its server with no warning.
func (r *rememberer) kill(client *testkit.Client) {
	pids := []int{client.Cmd.Process.Pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pids[0]))
	for _, list := range lists {
		for word := range strings.FieldsSeq(r.Read(list)) {
			var pid int
			_, err := fmt.Sscan(word, &pid)
			testkit.Check(r.T, err)
			pids = append(pids, pid)
		}
	}
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL) // the server may have followed its guard already
	}
	client.Close()
}

func TestServerMemoryForgetsNothingFromNPXToNPX(t *testing.T) {
	testkit.Isolated(t, func() []string {
		paths := []string{testkit.Binary(t), testkit.NPM(t, "@modelcontextprotocol/sdk@1.30.0")}
		return append(paths, testkit.Tarballs(t, memoryServer+"@"+oldMemory, memoryServer+"@"+newMemory)...)
	}, func(paths []string) {
		r := &rememberer{Env: testkit.New(t)}
		r.Mcptack, r.registry = paths[0], r.Registry()
		testkit.Check(t, os.Symlink(paths[1], r.Path("~/node_modules")))
		r.Write("~/.cursor/mcp.json",
			`{"mcpServers": {"memory": {"command": "npx", "args": ["-y", "`+memoryServer+`@latest"]}}}`)
		run := func(args ...string) testkit.Result {
			return r.Run(append(args, "--lock", "mcp.lock", "--config", r.Path("~/.cursor/mcp.json"))...)
		}

		r.publish(oldMemory, paths[2])
		plain := r.resume("at first")
		r.tell(plain, "under npx")
		run("pin", "--freeze").Want(0)
		r.Run("install", "--yes", "--lock", "mcp.lock").Want(0)

		old := r.resume("after freezing")
		r.tell(old, "frozen")
		r.tell(old, "to be forgotten")
		r.tell(plain, "under npx, which had not been restarted")
		plain.Close()
		second := r.resume("in a second agent")
		r.tell(second, "by a second agent")
		r.kill(second)

		r.publish(newMemory, paths[3])
		run("update", "--yes").Want(0, newMemory)
		updated := r.resume("after the update")
		r.tell(updated, "updated")
		r.call(updated, "delete_entities", `{"entityNames": ["to be forgotten"]}`)
		r.told = slices.DeleteFunc(r.told, func(name string) bool { return name == "to be forgotten" })
		r.tell(old, "in the old conversation")
		r.kill(updated)
		r.kill(old)
		updated = r.resume("after both were killed")
		r.tell(updated, "after the kill")
		updated.Close()

		r.Run("undo", "--lock", "mcp.lock").Want(0)
		undone := r.resume("after the undo")
		r.tell(undone, "undone")
		run("check").Want(0)
		r.Run("status").Without("edited", "two versions")

		// npx is about to replace its folder with the new release.
		run("pin", "--unfreeze").Want(0, "copied to npx's own folder")
		r.Run("uninstall", "--yes").Want(0)
		r.tell(undone, "in the last frozen conversation")
		undone.Close()
		testkit.Check(t, os.RemoveAll(r.Path("~/.mcptack")))
		r.resume("under npx again")
	})
}
