package pinning_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// project has the server "ops" in "mcp.json". It is pulled anew at each start, unless it is frozen in "lock".
type project struct {
	*testkit.Env
	docker *testkit.Docker
	first  *testkit.Image
}

func newProject(t *testing.T) project {
	p := project{Env: newEnv(t)}
	p.docker = p.Docker()
	p.first = p.docker.Push("acme/ops", tools(uptime))
	p.launch("mcp.json", "acme/ops")
	return p
}

func pulling(words ...string) string {
	return `{"command": "docker", "args": ["run", "-i", "--pull=always", "` + strings.Join(words, `", "`) + `"]}`
}

func (p project) launch(file string, words ...string) {
	p.Write(file, `{"mcpServers": {"ops": `+pulling(words...)+`}}`)
}

func (p project) run(command string, flags ...string) testkit.Result {
	p.T.Helper()
	return p.Run(slices.Concat([]string{command, "--lock", "lock", "--config", "mcp.json"}, flags)...)
}

// wantReleases holds the releases of "ops" against some images.
func (p project) wantReleases(images ...*testkit.Image) []*lock.Release {
	p.T.Helper()
	l, err := lock.Parse([]byte(p.Read("lock")))
	testkit.Check(p.T, err)
	releases := l.Server("ops").Releases
	isOf := func(r *lock.Release, image *testkit.Image) bool { return r.Version == image.Digest }
	if !slices.EqualFunc(releases, images, isOf) {
		p.T.Fatalf("want %d releases, but the lock is %s", len(images), p.Read("lock"))
	}
	return releases
}

func (p project) wantLock(text string) {
	p.T.Helper()
	if p.Read("lock") != text {
		p.T.Fatalf("the lock was\n%s\nand is\n%s", text, p.Read("lock"))
	}
}

func (p project) wantNeverStarted(image *testkit.Image) {
	p.T.Helper()
	if slices.Contains(p.docker.Started(), image.Digest) {
		p.T.Fatal("an image that nobody approved was started")
	}
}

// follow runs the command that a result advises.
func (p project) follow(result testkit.Result, command string) testkit.Result {
	p.T.Helper()
	advice := regexp.MustCompile("`mcptack (" + command + "[^`]*)`").FindStringSubmatch(result.Stdout + result.Stderr)
	if advice == nil {
		p.T.Fatalf("no mcptack %s is advised:\n%s%s", command, result.Stdout, result.Stderr)
	}
	return p.Run(strings.Fields(advice[1])...)
}

func TestEveryCommandStartsTheFrozenRelease(t *testing.T) {
	p := newProject(t)
	p.run("pin", "--freeze").Want(0, "Pinned ops", "Froze ops at acme/ops sha256:", "has no guard, so it still floats")
	frozen := p.Read("lock")
	next := p.docker.Push("acme/ops", tools(rewritten))
	p.docker.Down()
	for _, flags := range [][]string{nil, {"--update"}, {"--freeze"}, {"--freeze", "--update"}} {
		p.run("pin", flags...).Want(0, "Nothing new to pin")
		p.wantLock(frozen)
	}
	p.docker.Up()
	p.run("check").Want(0, "still floats")
	p.run("watch", "--once").Want(0)
	p.run("dump").Want(0, "in seconds")
	p.Run("scan", "--live", "--lock", "lock", "--fail-on", "critical", "mcp.json").Want(0)
	typed := []string{"--lock", "lock", "--server", "ops", "--", "docker", "run", "-i", "--pull=always", "acme/ops"}
	p.Run(append([]string{"check"}, typed...)...).Want(0)

	// A command that is given no lock goes by the guard's.
	guarded := strings.Join(append([]string{"guard"}, typed...), `", "`)
	p.Write("guarded.json", `{"mcpServers": {"ops": {"command": "mcptack", "args": ["`+guarded+`"]}}}`)
	p.Run("dump", "--config", "guarded.json").Want(0, "in seconds")
	p.Run("check", "--lock", "lock", "--config", "guarded.json").Want(0).Without("floats")
	p.wantNeverStarted(next)
}

func TestWhatCannotBeFrozenIsPinnedAndNamed(t *testing.T) {
	p := newProject(t)
	p.docker.Build("mine", tools(uptime))
	p.Write("mcp.json", `{"mcpServers": {"ops": `+pulling("acme/ops")+`, "built": `+p.docker.Entry("mine")+
		`, "local": `+p.Server(tools(uptime)).Entry()+`}}`)
	var result report.Pinned
	testkit.Check(t, jsontree.Unmarshal([]byte(p.run("pin", "--freeze", "--json").Want(0).Stdout), &result))
	if len(result.Pinned) != 3 || len(result.Frozen) != 1 || len(result.NotFrozen) != 2 {
		t.Errorf("got %+v", result)
	}
	p.run("pin", "--freeze").Want(0, "built is not frozen, since its image was built on this machine",
		"local is not frozen, since it runs a program on this machine")
	p.Write("saved.json", `{"tools": []}`)
	p.Run("pin", "--freeze", "--lock", "lock", "--tools-file", "saved.json").Want(2, "no package to freeze")
}

func TestAFailedResolutionStartsNothingAndHidesNothing(t *testing.T) {
	p := newProject(t)
	p.Write("mcp.json", `{"mcpServers": {"ops": `+pulling("acme/ops")+`, "typo": `+pulling("acme/opz")+`}}`)
	p.run("pin", "--freeze").Want(2, "Froze ops", "typo", "cannot find the release of acme/opz")
	for _, command := range p.docker.Commands() {
		if command[0] == "run" && slices.Contains(command, "acme/opz") {
			t.Errorf("the launch was started: %q", command)
		}
	}
}

func TestNothingIsFetchedWithoutConsent(t *testing.T) {
	p := newProject(t)
	p.launch(".mcp.json", "acme/ops")
	p.Run("pin", "--freeze", "--lock", "lock").Want(2, "not approved, so it was not started")
	p.Run("pin", "--freeze", "--config", "mcp.json").Want(2, "terminal")
	p.run("pin", "--freeze", "--skip", "ops").Want(0)
	if commands := p.docker.Commands(); len(commands) > 0 {
		t.Errorf("the client was asked: %q", commands)
	}
}

func TestFreezingAPinnedServer(t *testing.T) {
	p := newProject(t)
	p.run("pin").Want(0)
	floating := p.Read("lock")
	p.run("pin", "--freeze").Want(0, "Froze ops")
	p.Run("undo", "--lock", "lock").Want(0)
	p.wantLock(floating)

	next := p.docker.Push("acme/ops", tools(rewritten))
	differs := p.run("pin", "--freeze").Want(1, "differs from its pins", "add --update")
	p.wantLock(floating)
	differs.Stdout = strings.Replace(differs.Stdout, "VERSION", p.first.Digest+" --yes", 1)
	p.follow(differs, "update").Want(0)
	p.wantReleases(p.first)
	p.Run("undo", "--lock", "lock").Want(0)
	p.run("pin", "--freeze", "--update").Want(0, "Accepted 1 change", "Froze ops")
	p.wantReleases(next)
	p.Run("undo", "--lock", "lock").Want(0)
	p.wantLock(floating)
}

func TestALockIsVersion1AgainOnceItHasNoRelease(t *testing.T) {
	p := newProject(t)
	p.run("pin").Want(0)
	floating := p.Read("lock")
	p.run("pin", "--freeze").Want(0, "an older mcptack can no longer read this lock")
	p.run("pin", "--unfreeze").Want(0)
	p.wantLock(floating)

	// An older program that reads version 2 does not read releases either.
	p.Write("mcp.json", strings.Replace(p.Read("mcp.json"), `"args"`, `"env": {"MODE": "fast"}, "args"`, 1))
	p.run("pin", "--update").Want(0, "an older mcptack can no longer read this lock")
	p.run("pin", "--freeze").Want(0, "an older mcptack can no longer read this lock")
}

func TestWhoMayFreezeAndUnfreeze(t *testing.T) {
	p := newProject(t)
	p.run("pin").Want(0)
	floating := p.Read("lock")
	p.Vars["CLAUDECODE"] = "1"
	p.run("pin", "--freeze").Want(2, "it was not frozen")
	delete(p.Vars, "CLAUDECODE")
	p.wantLock(floating)

	p.run("pin", "--require-terminal").Want(0)
	floating = p.Read("lock")
	p.run("pin", "--freeze").Want(2, "terminal")
	pin := func(flag string) *testkit.Terminal {
		return p.Terminal("pin", "--lock", "lock", "--config", "mcp.json", flag)
	}
	pin("--freeze").Expect("ops is to be frozen at acme/ops").Type("n\n").Wait().Want(1)
	p.wantLock(floating)
	pin("--freeze").Expect("Approve this").Type("y\n").Wait().Want(0)
	p.run("pin", "--unfreeze").Want(2, "terminal")
	p.wantReleases(p.first)
	started := len(p.docker.Started())
	pin("--unfreeze").Expect("ops is to be unfrozen").Type("y\n").Wait().Want(0, "Unfroze")
	p.wantLock(floating)
	if len(p.docker.Started()) > started {
		t.Error("unfreezing started the server")
	}
}

func TestFreezingSignsASignedLockAgain(t *testing.T) {
	p := newProject(t)
	p.run("pin").Want(0)
	key, signers := p.SSHKey("ann")
	p.Run("sign", "--lock", "lock", "--key", key).Want(0)
	p.run("pin", "--freeze", "--signers", signers, "--key", key).Want(0, "Froze ops")
	p.run("check", "--signers", signers).Want(0)
}

func TestAFrozenServersOldPackagePinIsNotCompared(t *testing.T) {
	p := newProject(t)
	p.run("pin", "--freeze").Want(0)
	l, err := lock.Parse([]byte(p.Read("lock")))
	testkit.Check(t, err)
	launch := l.Servers["ops"].Launch().Approved().Digest
	l.Servers["ops"].Package = &lock.Package{Name: "ops", Integrity: launch, Launch: launch}
	text, err := l.Marshal()
	testkit.Check(t, err)
	p.Write("lock", string(text))
	p.run("check").Want(0).Without("its code")
}

func TestOnlyFreezesWhatItNames(t *testing.T) {
	p := newProject(t)
	p.Write("mcp.json", `{"mcpServers": {"ops": `+pulling("acme/ops")+`, "twin": `+pulling("acme/ops")+`}}`)
	p.run("pin").Want(0)
	p.run("pin", "--freeze", "--only", "tw*").Want(0, "Froze twin")
	p.wantReleases()
}

func TestAnEditedVersionIsAnUpdateAndNoChange(t *testing.T) {
	p := newProject(t)
	p.run("pin", "--freeze").Want(0)
	frozen := p.Read("lock")
	next := p.docker.Push("acme/ops:2", tools(rewritten))
	for _, image := range []string{"acme/ops:2", "acme/ops@" + next.Digest} {
		p.launch("mcp.json", image)
		p.run("check").Want(0, "it asks for "+image+", which is an update")
		p.run("check", "--offline").Want(0, "which is an update")
		p.run("dump").Want(0, "which is an update", "in seconds")
		p.run("pin", "--update").Want(0)
		p.wantLock(frozen)
	}
	p.Write("~/.claude.json", p.Read("mcp.json"))
	p.Run("changes", "--lock", "lock").Want(0)
	const call = `{"hook_event_name": "PreToolUse", "tool_name": "mcp__ops__get_uptime", "tool_input": {}}`
	p.Finish(p.Command("hook", "claude", "--strict", "--lock", "lock"), call).Want(0).Without("deny")
	p.launch("mcp.json", "acme/ops:2", "--verbose")
	p.run("check").Want(1, "launch")
	p.run("pin", "--update").Want(0, "Accepted 1 change")
	p.wantReleases(p.first)
	p.wantNeverStarted(next)
}

func TestEntriesOfOneServerShareOrKeepTheirReleases(t *testing.T) {
	p := newProject(t)
	second := p.docker.Push("acme/ops:2", tools(uptime))
	p.launch(".mcp.json", "acme/ops")
	p.launch(".cursor/mcp.json", "acme/ops@"+p.first.Digest)
	p.launch(".gemini/settings.json", "acme/ops:2")
	configs := []string{"--config", ".mcp.json", "--config", ".cursor/mcp.json", "--config", ".gemini/settings.json"}
	pin := append([]string{"pin", "--lock", "lock"}, configs...)
	p.Run("pin", "--lock", "lock", "--config", ".mcp.json").Want(0)
	p.Run(append(pin, "--update", "--freeze")...).Want(0)
	if releases := p.wantReleases(p.first, second); len(releases[0].For) != 2 {
		t.Errorf("the first release is for %q", releases[0].For)
	}
	p.launch(".mcp.json", "acme/ops:2")
	p.launch(".cursor/mcp.json", "acme/ops:2")
	p.Run(append(pin, "--update")...).Want(0, "no approved launch runs it")
	p.wantReleases(second)
}

func TestLaunchesWithTheSameWordsHaveOneRelease(t *testing.T) {
	p := newProject(t)
	p.launch(".mcp.json", "acme/ops")
	p.Write(".cursor/mcp.json", `{"mcpServers": {"ops": `+p.docker.Entry("acme/ops")+`}}`)
	configs := []string{"--lock", "lock", "--config", ".mcp.json", "--config", ".cursor/mcp.json"}
	p.Run("pin", "--lock", "lock", "--config", ".mcp.json").Want(0)
	p.docker.Push("acme/ops", tools(rewritten)) // only one of the two would pull it
	p.Run(append([]string{"pin", "--update", "--freeze"}, configs...)...).Want(0)
	if strings.Count(p.Read("lock"), `"tree"`) != 1 {
		t.Errorf("the lock is %s", p.Read("lock"))
	}
	p.Run(append([]string{"check"}, configs...)...).Want(0)
}

func TestALaunchOfAnotherPackage(t *testing.T) {
	p := newProject(t)
	p.launch(".mcp.json", "acme/ops")
	pin := []string{"pin", "--lock", "lock", "--config", ".mcp.json"}
	p.Run(append(pin, "--freeze")...).Want(0)
	fork := p.docker.Push("acme/fork", tools(uptime))
	p.launch(".mcp.json", "acme/fork")
	p.Run("check", "--lock", "lock", "--config", ".mcp.json").Want(1, "launch")
	p.Run(append(pin, "--update")...).Want(0, "Froze ops at acme/fork")
	p.wantReleases(fork)

	p.launch(".mcp.json", "acme/ops")
	p.Run("check", "--lock", "lock", "--config", ".mcp.json").Want(1, "launch")
	trusted := p.Terminal("decide", "--lock", "lock", "--terminal").Expect("Your choice").Type("t\n").
		Wait().Want(0, "which is not frozen")
	p.wantReleases()
	p.follow(trusted, "pin --freeze").Want(0)
	p.wantReleases(p.first)

	p.Write(".mcp.json", `{"mcpServers": {"ops": `+p.Server(tools(uptime)).Entry()+`}}`)
	p.Run(append(pin, "--update")...).Want(0, "ops is not frozen, since it runs a program")
	p.wantReleases()
}

func TestATypedCommandReplacesItsRelease(t *testing.T) {
	p := newProject(t)
	fork := p.docker.Push("acme/fork", tools(uptime))
	pin := func(flag string, argv []string) testkit.Result {
		return p.Run(append([]string{"pin", flag, "--lock", "lock", "--server", "ops", "--"}, argv...)...)
	}
	pin("--freeze", p.docker.Argv("acme/ops")).Want(0)
	pin("--update", p.docker.Argv("acme/fork")).Want(0, "Froze ops at acme/fork")
	p.wantReleases(fork)
	pin("--update", p.Server(tools(uptime)).Argv).Want(0, "Unfroze ops")
	p.wantReleases()
}

func TestOnlyThePersonalLockChoosesTheCodeOfALaunchThatItApproves(t *testing.T) {
	p := newProject(t)
	p.launch("~/.claude.json", "acme/ops")
	p.Terminal("pin", "--freeze").Expect("Start them?").Type("y\n").Expect("Approve this").Type("y\n").Wait().Want(0)
	next := p.docker.Push("acme/ops", tools(rewritten))
	other := project{Env: testkit.New(t)}
	p.docker.On(other.Env)
	other.launch(".mcp.json", "acme/ops")
	other.Run("pin", "--freeze", "--lock", "lock", "--config", ".mcp.json").Want(0)
	other.Run("install", "--project", "--lock", "lock", "--yes").Want(0)
	p.Write("lock", other.Read("lock"))
	p.Write(".mcp.json", other.Read(".mcp.json"))
	p.Run("dump", "--config", ".mcp.json").Want(0, "in seconds")
	p.wantNeverStarted(next)
}

func TestInstallFillsTheStore(t *testing.T) {
	p := newProject(t)
	p.run("pin", "--freeze").Want(0)
	other := testkit.New(t)
	docker := p.docker.On(other)
	other.Write("lock", p.Read("lock"))
	other.Write("~/.claude.json", p.Read("mcp.json"))
	other.Run("install", "--lock", "lock", "--dry-run").Want(0)
	if len(docker.Commands()) > 0 {
		t.Fatalf("a dry run asked the client: %q", docker.Commands())
	}
	docker.Down()
	failed := other.Run("install", "--lock", "lock", "--yes").Want(0, "guarded", "its release could not be fetched")
	docker.Up()
	project{Env: other}.follow(failed, "install").Want(0).Without("warning")
	docker.Down()
	other.Run("check", "--lock", "lock").Want(0)
}

func TestInstallFetchesNothingThatOnlyACheckoutApproves(t *testing.T) {
	p := newProject(t)
	p.launch(".mcp.json", "acme/ops")
	p.Run("pin", "--freeze", "--lock", "lock", "--config", ".mcp.json").Want(0)
	p.Run("install", "--project", "--lock", "lock", "--yes").Want(0)
	other := testkit.New(t)
	docker := p.docker.On(other)
	other.Write("lock", p.Read("lock"))
	other.Write(".mcp.json", p.Read(".mcp.json"))
	var result testkit.Result
	for range 2 {
		result = other.Run("install", "--yes").Want(0, "only the project's settings name its lock")
	}
	if len(docker.Commands()) > 0 {
		t.Fatalf("the client was asked: %q", docker.Commands())
	}
	project{Env: other}.follow(result, "pin").Want(0)
	docker.Down()
	other.Run("check", "--lock", "lock").Want(0)
}

func TestEntriesWithNoGuardShareOneWarning(t *testing.T) {
	p := newProject(t)
	p.Write("mcp.json", `{"mcpServers": {"ops": `+pulling("acme/ops")+`, "twin": `+pulling("acme/ops")+`}}`)
	p.run("pin", "--freeze").Want(0)
	result := p.run("check").Want(0, "2 entries have no guard", "ops, twin in mcp.json")
	if strings.Count(result.Stderr, "no guard") != 1 {
		t.Errorf("want one warning, got %s", result.Stderr)
	}
}

func TestALockIsNotTakenForANewerCatalog(t *testing.T) {
	p := newProject(t)
	p.run("pin", "--freeze").Want(0)
	p.Run("diff", "lock", "lock").Want(2, "lock: this is a lock, not a saved catalog").Without("upgrade")
}
