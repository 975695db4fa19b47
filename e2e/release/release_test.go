//go:build e2e && linux

// Package release_test installs mcptack as users do, and protects a real server with the result.
package release_test

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// clone commits the source as it stands to a repository of its own, and returns two clones of that.
func clone(t *testing.T) (first, second string) {
	e := testkit.New(t)
	git := func(args ...string) {
		t.Helper()
		argv := []string{"git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "safe.directory=*"}
		e.Finish(e.Program(append(argv, args...)...), "").Want(0)
	}
	git("init", "--bare", "origin.git")
	git("--git-dir", e.Path("origin.git"), "--work-tree", testkit.Root(), "add", "--all")
	git("--git-dir", e.Path("origin.git"), "--work-tree", testkit.Root(), "commit", "--message", "Release")
	git("clone", "file://"+e.Path("origin.git"), "first")
	git("clone", "file://"+e.Path("origin.git"), "elsewhere/second")
	return e.Path("first"), e.Path("elsewhere/second")
}

// release builds the archives of a checkout, and returns their checksums. Each target takes over a minute to compile,
// so it leaves out three whose system and processor the others cover.
func release(t *testing.T, dir string) []byte {
	const targets = "    goarch: [amd64, arm64]\n"
	other := map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]
	ignored := "    ignore: [{goos: darwin, goarch: amd64}, {goos: windows, goarch: arm64},\n" +
		"      {goos: linux, goarch: " + other + "}]\n"
	config := filepath.Join(dir, ".goreleaser.yaml")
	fewer := bytes.Replace(read(t, config), []byte(targets), []byte(targets+ignored), 1)
	testkit.Check(t, os.WriteFile(config, fewer, 0o600))
	testkit.Tool(t, dir, "goreleaser", "release", "--snapshot", "--clean")
	return read(t, filepath.Join(dir, "dist", "checksums.txt"))
}

func TestRelease(t *testing.T) {
	first, second := clone(t)
	checksums := release(t, first)
	artifact := func(t *testing.T, pattern string) string {
		found, _ := filepath.Glob(filepath.Join(first, "dist", "mcptack_*_"+pattern))
		if len(found) != 1 {
			t.Fatalf("the release has %d files for %s", len(found), pattern)
		}
		return found[0]
	}
	here := "linux_" + runtime.GOARCH

	t.Run("has every file with its checksum", func(t *testing.T) {
		for _, name := range []string{
			here + ".tar.gz", here + ".deb", "darwin_arm64.tar.gz", "windows_amd64.zip",
		} {
			path := artifact(t, name)
			line := fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(read(t, path)), filepath.Base(path))
			if !bytes.Contains(checksums, line) {
				t.Errorf("checksums.txt lacks %s", line)
			}
		}
	})
	t.Run("is reproducible", func(t *testing.T) {
		if again := release(t, second); !bytes.Equal(again, checksums) {
			t.Errorf("one build gave\n%s\nand another\n%s", checksums, again)
		}
	})
	t.Run("from the archive", func(t *testing.T) {
		e := testkit.New(t)
		e.Finish(e.Program("tar", "-xzvf", artifact(t, here+".tar.gz")), "").
			Want(0, "LICENSE", "README.md", "docs/protect/guard.md", "docs/images/review.png",
				"man/mcptack-guard.1", "completions/mcptack.bash")
		binary, err := elf.Open(e.Path("mcptack"))
		testkit.Check(t, err)
		defer binary.Close()
		if binary.Section(".interp") != nil {
			t.Error("the binary is not static")
		}
		protectAndUndo(e, e.Path("mcptack"))
	})
	t.Run("from the deb", func(t *testing.T) {
		e := testkit.New(t)
		e.Finish(e.Program("dpkg-deb", "--vextract", artifact(t, here+".deb"), "root"), "").
			Want(0, "usr/share/man/man1/mcptack.1",
				"bash-completion/completions/mcptack", "zsh/vendor-completions/_mcptack")
		protectAndUndo(e, e.Path("root/usr/bin/mcptack"))
	})
	t.Run("from a clone", func(t *testing.T) {
		e := testkit.New(t)
		testkit.Tool(t, second, "env", "GOBIN="+e.Path("bin"), "go", "install", "./cmd/mcptack")
		testkit.Check(t, os.RemoveAll(second))
		protectAndUndo(e, e.Path("bin/mcptack"))
	})
}

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	testkit.Check(t, err)
	return data
}

type entry struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

type settings struct {
	Servers map[string]entry `json:"mcpServers"`
}

// protectAndUndo goes through the first run, calls the server as the agent now would, and uninstalls.
func protectAndUndo(e *testkit.Env, binary string) {
	const pkg, file = "@modelcontextprotocol/server-memory", "~/.cursor/mcp.json"
	server := testkit.Offline("node", filepath.Join(testkit.NPM(e.T, pkg+"@2026.8.31"), pkg, "dist", "index.js"))
	original, err := jsontree.Marshal(settings{map[string]entry{"memory": {server[0], server[1:]}}})
	testkit.Check(e.T, err)
	e.Write(file, string(original))
	e.Mcptack = binary
	e.Vars["NO_COLOR"] = "1"
	e.Vars["MEMORY_FILE_PATH"] = e.Path("memory.jsonl")
	e.FirstRun().Want(0, "9 tools", "1 guarded")

	var installed settings
	testkit.Check(e.T, jsontree.Unmarshal([]byte(e.Read(file)), &installed))
	e.Mcptack = installed.Servers["memory"].Command
	agent := e.Connect(mock.Handshake, installed.Servers["memory"].Args...)
	agent.Open()
	if text, ok := agent.Call("read_graph"); !ok || len(agent.List("tools/list")) != 9 {
		e.T.Errorf("through the guard, the call gave %q", text)
	}
	agent.Close()

	e.Mcptack = binary
	e.Run("log").Want(0, "memory.read_graph")
	e.Run("uninstall", "--yes").Want(0)
	if got := e.Read(file); got != string(original) {
		e.T.Errorf("after the uninstall, the settings are %s", got)
	}
}
