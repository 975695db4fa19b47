package firstrun_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

const freezeQuestion = "Freeze them (recommended)? [Y/n]"

func described(text string) mock.Script { return mock.Script{Tools: []string{mock.Tool("find", text)}} }

// withImages has two servers that are pulled at each start, and one that cannot be frozen.
func withImages(t *testing.T) (*testkit.Env, *testkit.Docker) {
	t.Parallel()
	e := testkit.New(t)
	docker := e.Docker()
	settings := `{"mcpServers": {"local": ` + e.Server(described("Find a thing.")).Entry()
	for _, name := range []string{"notes", "wiki"} {
		docker.Push("acme/"+name, described("Find a page."))
		entry := `{"command": "docker", "args": ["run", "-i", "--pull=always", "acme/` + name + `"]}`
		settings += `, "` + name + `": ` + entry
	}
	e.Write("~/.claude.json", settings+"}}")
	return e, docker
}

func wantFrozen(e *testkit.Env, count int) {
	e.T.Helper()
	if lock := e.Read("~/.mcptack/lock.json"); strings.Count(lock, `"releases"`) != count {
		e.T.Fatalf("want %d frozen servers in %s", count, lock)
	}
}

// protectedBefore sets the machine up as a release without freezing did.
func protectedBefore(e *testkit.Env) {
	e.Terminal("pin").Expect("Start them?").Type("y\n").Expect("Approve this").Type("y\n").Wait().Want(0)
	e.Run("install", "--yes").Want(0)
}

func TestTheFirstRunAsksOnceAndEnterFreezes(t *testing.T) {
	e, docker := withImages(t)
	original := e.Read("~/.claude.json")
	term := e.Terminal().Expect("Start them?").Type("y\n").Expect("notes, wiki").Expect("cannot be frozen").
		Expect("local").Expect("it runs a program on this machine").Expect(freezeQuestion)
	if len(docker.Commands()) > 0 {
		t.Fatal("the client ran before the question was answered")
	}
	screen := term.Type("\n").Expect("to be frozen at acme/notes").Expect("Approve them").Type("y\n").
		Expect("Use hold?").Type("n\n").Expect("Make these changes?").Type("y\n").
		Expect("logged in?").Type("n\n").Wait().Want(0, "3 guarded")
	if strings.Count(screen.Stdout, freezeQuestion) != 1 {
		t.Error(screen.Stdout)
	}
	wantFrozen(e, 2)
	next := docker.Push("acme/notes", described("Find a page, and more."))
	e.Run("check").Want(0).Without("floats")
	e.Terminal().Wait().Want(0).Without(freezeQuestion)
	if slices.Contains(docker.Started(), next.Digest) {
		t.Error("the next image was started")
	}
	e.Run("uninstall", "--yes").Want(0)
	if got := e.Read("~/.claude.json"); got != original {
		t.Errorf("the settings are now %s", got)
	}
}

func TestANoInTheFirstRunIsRemembered(t *testing.T) {
	e, _ := withImages(t)
	e.Terminal().Expect("Start them?").Type("y\n").Expect(freezeQuestion).Type("n\n").
		Expect("Approve them").Type("y\n").
		Expect("Use hold?").Type("n\n").Expect("Make these changes?").Type("y\n").
		Expect("logged in?").Type("n\n").Wait().Want(0)
	e.Terminal().Wait().Want(0).Without(freezeQuestion)
	wantFrozen(e, 0)
}

func TestExistingUsersAreOfferedItOnce(t *testing.T) {
	e, _ := withImages(t)
	protectedBefore(e)
	e.Terminal().Expect(freezeQuestion).Type("\x04").Wait()
	e.Terminal().Expect("it runs a program on this machine").Expect(freezeQuestion).Type("n\n").Wait().Want(0)
	e.Terminal().Wait().Want(0).Without(freezeQuestion)
	wantFrozen(e, 0)
	e.Terminal("--ask-again").Expect(freezeQuestion).Type("y\n").Wait().Want(0, "Froze notes", "Froze wiki")
	wantFrozen(e, 2)
}

func TestFreezingRenewsTheCopyThatAgentsRun(t *testing.T) {
	e, _ := withImages(t)
	protectedBefore(e)
	copied := e.OlderProgram("~/.mcptack/bin/mcptack")
	older := e.Read(copied)
	e.Terminal().Expect("restart your agents").Expect(freezeQuestion).Type("\n").Wait().Want(0, "Froze notes")
	if e.Read(copied) == older {
		t.Error("agents still run a program that cannot read the lock")
	}
}

func TestFreezingMovesAgentsOffAnOlderProgram(t *testing.T) {
	e, _ := withImages(t)
	protectedBefore(e)
	copied, older := e.Path("~/.mcptack/bin/mcptack"), e.OlderProgram("~/older/mcptack")
	files := []string{"~/.claude.json", "~/.claude/settings.json"}
	for _, file := range files {
		e.Write(file, strings.ReplaceAll(e.Read(file), copied, older))
	}
	e.Terminal().Expect(freezeQuestion).Type("\n").Expect("an older mcptack, which cannot read").
		Expect("Make these changes?").Type("y\n").Wait().Want(0, "3 guarded", "Restart your agents").Without("warning")
	for _, file := range files {
		if strings.Contains(e.Read(file), older) {
			t.Errorf("%s still names the older program", file)
		}
	}
}

func TestAServerThatCouldNotBeFetchedIsNotCalledNew(t *testing.T) {
	e, docker := withImages(t)
	docker.Down()
	e.FirstRun().Want(0, "left out", "not pinned; run `mcptack`").Without("added after", "You left out")
	docker.Up()
	e.Terminal().Converse(func(string) string { return "y" }).Want(0, "3 guarded")
	wantFrozen(e, 2)
}

func TestAnExistingUserSeesWhatTheNewestReleaseChanges(t *testing.T) {
	e, docker := withImages(t)
	protectedBefore(e)
	docker.Push("acme/notes", described("Find a page quickly."))
	e.Terminal().Expect(freezeQuestion).Type("\n").Expect("quickly").Expect("Approve this").Type("n\n").
		Wait().Want(0, "mcptack update notes --to VERSION", "Froze wiki")
	e.Terminal().Wait().Want(0).Without(freezeQuestion)
	wantFrozen(e, 1)
	e.Terminal("--ask-again").Expect(freezeQuestion).Type("\n").Expect("Approve this").Type("y\n").Wait().Want(0)
	wantFrozen(e, 2)
	e.Run("check").Want(0)
}

func TestAnOfferThatFailsIsMadeAgain(t *testing.T) {
	e, docker := withImages(t)
	protectedBefore(e)
	docker.Down()
	e.Terminal().Expect(freezeQuestion).Type("\n").Wait().Want(0, "cannot find the release of acme/notes")
	docker.Up()
	e.Terminal().Expect(freezeQuestion).Type("\n").Wait().Want(0)
	wantFrozen(e, 2)
}

func TestAnEntryThatGetsNoGuardIsNotFrozen(t *testing.T) {
	e, docker := withImages(t)
	docker.Push("acme/team", described("Find a task."))
	e.Write(".mcp.json", `{"mcpServers": {"team": `+docker.Entry("acme/team")+`}}`)
	for _, git := range [][]string{{"git", "init"}, {"git", "add", ".mcp.json"}} {
		e.Finish(e.Program(git...), "").Want(0)
	}
	e.FirstRun().Want(0, "its file is shared through git, and gets no guard")
	wantFrozen(e, 2)
}

func TestTheFirstRunOffersNoFreezingWhereAPolicyRulesOutTheGuard(t *testing.T) {
	e, _ := withImages(t)
	e.Write("~/system/etc/claude-code/managed-settings.json",
		`{"allowedMcpServers": [{"serverCommand": ["docker", "run", "-i", "--pull=always", "acme/notes"]}]}`)
	e.Terminal().Converse(func(question string) string {
		if strings.Contains(question, "logged in?") {
			return "n"
		}
		return "y"
	}).Want(0, "hook only", "would not load it behind the guard").Without(freezeQuestion)
	wantFrozen(e, 0)
}
