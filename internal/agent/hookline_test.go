package agent

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

// hookFile returns the text of an agent's hook settings after an install.
func hookFile(t *testing.T, a *Agent, m *Machine, before string, command HookCommand) string {
	t.Helper()
	syntax, _ := tree.SyntaxOf(a.Hook.File(m, ""))
	document, err := tree.Parse([]byte(before), syntax)
	if err == nil {
		document, err = document.Apply(a.AddHook(document.Root, command, m))
	}
	if err != nil {
		t.Fatal(err)
	}
	return string(document.Text)
}

func TestATeamsHookIsTheSameOnEverySystem(t *testing.T) {
	for _, a := range All() {
		if a.Hook == nil || a.Hook.IsScript() || a.Hook.projectFile == "" {
			continue
		}
		command := HookCommand{Binary: "mcptack", Agent: a.ID, Lock: "ann's locks/mcptack.lock", Skills: true}
		onLinux := hookFile(t, a, newMachine(t, "linux"), "", command)
		if onWindows := hookFile(t, a, newMachine(t, "windows"), "", command); onWindows != onLinux {
			t.Errorf("%s: Linux writes\n%s\nand Windows\n%s", a.ID, onLinux, onWindows)
		}
	}
}

func TestATeamsLineFailsClosedInSh(t *testing.T) {
	line := HookCommand{Binary: "mcptack", Agent: "gemini"}.failingClosed(newMachine(t, "linux"))
	for program, want := range map[string]int{
		"mcptack() { return 0; }": 0, "mcptack() { return 1; }": 2, "mcptack() { return 2; }": 2, "PATH=": 2,
	} {
		cmd := exec.Command("sh", "-c", program+"\n"+line)
		_ = cmd.Run()
		if got := cmd.ProcessState.ExitCode(); got != want {
			t.Errorf("after %s: exit %d, want %d", program, got, want)
		}
	}
}

func TestAnEarlierTeamsSkillHooksStayActiveOnLinux(t *testing.T) {
	for _, id := range []string{"claude", "gemini"} {
		a, m := Of(id), newMachine(t, "linux")
		earlier := HookCommand{Binary: "mcptack", Agent: id, Lock: "mcptack.lock", Skills: true, unixOnly: true}
		text := hookFile(t, a, m, "", earlier)
		if !strings.Contains(text, "--skills-only || sh -c") {
			t.Fatalf("this is not what earlier releases wrote:\n%s", text)
		}
		write(t, a.Hook.File(m, ""), text)
		if got := m.InstalledHooks(a)[0]; got.Obstacle != "" || got.SkillObstacle != "" {
			t.Errorf("%s on Linux: %+v", id, got)
		}
		m.OS = "windows"
		if got := m.InstalledHooks(a)[0]; got.SkillObstacle == "" {
			t.Errorf("%s on Windows: %+v", id, got)
		}
	}
}

func TestEarlierHooksOnWindowsAreFoundAndMended(t *testing.T) {
	const binary = "C:/Users/Ann O'Neil/mcptack.exe"
	const doubled = `\"` + binary + `\" hook `
	const called = `& 'C:/Users/Ann O''Neil/mcptack.exe' hook `
	const posix = `'C:\\Users\\Ann O'\"'\"'Neil\\mcptack.exe' hook `
	grouped := func(event, line string) string {
		return `{"hooks":{"` + event + `":[{"hooks":[{"type":"command","command":"` + line + `"}]}]}}`
	}
	for id, earlier := range map[string]string{
		"claude":   grouped("PreToolUse", doubled+"claude"),
		"codex":    grouped("PreToolUse", doubled+"codex"),
		"gemini":   grouped("BeforeTool", called+"gemini"),
		"cursor":   `{"hooks":{"beforeMCPExecution":[{"command":"` + doubled + `cursor"}]}}`,
		"windsurf": `{"hooks":{"pre_mcp_tool_use":[{"command":"` + doubled + `windsurf"}]}}`,
		"vscode": `{"hooks":{"PreToolUse":[{"command":"` + posix + `vscode || true",` +
			`"windows":"try { ` + called + `vscode } catch {}; exit 0"}]}}`,
	} {
		a, m := Of(id), newMachine(t, "windows")
		write(t, a.Hook.File(m, ""), earlier)
		got := m.InstalledHooks(a)
		if len(got) != 1 || strings.ReplaceAll(got[0].Binary, `\`, "/") != binary {
			t.Fatalf("%s: found %+v", id, got)
		}
		if got[0].Obstacle != hookIsNotForWindows {
			t.Errorf("%s: the obstacle is %q", id, got[0].Obstacle)
		}
		command := HookCommand{Binary: strings.ReplaceAll(binary, "/", `\`), Agent: id}
		write(t, a.Hook.File(m, ""), hookFile(t, a, m, earlier, command))
		if got := m.InstalledHooks(a); len(got) != 1 || got[0].Obstacle == hookIsNotForWindows {
			t.Errorf("%s after an install: %+v", id, got)
		}
	}
}

func TestCodexTrustsTheLineThatItRuns(t *testing.T) {
	hash := func(system string, unixOnly bool) string {
		m := newMachine(t, system)
		command := HookCommand{Binary: "mcptack", Agent: "codex", unixOnly: unixOnly}
		write(t, codexHook.File(m, ""), hookFile(t, Of("codex"), m, "", command))
		return codexHookHash(m.InstalledHooks(Of("codex"))[0].handler, m)
	}
	if hash("linux", false) != hash("linux", true) {
		t.Error("the line for Windows has cost a team its trust on Linux")
	}
	if hash("linux", false) == hash("windows", false) {
		t.Error("on Windows the trust is not bound to the line for Windows")
	}
}

func TestClinesEntryOnWindowsCarriesItsOwnQuotes(t *testing.T) {
	const file = ".cline/data/settings/cline_mcp_settings.json"
	m := newMachine(t, "windows")
	text := `{"mcpServers":{"my notes":{"command":"\"C:\\a b\\notes.exe\"","args":["\"c d\""]}}}`
	server := readOne(t, m, file, text)
	server.Agent = "cline"
	w, err := server.FitWrapper(Wrapper{Binary: `C:\bin\mcptack.exe`, Key: "my notes", Lock: `C:\R&D\l`}, m)
	if err != nil {
		t.Fatal(err)
	}
	edits, err := server.Wrap(w)
	if err != nil {
		t.Fatal(err)
	}
	document, _ := tree.Parse([]byte(text), tree.JSON)
	if document, err = document.Apply(edits); err != nil {
		t.Fatal(err)
	}
	args := document.Root.Get("mcpServers", "my notes", "args").Strings()
	want := []string{"guard", "--server", `"my notes"`, "--lock", `"C:\R&D\l"`, "--", `"C:\a b\notes.exe"`, `"c d"`}
	if !slices.Equal(args, want) {
		t.Errorf("the arguments are %q", args)
	}
	if now := Reread(document.Root, server)[0]; !now.SameAs(server) || !now.Guard.Equal(w) {
		t.Errorf("it reads back as %+v with %+v", now, now.Guard)
	}
	if _, err := server.FitWrapper(Wrapper{Binary: `C:\no short name\mcptack.exe`}, m); err == nil {
		t.Error("a program that cmd would not find was accepted")
	}
}
