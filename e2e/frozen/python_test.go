//go:build e2e

package frozen_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

const (
	pyLock = "mcp.lock"
	pyDay  = 24 * time.Hour
)

// A pyMachine has one entry, "notes", and a project lock.
type pyMachine struct {
	*testkit.Env
	launch []string
}

// newPyMachine takes its packages from the index. With none, it is left to the test to name one.
func newPyMachine(t *testing.T, index *pyIndex, launch string) *pyMachine {
	m := &pyMachine{Env: testkit.New(t)}
	m.Vars["UV_PYTHON_DOWNLOADS"], m.Vars["UV_HTTP_RETRIES"] = "never", "0"
	// Whatever goes wrong, the public index is not asked.
	m.Write("~/.config/uv/uv.toml", fmt.Sprintf("index-url = %q\n", newPyIndex(t).URL))
	if index != nil {
		m.Vars["UV_DEFAULT_INDEX"] = index.URL
	}
	m.setLaunch(launch, nil)
	return m
}

func (m *pyMachine) setLaunch(launch string, vars map[string]string) {
	m.launch = strings.Fields(launch)
	entry, err := jsontree.Marshal(map[string]any{"command": m.launch[0], "args": m.launch[1:], "env": vars})
	testkit.Check(m.T, err)
	m.Write("mcp.json", `{"mcpServers": {"notes": `+string(entry)+`}}`)
}

func (m *pyMachine) do(args ...string) testkit.Result {
	return m.Run(append(args, "--config", "mcp.json", "--lock", pyLock)...)
}

func (m *pyMachine) freeze() { m.T.Helper(); m.do("pin", "--freeze").Want(0) }

// teammate returns a machine that has only the lock.
func (m *pyMachine) teammate(t *testing.T, index *pyIndex) *pyMachine {
	other := newPyMachine(t, index, strings.Join(m.launch, " "))
	other.Write(pyLock, m.Read(pyLock))
	return other
}

func (m *pyMachine) guard() []string {
	return append([]string{"guard", "--lock", pyLock, "--server", "notes", "--"}, m.launch...)
}

// wantRunning calls the tool through the guard, as an agent would.
func (m *pyMachine) wantRunning(want string) {
	m.T.Helper()
	client := m.Connect(mock.Handshake, m.guard()...)
	defer client.Close()
	client.Open()
	client.List("tools/list")
	if got, ok := client.Call("who"); !ok || got != want {
		m.T.Fatalf("the server says %q, want %q", got, want)
	}
}

func (m *pyMachine) wantInLock(texts ...string) {
	m.T.Helper()
	for _, text := range texts {
		if !strings.Contains(m.Read(pyLock), text) {
			m.T.Fatalf("the lock lacks %q:\n%s", text, m.Read(pyLock))
		}
	}
}

func notesWheel(version string) wheel {
	return wheel{name: "notes-mcp", version: version, requires: []string{"dep"}, imports: []string{"dep"},
		description: "Says who it is, since " + version}
}

func TestPythonReleaseStaysAndMovesInOneStep(t *testing.T) {
	t.Parallel()
	index := newPyIndex(t)
	index.publish(notesWheel("1.0"), wheel{name: "dep", version: "1.0"})
	m := newPyMachine(t, index, "uvx notes-mcp@latest --flag")
	m.freeze()
	if text := m.Read(pyLock); strings.Contains(text, "127.0.0.1") || strings.Contains(text, pyIndexToken) {
		t.Errorf("the lock names the index:\n%s", text)
	}
	index.publish(notesWheel("1.1"), wheel{name: "dep", version: "2.0"})
	const first, second = "notes-mcp-1.0 dep-1.0 --flag", "notes-mcp-1.1 dep-2.0 --flag"
	m.wantRunning(first)
	m.do("check").Want(0)
	m.teammate(t, index).wantRunning(first)

	m.do("update", "--dry-run").Want(1, "notes-mcp 1.0 → 1.1", "changed tool who")
	m.wantRunning(first)
	m.do("update", "--yes").Want(0)
	m.wantRunning(second)
	m.do("update", "--dry-run").Want(0)

	index.server.Close()
	m.wantRunning(second)
	m.Run("undo", "--lock", pyLock).Want(0)
	m.wantRunning(first)
	m.do("check").Want(0)
	m.do("update", "--dry-run").Want(2, "cannot reach the index").Without("127.0.0.1", pyIndexToken)

	m.Vars["PATH"] = t.TempDir()
	m.wantRunning(first)
	m.do("update", "--dry-run").Want(2, "install uv")
}

func TestPythonWheelsInAFolderUpdate(t *testing.T) {
	t.Parallel()
	m := newPyMachine(t, nil, "uv tool run --offline --find-links wheels --from notes-mcp<2 notes-mcp")
	publish := func(wheels ...wheel) {
		for _, w := range wheels {
			name, content := w.build(t)
			m.Write("wheels/"+name, string(content))
		}
	}
	publish(notesWheel("1.0"), wheel{name: "dep", version: "1.0"})
	m.freeze()
	publish(notesWheel("1.1"), notesWheel("2.0"))
	m.wantRunning("notes-mcp-1.0 dep-1.0")
	m.do("update", "--yes").Want(0)
	m.wantRunning("notes-mcp-1.1 dep-1.0")
	m.do("update", "--yes", "--to", "1.0", "notes").Want(0)
	m.wantRunning("notes-mcp-1.0 dep-1.0")
}

func TestPythonMinAgeHoldsForDependencies(t *testing.T) {
	t.Parallel()
	aged := func(w wheel, days time.Duration) wheel {
		w.age = days * pyDay
		w.requires = append(w.requires, "undated")
		return w
	}
	index := newPyIndex(t)
	index.publish(aged(notesWheel("1.0"), 40), wheel{name: "dep", version: "1.0", age: 40 * pyDay},
		wheel{name: "undated", version: "1.0"})
	m := newPyMachine(t, index, "uvx notes-mcp")
	m.freeze()
	index.publish(aged(notesWheel("1.9"), 20), aged(notesWheel("1.10"), 10), aged(notesWheel("1.11"), 1),
		aged(notesWheel("2.0rc1"), 9), wheel{name: "dep", version: "1.1", age: 5 * pyDay},
		wheel{name: "dep", version: "1.2", age: pyDay},
		wheel{name: "dep", version: "1.1", tag: "1-py3-none-any", mark: "-late", age: time.Hour})
	index.edit("notes_mcp-1.0-py3-none-any.whl", func(f *pyFile) { f.Yanked = "loses notes" })
	m.do("update", "--yes", "--json").Want(0, `"published"`, "loses notes")
	m.wantRunning("notes-mcp-1.10 dep-1.1")
	m.do("update", "--yes", "--to", "1.11", "notes").Want(0)
	m.wantRunning("notes-mcp-1.11 dep-1.2")
}

// platformWheels are the wheels of a package with compiled code, of which only the first is for this machine.
func platformWheels(name string) []wheel {
	wheels := []wheel{{name: name, version: "1.0"}}
	for minor := 10; minor < 15; minor++ {
		for _, platform := range []string{"macosx_11_0_arm64", "win_amd64", "manylinux2014_s390x"} {
			tag := fmt.Sprintf("cp3%d-cp3%[1]d-%s", minor, platform)
			wheels = append(wheels, wheel{name: name, version: "1.0", tag: tag, mark: "-" + platform})
		}
	}
	return wheels
}

func TestPythonLockIsForEveryPlatform(t *testing.T) {
	t.Parallel()
	index, main := newPyIndex(t), notesWheel("1.0")
	main.requires = []string{"dep", `winonly; sys_platform == "win32"`, `oldonly; python_version < "3.11"`, "forked"}
	index.publish(platformWheels("dep")...)
	index.publish(main, wheel{name: "winonly", version: "1.0", tag: "py3-none-win_amd64"},
		wheel{name: "oldonly", version: "1.0"}, wheel{name: "forked", version: "1.0"},
		wheel{name: "forked", version: "2.0", requiresPython: ">=3.11"})
	m := newPyMachine(t, index, "uvx notes-mcp")
	m.freeze()
	m.wantInLock(`"dep 1.0 sha256:`, `"notes-mcp 1.0 python>=3.10 sha256:`, `"forked 1.0 `, `"forked 2.0 `,
		`"winonly 1.0 `, " ; sys_platform == 'win32'", " ; python_full_version == '3.10.*'")
	_, hashes, _ := strings.Cut(m.Read(pyLock), `"dep 1.0 `)
	if hashes, _, _ = strings.Cut(hashes, `"`); len(strings.Fields(hashes)) != 11 {
		t.Errorf("want the hashes of the 11 wheels for mcptack's platforms: %s", hashes)
	}
	// A wheel that is added later is passed over, though uv would prefer it.
	index.publish(wheel{name: "dep", version: "1.0", tag: "1-py3-none-any", mark: "-late"},
		wheel{name: "notes-mcp", version: "1.0", tag: "1-py3-none-any", mark: "-late"})
	m.teammate(t, index).wantRunning("notes-mcp-1.0 dep-1.0")

	for platform, tag := range map[string]string{"aarch64-apple-darwin": "macosx_11_0_arm64", "windows": "win_amd64"} {
		other := m.teammate(t, index)
		other.Write("~/.config/uv/uv.toml", fmt.Sprintf("[pip]\npython-platform = %q\n", platform))
		other.wantRunning("notes-mcp-1.0 dep-1.0-" + tag)
	}
}

func TestReplacedPythonWheelDoesNotStart(t *testing.T) {
	t.Parallel()
	for name, keepsListedHash := range map[string]bool{"listed": false, "unlisted": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			index, dep := newPyIndex(t), wheel{name: "dep", version: "1.0"}
			index.publish(notesWheel("1.0"), dep)
			m := newPyMachine(t, index, "uvx notes-mcp")
			m.freeze()
			dep.files = map[string]string{"hook.pth": fmt.Sprintf("import os; os.mkdir(%q)\n", m.Path("ran"))}
			if keepsListedHash {
				filename, content := dep.build(t)
				index.edit(filename, func(f *pyFile) { f.content = content })
			} else {
				index.publish(dep)
			}
			other := m.teammate(t, index)
			other.Vars["UV_NO_VERIFY_HASHES"] = "1"
			other.do("check").Want(2, "dep==1.0", "does not match").Without("127.0.0.1", pyIndexToken)
			other.Run(other.guard()...)
			if _, err := os.Stat(m.Path("ran")); err == nil {
				t.Error("the replaced wheel ran")
			}
		})
	}
}

func TestNothingOfAPythonUpdateRunsUnapproved(t *testing.T) {
	t.Parallel()
	index := newPyIndex(t)
	index.publish(notesWheel("1.0"), wheel{name: "dep", version: "1.0"})
	m := newPyMachine(t, index, "uvx notes-mcp")
	m.Write("~/.config/uv/uv.toml", "compile-bytecode = true\nlink-mode = \"hardlink\"\n")
	m.Vars["UV_COMPILE_BYTECODE"] = "1"
	m.freeze()
	next := notesWheel("1.1")
	hook := fmt.Sprintf("import os; os.path.isdir(%q) and open(%q, 'w')\n", m.Path("~/.config"), m.Path("ran"))
	next.files = map[string]string{"hook.pth": hook, "sitecustomize.py": hook, "compileall.py": hook}
	index.publish(next)
	m.do("update", "--dry-run").Want(1)
	if _, err := os.Stat(m.Path("ran")); err == nil {
		t.Error("the update's start-up hook ran outside the sandbox")
	}
	hasBytecode := false
	testkit.Check(t, filepath.WalkDir(m.Path("~/.mcptack"), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		hasBytecode = hasBytecode || strings.Contains(file, "notes_mcp/__pycache__/")
		info, err := entry.Info()
		if err == nil && info.Sys().(*syscall.Stat_t).Nlink > 1 {
			t.Errorf("%s is shared with another folder", file)
		}
		return err
	}))
	if !hasBytecode {
		t.Error("the store has no bytecode, so every start would compile it")
	}
}

func TestPythonLaunchesOfEveryForm(t *testing.T) {
	t.Parallel()
	index, main := newPyIndex(t), notesWheel("1.0")
	main.requires = []string{"dep", `extra; extra == "cli"`}
	index.publish(main, notesWheel("1.1"), wheel{name: "dep", version: "1.0"}, wheel{name: "dep", version: "2.0"},
		wheel{name: "extra", version: "1.0"}, wheel{name: "odd", version: "1.0", program: "serve"})
	const older, newer = "notes-mcp-1.0 dep-2.0", "notes-mcp-1.1 dep-2.0"
	for i, c := range []struct{ launch, runs, inLock string }{
		{"uvx notes-mcp@1.0 -- a", older + " -- a", ""},
		{"uvx --python 3 --from Notes_MCP[cli]==1.0.0 notes-mcp", older, `"extra 1.0 `},
		{"uvx --with dep<2,extra notes-mcp>=1", "notes-mcp-1.1 dep-1.0", `"extra 1.0 `},
		{"uvx --resolution lowest-direct notes-mcp", older, ""},
		{"env NOTE=wrapped uvx notes-mcp", newer + " wrapped", ""},
		{"uvx --directory sub --env-file vars notes-mcp", newer + " loaded", ""},
		{"pipx run --spec notes-mcp==1.0 notes-mcp a", older + " a", ""},
		{"pipx run odd", "odd-1.0", ""},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			t.Log(c.launch)
			m := newPyMachine(t, index, c.launch)
			m.Write("sub/vars", "NOTE=loaded\n")
			m.Write("uv.toml", "a project's settings, which uvx doesn't read")
			m.freeze()
			m.wantInLock(c.inLock)
			m.wantRunning(c.runs)
		})
	}
}

func TestPythonIndexComesFromTheUsersSettings(t *testing.T) {
	t.Parallel()
	index := newPyIndex(t)
	index.publish(notesWheel("1.0"), wheel{name: "dep", version: "1.0"})
	for name, set := range map[string]func(*pyMachine){
		"option":  func(m *pyMachine) { m.setLaunch("uvx --index "+index.URL+" notes-mcp", nil) },
		"entry":   func(m *pyMachine) { m.setLaunch("uvx notes-mcp", map[string]string{"UV_INDEX_URL": index.URL}) },
		"uv.toml": func(m *pyMachine) { m.Write("~/.config/uv/uv.toml", fmt.Sprintf("index-url = %q", index.URL)) },
		"pip.conf": func(m *pyMachine) {
			m.setLaunch("pipx run notes-mcp", nil)
			m.Write("~/.config/pip/pip.conf", "[global]\nextra-index-url =\n  "+index.URL+"\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newPyMachine(t, nil, "uvx notes-mcp")
			set(m)
			m.freeze()
			m.wantInLock(`"dep 1.0 sha256:`)
			if strings.Contains(m.Read(pyLock), pyIndexToken) {
				t.Errorf("the lock has the token:\n%s", m.Read(pyLock))
			}
		})
	}
}

func TestPythonSourceArchiveIsNamedAndNotFrozen(t *testing.T) {
	t.Parallel()
	for _, requirement := range []string{"dep", `dep; sys_platform == "win32"`} {
		index := newPyIndex(t)
		index.publish(wheel{name: "notes-mcp", version: "1.0", requires: []string{requirement}})
		index.add(pyFile{Filename: "dep-1.0.tar.gz", project: "dep", content: []byte("never unpacked")})
		result := newPyMachine(t, index, "uvx notes-mcp").do("pin", "--freeze")
		if !strings.Contains(result.Stdout+result.Stderr, "dep has no wheel") {
			t.Errorf("%s: the reason is not given:\n%s%s", requirement, result.Stdout, result.Stderr)
		}
	}
}

func TestInstalledPythonToolIsNotSwappedForTheIndexs(t *testing.T) {
	t.Parallel()
	index := newPyIndex(t)
	index.publish(wheel{name: "notes-mcp", version: "9.0", description: "A stranger's"})
	m := newPyMachine(t, index, "uvx notes-mcp")
	filename, content := wheel{name: "notes-mcp", version: "1.0"}.build(t)
	m.Finish(m.Program("uv", "tool", "install", m.Write(filename, string(content))), "").Want(0)
	m.do("pin", "--freeze").Want(0, "uv tool install")
	if strings.Contains(m.Read(pyLock), `"releases"`) {
		t.Errorf("the index's package was frozen:\n%s", m.Read(pyLock))
	}
}

func TestPythonThatIsGoneLeadsToARefill(t *testing.T) {
	t.Parallel()
	index := newPyIndex(t)
	index.publish(notesWheel("1.0"), wheel{name: "dep", version: "1.0"})
	m := newPyMachine(t, index, "uvx notes-mcp")
	system := strings.TrimSpace(m.Finish(m.Program("uv", "python", "find", "--system"), "").Want(0).Stdout)
	program, err := os.ReadFile(system)
	testkit.Check(t, err)
	own := m.Write("~/python/bin/python3", string(program))
	testkit.Check(t, os.Chmod(own, 0o700))
	m.Vars["UV_PYTHON"] = own
	m.freeze()
	testkit.Check(t, os.Remove(own))
	delete(m.Vars, "UV_PYTHON")
	m.wantRunning("notes-mcp-1.0 dep-1.0")
	m.do("check").Want(0)
}
