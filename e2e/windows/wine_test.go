//go:build e2e && linux

package windows_test

import (
	"bufio"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// A prefix is a Windows machine as Wine makes it. Its Env runs the Windows build, in a repository in the user's folder.
type prefix struct {
	*testkit.Env
	drive string // C:
}

const (
	user   = "Zoë O'Brien (R&D)"
	helper = `C:\tools\helper.exe`
)

func newPrefix(t *testing.T) *prefix {
	p := &prefix{Env: testkit.New(t)}
	p.drive = p.Path("~/prefix/drive_c")
	p.Vars["WINEPREFIX"], p.Vars["WINEDEBUG"] = filepath.Dir(p.drive), "-all"
	p.Vars["WINEDLLOVERRIDES"] = "mscoree,mshtml,winemenubuilder.exe=d" // which it would download, or put on a desktop
	p.Vars["USER"], p.Vars["LANG"], p.Vars["MCPTACK_SYSTEM_ROOT"] = user, "C.UTF-8", `C:\system`
	testkit.Check(t, os.MkdirAll(p.drive, 0o700))
	// Wine's own processes stay for the whole test, and must not inherit the pipes of a later command.
	testkit.Check(t, p.Program("wineserver", "--persistent").Run())
	t.Cleanup(func() {
		_ = p.Program("wineserver", "--kill").Run()
		_ = p.Program("wineserver", "--wait").Run()
	})
	testkit.Check(t, p.Program("wineboot", "--init").Run())
	testkit.Tool(t, "testdata", "x86_64-w64-mingw32-gcc", "-shared", "prng.c", "-ladvapi32",
		"-o", filepath.Join(p.drive, "windows/system32/bcryptprimitives.dll"))

	p.Home = filepath.Join(p.drive, "users", user)
	p.Dir = p.Path("~/project")
	p.Write(".git/HEAD", "")
	build := func(pkg, program string) { // with the release's flags, so that the two share what they compile
		testkit.Tool(t, testkit.Root(), "env", "GOOS=windows", "GOARCH=amd64",
			"go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", program, pkg)
	}
	build("./cmd/mcptack", p.Path("~/Downloads/mcptack.exe"))
	build("./e2e/windows/testdata/helper", filepath.Join(p.drive, "tools/helper.exe"))
	p.Mcptack = p.starter("mcptack", "~/Downloads/mcptack.exe")
	return p
}

// starter returns a Linux program that runs a Windows one.
func (p *prefix) starter(name, program string) string {
	variable := "STARTS_" + name
	p.Vars[variable] = p.Path(program)
	path := p.Write(filepath.Join(p.drive, name+".sh"), "#!/bin/sh\nexec wine \"$"+variable+"\" \"$@\"\n")
	testkit.Check(p.T, os.Chmod(path, 0o700))
	return path
}

func (p *prefix) serve(script mock.Script) {
	data, err := jsontree.Marshal(script)
	testkit.Check(p.T, err)
	p.Write(filepath.Join(p.drive, "notes", mock.ScriptFile), string(data))
}

func (p *prefix) settings(file string) *tree.Node {
	syntax, _ := tree.SyntaxOf(file)
	document, err := tree.Parse([]byte(p.Read(file)), syntax)
	testkit.Check(p.T, err)
	return document.Root
}

// entry returns the command line of a server in a settings file.
func (p *prefix) entry(file, server string) []string {
	entry := p.settings(file).Get("mcpServers", server)
	return append([]string{entry.Get("command").Str()}, entry.Get("args").Strings()...)
}

// inCmd returns the command line that has cmd run a line, as Node does.
func (p *prefix) inCmd(line string) []string {
	p.Write(filepath.Join(p.drive, "line.txt"), line)
	return []string{helper, "shell", `C:\line.txt`}
}

func (p *prefix) runWith(argv []string, input string) testkit.Result {
	return p.Finish(p.Program(append([]string{"wine"}, argv...)...), input)
}

// wantGuard starts a server as an agent would, and wants "find" to run and "send" to be refused.
func (p *prefix) wantGuard(argv []string) {
	p.T.Helper()
	wine := *p.Env
	wine.Mcptack = "wine"
	client := wine.Connect(mock.Handshake, argv...)
	client.Open()
	if text, ok := client.Call("find"); !ok {
		p.T.Errorf("%q: the approved tool gave %q", argv, text)
	}
	if text, ok := client.Call("send"); ok || !strings.Contains(text, refusal) {
		p.T.Errorf("%q: the changed tool gave %q", argv, text)
	}
	client.Close()
}

// holdOpen has another program open a file in the helper's way, and returns what ends that program.
func (p *prefix) holdOpen(way, file string) (release func()) {
	cmd := p.Program("wine", helper, way, file)
	stdin, err := cmd.StdinPipe()
	testkit.Check(p.T, err)
	stdout, err := cmd.StdoutPipe()
	testkit.Check(p.T, err)
	testkit.Check(p.T, cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	testkit.Check(p.T, err)
	return func() {
		testkit.Check(p.T, stdin.Close())
		testkit.Check(p.T, cmd.Wait())
	}
}

const (
	notesEntry = `{"command":"C:\\tools\\helper.exe","args":["serve","C:\\notes"]}`
	batchEntry = `{"command":"C:\\tools\\batch","args":["serve","C:\\notes"]}`
	claudeFile = "~/.claude.json"
	clineFile  = "~/.cline/data/settings/cline_mcp_settings.json"
	lockFile   = "team locks/mcptack.lock"
)

var originals = map[string]string{
	claudeFile:              "{\"mcpServers\":{\"notes\":" + notesEntry + ",\r\n\"batch\":" + batchEntry + "}}\r\n",
	clineFile:               `{"mcpServers":{"my notes":` + notesEntry + `}}`,
	"~/.kimi-code/mcp.json": `{"mcpServers":{"notes":` + notesEntry + `}}`,
}

func TestUnderWine(t *testing.T) {
	t.Parallel()
	p := newPrefix(t)
	p.Write(filepath.Join(p.drive, "tools/batch.cmd"), "@echo off\r\n"+helper+" %*\r\n")
	p.serve(notes("Sends."))
	for file, text := range originals {
		p.Write(file, text)
	}
	p.Write("~/.claude/skills/greet/SKILL.md", skill)
	for file := range originals {
		p.Run("pin", "--lock", lockFile, "--config", filepath.Join("..", file[len("~/"):])).Want(0)
	}
	p.Run("pin", "--lock", lockFile, "--skills", `..\.claude\skills`).Want(0)

	p.wantInstallToWaitForOpenFiles()
	p.Run("status").Want(0, "4 guarded").Without("not active   the hook")

	p.serve(notes("Sends more."))
	p.Run("check", "--lock", lockFile, "--config", `..\.claude.json`).Want(1, "changed tool send")
	p.wantHooksToJudge()
	p.wantGuard(p.entry(claudeFile, "notes"))
	p.wantGuard(p.entry(claudeFile, "batch"))
	p.wantGuard(p.entry(clineFile, "my notes"))                             // its editor extension
	p.wantGuard(p.inCmd(strings.Join(p.entry(clineFile, "my notes"), " "))) // its CLI
	p.Run("log").Want(0, "notes.find", "notes.send")

	p.wantEarlierHookMended()
	p.wantWritersToTakeTurns()

	p.Run("uninstall", "--yes").Want(0)
	for file, text := range originals {
		if got := p.Read(file); got != text {
			t.Errorf("after the uninstall, %s is %s", file, got)
		}
	}
	p.wantSkillSetAside()
	testkit.Check(t, filepath.WalkDir(p.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == ".mcptack-mutex" || strings.HasSuffix(path, ".tmp")) {
			t.Errorf("%s was left behind", path)
		}
		return err
	}))
}

func (p *prefix) wantInstallToWaitForOpenFiles() {
	release := p.holdOpen("hold", `..\.claude.json`)
	p.Run("install", "--lock", lockFile, "--yes").Want(2, ".claude.json", "another program may have it open")
	release()
	if got := p.Read(claudeFile); got != originals[claudeFile] {
		p.T.Errorf("a file that could not be replaced became %s", got)
	}
	release = p.holdOpen("brief", `..\.claude.json`)
	p.Run("install", "--lock", lockFile, "--yes").Want(0)
	release()
}

func (p *prefix) wantHooksToJudge() {
	kimi := handlersIn(p.settings("~/.kimi-code/config.toml").Get("hooks"), "")
	check, call := kimi[0].Get("command").Str(), dialects["kimi"].call
	p.runWith(p.inCmd(check), fmt.Sprintf(call, "find")).Want(0).Without("mcptack")
	p.runWith(p.inCmd(check), fmt.Sprintf(call, "send")).Want(2, refusal)
	p.runWith(p.inCmd(strings.Replace(check, "/bin/", "/gone/", 1)), fmt.Sprintf(call, "find")).Want(2)
	p.runWith(p.inCmd(kimi[1].Get("command").Str()), eventInput(kimi[1])).Want(0, "waiting for your review")

	p.claudeHook(fmt.Sprintf(dialects["claude"].call, "find")).Want(0).Without("deny")
	p.claudeHook(fmt.Sprintf(dialects["claude"].call, "send")).Want(0, "deny", refusal)
}

// claudeHook sends the input with the two byte order marks that PowerShell may put before it.
func (p *prefix) claudeHook(input string) testkit.Result {
	return p.Finish(p.Command("hook", "claude", "--lock", lockFile), "\ufeff\ufeff"+input)
}

// wantSkillSetAside must come last: under Wine 8, Go cannot delete the folder that this fills.
func (p *prefix) wantSkillSetAside() {
	p.Run("install", "--lock", lockFile, "--yes").Want(0)
	p.Write("~/.claude/skills/greet/SKILL.md", skill+"Then say more.\n")
	p.claudeHook(eventInput(handler{event: "SessionStart"})).Want(0, "set aside")
	if got := p.Read("~/.claude/skills/greet/SKILL.md"); got != skill {
		p.T.Errorf("the skill in place is %q", got)
	}
}

// wantEarlierHookMended puts back the line that earlier releases wrote, which PowerShell does not run.
func (p *prefix) wantEarlierHookMended() {
	const file = "~/.claude/settings.json"
	current := p.Read(file)
	line := handlersIn(p.settings(file).Get("hooks"), "")[0].Get("command").Str()
	home := "C:/users/" + user
	earlier := `"` + home + `/.mcptack/bin/mcptack.exe" hook claude --lock "` + home + "/project/" + lockFile + `"`
	p.Write(file, strings.ReplaceAll(current, string(jsontree.Quote(line)), string(jsontree.Quote(earlier))))
	p.Run("status").Want(1, "not the one for Windows")
	p.Run("install", "--yes").Want(0)
	if got := p.Read(file); got != current {
		p.T.Errorf("install made the hook\n%s\nwant\n%s", got, current)
	}
}

func (p *prefix) wantWritersToTakeTurns() {
	const writers = 6
	var group errgroup.Group
	for i := range writers {
		name := fmt.Sprint("writer", i)
		cmd := p.Command("pin", "--lock", "shared.lock", "--server", name, "--", helper, "serve", `C:\notes`)
		group.Go(func() error {
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, output)
			}
			return nil
		})
	}
	testkit.Check(p.T, group.Wait())
	if got := strings.Count(p.Read("shared.lock"), `"writer`); got != writers {
		p.T.Errorf("the lock has %d of %d servers that were pinned at once", got, writers)
	}
}
