//go:build unix

package addon

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/testkit"
)

var (
	first = tree{
		"SKILL.md":                "Read PDFs.\r\n",
		"run.sh":                  "echo one\n",
		"logo.png":                "\x89PNG\x00one",
		"old/notes.md":            "Only in the first.\n",
		"turns":                   "A file that becomes a folder.\n",
		"node_modules/a/index.js": "one",
		"node_modules/.bin/a":     "-> ../a/index.js",
	}
	second = tree{
		"SKILL.md":                "Read PDFs, and mail them.\n",
		"run.sh":                  "echo two\n",
		"logo.png":                "\x89PNG\x00two",
		"new/deep/extra.md":       "Only in the second.\n",
		"turns/inner.md":          "Now a folder.\n",
		"README.md":               "-> SKILL.md",
		"node_modules/a/index.js": "two",
	}
)

func updated(t *testing.T) *world {
	w := newWorld(t)
	w.install(skill, first)
	w.approve(skill)
	w.install(skill, second)
	return w
}

func TestAnUpdateIsSetAsideUntilItIsTrustedAndAgainAfterAnUndo(t *testing.T) {
	t.Parallel()
	w := updated(t)
	before := w.Read(w.keeper.Lock)
	if outcome := w.settle(); len(outcome.Changed) != 1 || outcome.Changed[0].Key != "skill:pdf" {
		t.Fatalf("changed: %+v", outcome.Changed)
	}
	w.want(skill, first)
	w.wantWaiting("README.md SKILL.md logo.png new/deep/extra.md node_modules run.sh turns/inner.md")
	if outcome := w.settle(); len(outcome.Changed) > 0 || len(outcome.Held) != 1 {
		t.Fatalf("the second time: %+v", outcome)
	}

	w.approve(skill)
	if outcome := w.settle(); len(outcome.PutInPlace) != 1 || len(outcome.Changed) > 0 {
		t.Fatalf("after the trust: %+v", outcome)
	}
	w.want(skill, second)
	w.wantWaiting("")

	w.Write(w.keeper.Lock, before)
	w.settle()
	w.want(skill, first)
	w.wantWaiting("README.md SKILL.md logo.png new/deep/extra.md node_modules run.sh turns/inner.md")
}

func TestAKillAtAnyStepLosesNeitherVersion(t *testing.T) {
	t.Parallel()
	linked := func(t *testing.T) *world {
		w := newWorld(t)
		w.install("~/clone", first)
		w.edit("~/.claude/skills", tree{"pdf": "-> ../../clone"})
		w.approve(skill)
		w.install("~/clone", second)
		return w
	}
	for _, c := range []struct {
		name  string
		setUp func(*testing.T) *world
		job   string
		// isTrusted has the second version set aside and then approved before the job.
		isHeld, isTrusted bool
		new               tree
	}{
		{name: "setting aside", setUp: updated, job: "settle", new: second},
		{name: "putting in place", setUp: updated, job: "settle", isHeld: true, isTrusted: true, new: second},
		{name: "uninstalling", setUp: updated, job: "release", isHeld: true, new: second},
		{name: "cutting a link", setUp: linked, job: "settle", new: tree{"": "-> ../../clone"}},
		{name: "linking again", setUp: linked, job: "release", isHeld: true, new: tree{"": "-> ../../clone"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			step := 1
			for ; ; step++ {
				w := c.setUp(t)
				approvingFirst := w.Read(w.keeper.Lock)
				if c.isHeld {
					w.settle()
				}
				if c.isTrusted {
					w.approve(skill)
				}
				cmd := w.Program(os.Args[0], killArgument, c.job, strconv.Itoa(step))
				output, err := cmd.CombinedOutput()
				if err == nil {
					break
				}
				if cmd.ProcessState.Exited() {
					t.Fatalf("step %d: %v\n%s", step, err, output)
				}
				w.Write(w.keeper.Lock, approvingFirst)
				if step%2 == 0 { // the other runs go straight to the new version
					w.settle()
					w.want(skill, first)
				}
				w.approve("~/.claude/skills")
				w.settle()
				w.want(skill, c.new)
				w.Write(w.keeper.Lock, approvingFirst)
				w.settle()
				w.want(skill, first)
			}
			if step < 5 {
				t.Fatalf("it had only %d steps", step)
			}
		})
	}
}

func TestASecondEditAddsToTheOneThatIsSetAside(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	original := tree{"SKILL.md": "one\n", "a.md": "one\n", "b.md": "one\n"}
	w.install(skill, original)
	w.approve(skill)
	w.edit(skill, tree{"a.md": "two\n", "added.md": "two\n"})
	w.settle()
	w.edit(skill, tree{"b.md": "three\n"})
	w.settle()
	w.want(skill, original)
	w.approve(skill)
	w.settle()
	w.want(skill, original.with(tree{"a.md": "two\n", "added.md": "two\n", "b.md": "three\n"}))
}

func TestALaterUpdateTakesThePlaceOfOneThatWaitsAndKeepsItsFiles(t *testing.T) {
	t.Parallel()
	w := updated(t)
	w.settle()
	third := tree{"SKILL.md": "Third.\n"}
	w.install(skill, third)
	w.settle()
	w.want(skill, first)
	w.wantWaiting("SKILL.md")
	w.approve(skill)
	w.settle()
	w.want(skill, third)
	if !strings.Contains(fmt.Sprint(w.tree("~/.mcptack/aside")), "Only in the second.") {
		t.Error("the second version is lost")
	}
}

func TestTrustingAnUpdateWhileALaterOneLiesInPlaceBringsTheTrustedOne(t *testing.T) {
	t.Parallel()
	w := updated(t)
	w.settle()
	w.approve(skill)
	w.install(skill, tree{"SKILL.md": "Third.\n"})
	w.settle()
	w.want(skill, second.with(tree{"README.md": second["SKILL.md"]}))
	w.wantWaiting("SKILL.md")
}

func TestInstallingTheApprovedVersionAgainEndsTheWait(t *testing.T) {
	t.Parallel()
	w := updated(t)
	w.settle()
	time.Sleep(20 * time.Millisecond) // file clocks are coarse
	w.install(skill, first)
	w.settle()
	w.wantWaiting("")
	testkit.Check(t, Held{Place: Place{Path: w.Path(skill)}}.Release(w.keeper.Home, nil))
	w.want(skill, first)
}

func TestARemovedSkillStaysRemoved(t *testing.T) {
	t.Parallel()
	w := updated(t)
	w.settle()
	testkit.Check(t, os.RemoveAll(w.Path(skill)))
	w.settle()
	w.wantWaiting("")
	testkit.Check(t, Held{Place: Place{Path: w.Path(skill)}}.Release(w.keeper.Home, nil))
	w.want(skill, tree{})
}

func TestNothingIsWrittenOrDeletedThroughALink(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	private := tree{"id_rsa": "my key", "notes.md": "my notes\n"}
	w.install("~/private", private)
	original := tree{"SKILL.md": "one\n", "docs/notes.md": "approved\n"}
	w.install(skill, original)
	w.approve(skill)
	update := tree{"SKILL.md": "one\n", "docs": "-> ../../../private", "key.md": "-> ../../../private/id_rsa"}
	w.install(skill, update)
	w.settle()
	w.want(skill, original)
	w.want("~/private", private)
	if strings.Contains(fmt.Sprint(w.tree("~/.mcptack")), "my key") {
		t.Error("a link has brought a private file into the home folder")
	}
	testkit.Check(t, Held{Place: Place{Path: w.Path(skill)}}.Release(w.keeper.Home, nil))
	w.want(skill, update)
	w.want("~/private", private)
}

func TestASharedSkillIsRestoredInItsFolderAndItsLinkStays(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const shared = "~/.agents/skills/pdf"
	link := tree{"": "-> ../../.agents/skills/pdf"}
	w.install(shared, first)
	w.edit(skill, link)
	w.approve(skill)
	w.install(shared, second)
	w.keeper.Agent = agent.Of("claude")
	w.settle()
	w.want(shared, first)
	w.want(skill, link)

	w.install("~/other", second)
	w.edit(skill, tree{"": "-> ../../other"})
	w.settle()
	w.want(skill, first)
	w.want("~/other", second)
}

func TestOnAMachineWithOnlyTheLockTextComesBackAndOtherFilesStayOut(t *testing.T) {
	t.Parallel()
	w := updated(t)
	testkit.Check(t, os.RemoveAll(w.Path("~/.mcptack/approved")))
	w.settle()
	w.want(skill, tree{
		"SKILL.md": "Read PDFs.\n", "run.sh": "echo one\n (cannot be run)",
		"old/notes.md": first["old/notes.md"], "turns": first["turns"],
	})
	if outcome := w.settle(); len(outcome.Changed) > 0 {
		t.Errorf("it is never settled: %+v", outcome)
	}
}

func TestAnInstructionFileIsSetAsideToo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Write("AGENTS.md", "one\n")
	w.approve("AGENTS.md")
	w.Write("AGENTS.md", "two\n")
	w.settle()
	w.want(".", tree{"AGENTS.md": "one\n"})
	w.approve("AGENTS.md")
	w.settle()
	w.want(".", tree{"AGENTS.md": "two\n"})
}

func TestAnAgentsHookLeavesAnotherAgentsSkillsAlone(t *testing.T) {
	t.Parallel()
	w := updated(t)
	w.install("~/.codex/skills/mine", tree{"SKILL.md": "mine\n"})
	w.keeper.Agent = agent.Of("codex")
	if outcome := w.settle(); len(outcome.Changed) > 0 || fmt.Sprint(outcome.Unpinned) != "[skill:mine]" {
		t.Errorf("outcome: %+v", outcome)
	}
	w.want(skill, second)
}

func TestARememberedResultEndsWithAnyChange(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(w *world){
		"an edit that keeps the size and the time": func(w *world) {
			path := w.Path(skill + "/old/notes.md")
			info, _ := os.Stat(path)
			testkit.Check(w.T, os.WriteFile(path, []byte("Only in the other.\n"), 0o600))
			testkit.Check(w.T, os.Chtimes(path, info.ModTime(), info.ModTime()))
		},
		"a new file":              func(w *world) { w.edit(skill, tree{"old/more.md": "more\n"}) },
		"a dependency":            func(w *world) { w.edit(skill, tree{"node_modules/a/index.js": "two"}) },
		"a link's target appears": func(w *world) { w.Write("~/later.md", "later\n") },
		"the lock": func(w *world) {
			w.Write(w.keeper.Lock, strings.Replace(w.Read(w.keeper.Lock), "Only in the first", "Other", 1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.install(skill, first.with(tree{"later.md": "-> ../../../later.md"}))
			w.approve(skill)
			testkit.Eventually(t, "a memo", func() bool {
				w.settle()
				return strings.Contains(fmt.Sprint(w.tree("~/.mcptack/cache")), ".memo")
			})
			change(w)
			if len(w.settle().Changed) == 0 {
				t.Error("the change was missed")
			}
		})
	}
}

// Whatever is installed, trusted or undone in whichever order, the place has the approved version after each Settle,
// and the last one that was installed after a release.
func TestRandomHistoriesEndWithTheLastInstall(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 1))
		made := 0
		next := func() tree {
			made++
			files := tree{"SKILL.md": fmt.Sprintln("version", made)}
			for _, name := range []string{"a.md", "b/c.md", "b/d.sh", "e.bin", "node_modules/x/y.js"} {
				if n := random.IntN(3); n > 0 {
					files[name] = fmt.Sprint(name, n, strings.Repeat("\x00", strings.Count(name, ".bin")))
				}
			}
			return files
		}
		type approval struct {
			lock  string
			files tree
		}
		w := newWorld(t)
		installed := next()
		w.install(skill, installed)
		w.approve(skill)
		approvals := []approval{{w.Read(w.keeper.Lock), installed}}
		for range 8 {
			switch random.IntN(4) {
			case 0, 1:
				time.Sleep(10 * time.Millisecond) // file clocks are coarse
				installed = next()
				w.install(skill, installed)
			case 2:
				w.approve(skill)
				approvals = append(approvals, approval{w.Read(w.keeper.Lock), installed})
			case 3:
				approvals = approvals[:max(1, len(approvals)-1)]
				w.Write(w.keeper.Lock, approvals[len(approvals)-1].lock)
			}
			w.settle()
			w.want(skill, approvals[len(approvals)-1].files)
		}
		testkit.Check(t, Held{Place: Place{Path: w.Path(skill)}}.Release(w.keeper.Home, nil))
		w.want(skill, installed)
	}
}

func TestALinkWithinASkillFollowsItsFileInBothDirections(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	one := tree{"SKILL.md": "one\n", "CLAUDE.md": "-> SKILL.md"}
	two := one.with(tree{"SKILL.md": "two\n"})
	w.install(skill, one)
	w.approve(skill)
	w.install(skill, two)
	w.settle()
	w.settle()
	w.want(skill, one)
	w.wantWaiting("CLAUDE.md SKILL.md")
	w.approve(skill)
	w.settle()
	w.want(skill, two)
	w.wantWaiting("")
}
