//go:build unix

package hook

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

// skilled is a machine on which one agent has the pinned skill "notes".
type skilled struct {
	*testkit.Env
	agent, folder, lock string
}

const (
	approvedSkill  = "---\nname: notes\ndescription: Take notes.\n---\nWrite it down.\n"
	newBody        = approvedSkill + "UNAPPROVED\n"
	newDescription = "---\nname: notes\ndescription: UNAPPROVED\n---\nWrite it down.\n"

	setAside = "The new files are set aside"
	stopped  = "must not go on"
)

func newSkilled(t *testing.T, id string) *skilled {
	t.Parallel()
	s := &skilled{Env: testkit.New(t), agent: id, folder: "~/.agents/skills/notes/"}
	if id == "claude" {
		s.folder = "~/.claude/skills/notes/"
	}
	s.lock = s.Path("team.lock")
	s.Write(s.folder+"SKILL.md", approvedSkill)
	s.pin(s.folder)
	return s
}

func (s *skilled) pin(folder string, flags ...string) {
	s.Run(append([]string{"pin", "--lock", s.lock, "--skills", s.Path(folder)}, flags...)...).Want(0)
}

// pinPlugin gives Claude Code a plugin with a subagent, a skill, and a hook for an event.
func (s *skilled) pinPlugin(event string) (folder string) {
	folder = "~/.claude/plugins/cache/market/kit/1/"
	s.Write("~/.claude/plugins/installed_plugins.json",
		fmt.Sprintf(`{"version":2,"plugins":{"kit@market":[{"installPath":%q}]}}`, s.Path(folder)))
	s.Write(folder+".claude-plugin/plugin.json", `{"name":"kit","version":"1"}`)
	s.Write(folder+"hooks/hooks.json", `{"hooks":{"`+event+`":[]}}`)
	s.Write(folder+"agents/helper.md", approvedSkill)
	s.Write(folder+"skills/notes/SKILL.md", approvedSkill)
	s.pin(folder)
	return folder
}

// A standIn is a process that runs hooks through a shell, as an agent does.
type standIn struct {
	*skilled
	flags   string
	in      io.Writer
	replies *bufio.Reader
}

func (s *skilled) launch(flags ...string) *standIn {
	self, err := os.Executable()
	testkit.Check(s.T, err)
	cmd := s.Program(self)
	cmd.Env = append(cmd.Env, "STAND_IN=1")
	in, err := cmd.StdinPipe()
	testkit.Check(s.T, err)
	out, err := cmd.StdoutPipe()
	testkit.Check(s.T, err)
	testkit.Check(s.T, cmd.Start())
	s.T.Cleanup(func() { _, _ = in.Close(), cmd.Wait() })
	time.Sleep(20 * time.Millisecond) // a process's start is known to 10 ms
	return &standIn{s, strings.Join(flags, " "), in, bufio.NewReader(out)}
}

// send runs the hook on an agent's input for an event, and checks that the reply has each text, or is a bare pass.
func (a *standIn) send(event, session, source string, texts ...string) {
	a.T.Helper()
	captured, err := os.ReadFile(filepath.Join("testdata", "skills", a.agent+"-"+event+".json"))
	testkit.Check(a.T, err)
	input := strings.NewReplacer("SESSION", session, "SOURCE", source, "/home/user/project", a.Dir,
		"/home/user", a.Home).Replace(string(captured))
	line := fmt.Sprintf("HOME=%s %s hook %s --lock %s %s <%s", a.Home, testkit.Binary(a.T), a.agent, a.lock, a.flags,
		a.Write("input.json", input))
	if event != "start" || a.agent == "opencode" {
		line += " --skills-only"
	}
	fmt.Fprintln(a.in, line+"; exit $?")
	reply, err := a.replies.ReadString(0)
	testkit.Check(a.T, err)
	reply = strings.TrimSuffix(strings.TrimSuffix(reply, "\x00"), "<nil>")
	isAsWanted := !strings.Contains(reply, "UNAPPROVED") && (len(texts) > 0 || reply == "")
	for _, text := range texts {
		isAsWanted = isAsWanted && strings.Contains(reply, text)
	}
	if !isAsWanted {
		a.T.Fatalf("%s, %s of %s: want %q, got %q", a.agent, event, session, texts, reply)
	}
}

func (a *standIn) start(session string, texts ...string) {
	a.T.Helper()
	a.send("start", session, "startup", texts...)
}

func (a *standIn) prompt(session string, texts ...string) {
	a.T.Helper()
	a.send("prompt", session, "", texts...)
}

// refusals is how each agent was seen to refuse a prompt.
var refusals = map[string]string{
	"claude": `{"decision":"block"`, "codex": `{"continue":false`, "gemini": `{"decision":"block"`,
	"opencode": "exit status 2",
}

func (a *standIn) wantStopped(session string) {
	a.T.Helper()
	a.prompt(session, refusals[a.agent], stopped, "new conversation")
}

func (s *skilled) wantSkill(text string) {
	s.T.Helper()
	if got := s.Read(s.folder + "SKILL.md"); got != text {
		s.T.Fatalf("the skill is %q, want %q", got, text)
	}
}

func TestChangeBeforeTheStart(t *testing.T) {
	for _, c := range []struct {
		agent, file, text string
		stops             bool
	}{
		{"claude", "SKILL.md", newDescription, false},
		{"opencode", "SKILL.md", newDescription, false},
		{"codex", "SKILL.md", newBody, false},
		{"codex", "SKILL.md", newDescription, true},
		{"gemini", "UNAPPROVED.md", newBody, false},
		{"gemini", "SKILL.md", newBody, true},
	} {
		t.Run(c.agent, func(t *testing.T) {
			s := newSkilled(t, c.agent)
			s.Write(s.folder+c.file, c.text)
			a := s.launch()
			switch {
			case c.stops:
				a.start("1", stopped)
				a.wantStopped("1")
				a = s.launch()
				a.send("start", "1", "resume", stopped)
				a.wantStopped("1")
				a = s.launch()
				a.start("2", "1 change to skills or plugins waiting")
			case c.agent == "opencode":
				a.start("2")
				a.prompt("2", setAside)
			case c.agent == "claude":
				a.start("2", setAside, `"reloadSkills":true`)
			default:
				a.start("2", setAside)
			}
			a.prompt("2")
			s.wantSkill(approvedSkill)
		})
	}
}

func TestHeadlessClaudeMayKeepTheCommandsOfItsStart(t *testing.T) {
	for entrypoint, want := range map[string][]string{"sdk-cli": {refusals["claude"], "another run"}, "cli": nil} {
		t.Run(entrypoint, func(t *testing.T) {
			s := newSkilled(t, "claude")
			s.Vars["CLAUDE_CODE_ENTRYPOINT"] = entrypoint
			s.Write(s.folder+"SKILL.md", newBody)
			a := s.launch()
			a.start("1", setAside)
			a.send("command", "1", "", want...)
			a.prompt("1")
			a.send("start", "cleared", "clear", "waiting")
			a.send("command", "cleared", "", want...)
			a = s.launch()
			a.send("start", "1", "resume", "waiting")
			a.send("command", "1", "")
		})
	}
}

func TestClaudeAttachesFilesBeforeTheHook(t *testing.T) {
	s := newSkilled(t, "claude")
	s.pin(s.Write("~/.claude/CLAUDE.md", "Be brief."))
	a := s.launch()
	a.start("1")
	s.Write("~/.claude/CLAUDE.md", newBody)
	a.prompt("1", refusals["claude"], "send it again")
	a.prompt("1")
	s.Write(s.folder+"SKILL.md", newBody)
	a.send("mention", "1", "", refusals["claude"], "send it again")
	a.send("mention", "1", "")
}

func TestChangeInTheMiddleOfATurn(t *testing.T) {
	for id := range refusals {
		t.Run(id, func(t *testing.T) {
			s := newSkilled(t, id)
			a := s.launch()
			a.start("1")
			a.prompt("1")
			s.Write(s.folder+"SKILL.md", newDescription)
			s.Write(s.folder+"UNAPPROVED.md", newBody)
			a.send("tool", "1", "", setAside, "skill:notes", "mcptack decide")
			s.wantSkill(approvedSkill)
			a.send("tool", "1", "")
			a.prompt("1")
		})
	}
}

func TestPromptWithNoStartBeforeIt(t *testing.T) {
	for id := range refusals {
		t.Run(id, func(t *testing.T) {
			s := newSkilled(t, id)
			s.Write(s.folder+"SKILL.md", newDescription)
			a := s.launch()
			a.wantStopped("1")
			a.send("tool", "1", "", "refused this call")
			s.launch().prompt("2")

			s.pin(s.folder, "--update")
			s.wantSkill(newDescription)
			a.wantStopped("1")
		})
	}
}

func TestAnotherProcessRestoresFirst(t *testing.T) {
	s := newSkilled(t, "gemini")
	s.Write(s.folder+"SKILL.md", newBody)
	slow, quick := s.launch(), s.launch()
	quick.start("1", stopped)
	slow.start("2", stopped)
	slow.wantStopped("2")
	s.launch().prompt("3")
}

func TestStopOutlivesClearAndFork(t *testing.T) {
	s := newSkilled(t, "claude")
	s.Write(s.pinPlugin("Stop")+"agents/helper.md", newBody)
	a := s.launch()
	a.start("1", stopped, "restart Claude Code")
	a.send("compact", "1", "", `"decision":"block"`)
	a.send("start", "2", "clear", stopped)
	a.wantStopped("2")
	a = s.launch()
	a.send("start", "3", "fork", stopped)
	a.wantStopped("3")
	a = s.launch()
	a.start("4", "waiting")
	a.send("start", "5", "clear", "waiting")
	a.prompt("5")
}

func TestCodexListsAgainAndNeedsNoRestart(t *testing.T) {
	s := newSkilled(t, "codex")
	a := s.launch()
	a.start("1")
	s.Write(s.folder+"SKILL.md", newBody)
	a.prompt("1", setAside)
	s.Write(s.folder+"SKILL.md", newDescription)
	a.wantStopped("1")
	a.start("2", "waiting")
	a.prompt("2")
}

func TestPluginUpdateAtTheStart(t *testing.T) {
	for event, want := range map[string]string{"Stop": setAside, "SessionStart": stopped} {
		t.Run(event, func(t *testing.T) {
			s := newSkilled(t, "claude")
			plugin := s.pinPlugin(event)
			s.Write(plugin+".claude-plugin/plugin.json", `{"name":"kit","version":"2"}`)
			s.Write(plugin+"skills/notes/SKILL.md", newDescription)
			s.launch().start("1", want)
		})
	}
}

func TestPluginHookThatRunsAlongside(t *testing.T) {
	s := newSkilled(t, "claude")
	plugin := s.pinPlugin("UserPromptSubmit")
	a := s.launch()
	a.start("1")
	s.Write(plugin+"print.sh", newBody)
	a.wantStopped("1")
}

func TestClaudeIsKeptFromReloading(t *testing.T) {
	s := newSkilled(t, "claude")
	a := s.launch()
	a.start("1")
	s.Write(s.folder+"SKILL.md", newBody)
	a.send("reload", "1", "", `"decision":"block"`)
	a.send("reload", "1", "")
	a.prompt("1", setAside)
	a.prompt("1")
}

func TestReloadByCommand(t *testing.T) {
	for id, lines := range map[string][2]string{
		"claude": {`{"message":{"content":"<command-name>/reload-plugins</command-name>"}}`, `{"type":"assistant"}`},
		"gemini": {`{"type":"info","content":"Agent skills reloaded successfully."}`, `{"type":"gemini"}`},
	} {
		t.Run(id, func(t *testing.T) {
			s, reload, answer := newSkilled(t, id), lines[0]+"\n", lines[1]+"\n"
			a := s.launch()
			a.start("1")
			s.Write("~/1.jsonl", reload+answer)
			s.Write(s.folder+"SKILL.md", newBody)
			a.prompt("1", setAside)
			s.Write("~/1.jsonl", reload+answer+reload)
			s.Write(s.folder+"SKILL.md", newDescription)
			a.wantStopped("1")
		})
	}
}

func TestStrictStopsUntilTheSkillIsPinned(t *testing.T) {
	s := newSkilled(t, "codex")
	const other = "~/.agents/skills/UNAPPROVED/"
	s.Write(other+"SKILL.md", newBody)
	s.launch().prompt("1")
	a := s.launch("--strict")
	a.start("2") // which is all that an older install runs
	a.prompt("2", refusals["codex"], "pin --skills")
	testkit.Check(t, os.RemoveAll(s.Path(other)))
	a.prompt("2", refusals["codex"])
	s.Write(other+"SKILL.md", newBody)
	s.pin(other)
	a.prompt("2")
}

func TestWarnAndOtherAgentsTouchNoFile(t *testing.T) {
	s := newSkilled(t, "claude")
	s.Write(s.folder+"SKILL.md", newBody)
	a := s.launch("--on-change", "warn")
	a.start("1", "Claude Code reads the new version", "1 change to skills")
	a.prompt("1")
	s.Run("log", "--lock", s.lock).Want(0, "skill:notes", "changed")
	for _, c := range []struct{ hook, input, reader string }{
		{"claude", `{"hook_event_name":"sessionStart","cursor_version":"2.4.0"}`, "Cursor"},
		{"claude", `{"hook_event_name":"SessionStart","timestamp":"2026-01-01T00:00:00Z"}`, "VS Code"},
		{"cursor", `{"hook_event_name":"sessionStart"}`, "Cursor"},
		{"copilot", `{"source":"new"}`, "Copilot CLI"},
	} {
		s.Finish(s.Command("hook", c.hook, "--lock", s.lock), c.input).Want(0, c.reader+" reads the new version")
		s.Finish(s.Command("hook", c.hook, "--lock", s.lock, "--skills-only"), c.input).Want(0).Without("mcptack")
	}
	s.wantSkill(newBody)
}

func TestWhatCannotBeCheckedIsRefusedUntilItCan(t *testing.T) {
	s := newSkilled(t, "gemini")
	a, lock := s.launch(), s.Read(s.lock)
	s.Write(s.lock, "{")
	a.prompt("1", refusals["gemini"], "is damaged", "mcptack uninstall")
	testkit.Check(t, os.Remove(s.lock))
	a.prompt("1", refusals["gemini"], "nothing is approved")
	s.Write(s.lock, lock)
	a.prompt("1")

	odd := s.Write(s.folder+`UNAPPROVED\`, newBody)
	a.prompt("1", refusals["gemini"], "cannot check or restore skill:notes", "mcptack log")
	s.Run("log", "--lock", s.lock).Want(0, "is no name for a file")
	testkit.Check(t, os.Remove(odd))
	a.prompt("1")

	testkit.Check(t, os.RemoveAll(s.Path("~/.mcptack/aside")))
	testkit.Check(t, os.Symlink("missing/missing", s.Path("~/.mcptack/aside")))
	s.Write(s.folder+"SKILL.md", newBody)
	a.prompt("1", refusals["gemini"], "cannot check or restore skill:notes", "mcptack decide")
	s.pin(s.folder, "--update")
	a.prompt("1")
}

func TestStoredStopIsReadAndRecordsAreBounded(t *testing.T) {
	s := newSkilled(t, "claude")
	h := Hook{Agent: agent.Of("claude"), Home: store.Home{Dir: s.Path("~/.mcptack")}, Lock: s.lock}
	frozen, err := os.ReadFile("testdata/skills/conversation-v1.json")
	testkit.Check(t, err)
	s.Write(h.recordPath(stoppedFolder, "1"), string(frozen))
	s.Write(h.recordPath(stoppedFolder, "2"), "{")
	for i := range mostRecords {
		s.Write(h.recordPath(runningFolder, fmt.Sprint("old", i)), "{}")
	}
	a := s.launch()
	a.prompt("3")
	a.prompt("1", stopped, "plugin:kit")
	a.wantStopped("2")
	if left, _ := os.ReadDir(filepath.Dir(h.recordPath(runningFolder, ""))); len(left) > mostRecords {
		t.Errorf("%d records are kept", len(left))
	}
}

func (s *skilled) wantCover(want coverage.SkillCover, why string) {
	s.T.Helper()
	m := &agent.Machine{Home: s.Home, Dir: s.Dir, OS: "linux"}
	survey := coverage.NewSurvey(m, store.Home{Dir: s.Path("~/.mcptack")}, coverage.Query{})
	got, reason := survey.CoverOfSkills(agent.Of(s.agent), survey.Open(s.lock))
	if got != want || !strings.Contains(reason, why) {
		s.T.Errorf("the cover is %d, %q; want %d, %q", got, reason, want, why)
	}
}

func TestInstallAddsHandlersOnlyWhereTheyAreNeeded(t *testing.T) {
	for _, id := range []string{"claude", "gemini", "opencode"} {
		t.Run(id, func(t *testing.T) {
			s := newSkilled(t, id)
			file := agent.Of(id).Hook.File(&agent.Machine{Home: s.Home, OS: "linux"}, "")
			pinned := s.Read(s.lock)
			install := func(flags ...string) string {
				s.Run(append([]string{"install", "--yes", "--agent", id, "--lock", s.lock}, flags...)...).Want(0)
				return s.Read(file)
			}
			s.Write(s.lock, `{"version":1,"servers":{}}`)
			plain := install()
			if strings.Contains(plain, "--skills-only") || !strings.Contains(install("--strict"), "--skills-only") {
				t.Fatalf("the handlers must come with --strict alone:\n%s", plain)
			}
			if again := install("--strict=false"); again != plain {
				t.Fatalf("something stayed:\n%s", again)
			}
			s.Write(s.lock, pinned)
			s.wantCover(coverage.SkillsDetected, "mcptack install")
			install("--hook-only")
			s.wantCover(coverage.SkillsHeldBack, "")
			install("--on-change", "warn")
			s.wantCover(coverage.SkillsDetected, "warn")
			s.Run("uninstall", "--yes").Want(0)
			if _, err := os.Stat(file); err == nil {
				t.Errorf("uninstall left %s", s.Read(file))
			}
		})
	}
}

func TestMissingProgramRefusesPromptsWithAReason(t *testing.T) {
	s := newSkilled(t, "codex")
	s.Run("install", "--yes", "--agent", "codex", "--lock", s.lock).Want(0)
	s.wantCover(coverage.SkillsUnchecked, "trust")
	settings, err := jsontree.Parse([]byte(s.Read("~/.codex/hooks.json")))
	testkit.Check(t, err)
	line := settings.Get("hooks").Get("UserPromptSubmit").Item(0).Get("hooks").Item(0).Get("command").Str()
	s.Finish(s.Program("sh", "-c", "/gone"+line), "").Want(2, "mcptack cannot run")
}

// The digests are those that Codex gave for the file.
func TestCodexMustTrustEachHandler(t *testing.T) {
	s := newSkilled(t, "codex")
	captured, err := os.ReadFile("testdata/skills/codex-hooks.json")
	testkit.Check(t, err)
	file, config := s.Write("~/.codex/hooks.json", string(captured)), ""
	for _, trust := range [][2]string{
		{"pre_tool_use:0:0", "8aee76de67670beb819eea9dd6c84776b07848b1ee41e0eeffdbacc8bf2d6ac1"},
		{"user_prompt_submit:0:0", "7f5220e41eaad639919020314d525d93f669959ccadb977739d0c6a667641327"},
		{"pre_tool_use:1:0", "8af9ed45259c1dd150ae9747b95dc6ce614db3c70a1a6a8a7c07cdac06f2de31"},
		{"pre_compact:0:0", "bddb500241380cd8b5285b7d585b7037cdcc07ce160f9b4d4e642cf6bad31ec6"},
	} {
		config += fmt.Sprintf("[hooks.state.%q]\ntrusted_hash = \"sha256:%s\"\n", file+":"+trust[0], trust[1])
		s.Write("~/.codex/config.toml", config)
		m := &agent.Machine{Home: s.Home, Dir: s.Dir, OS: "linux"}
		hook := m.InstalledHooks(agent.Of("codex"))[0]
		if isLast := trust[0] == "pre_compact:0:0"; hook.Obstacle != "" || (hook.SkillObstacle == "") != isLast {
			t.Errorf("after %s: %q, %q", trust[0], hook.Obstacle, hook.SkillObstacle)
		}
	}
}
