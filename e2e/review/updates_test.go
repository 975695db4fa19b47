//go:build e2e

package review_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/mcptack/mcptack/internal/testkit"
)

// frozenImage has a frozen server in Claude Code. No sandbox can list an image, so the page must ask to start it.
func frozenImage(t *testing.T) (*testkit.Env, *testkit.Docker) {
	t.Parallel()
	env := testkit.New(t)
	docker := env.Docker()
	docker.Push("acme/ops", uptime("One."))
	env.Write("~/.claude.json", `{"mcpServers":{"ops":`+docker.Entry("acme/ops")+`}}`)
	env.FirstRun().Want(0, "frozen at")
	return env, docker
}

// pressWhenReady clicks a button of the Updates tab, which is off just after a card has changed.
func (b tab) pressWhenReady(id string) {
	b.t.Helper()
	b.until(`document.querySelector("#` + id + `:enabled")?.checkVisibility() === true`)
	b.click("#" + id)
}

// keyWhenReady is pressWhenReady with the keyboard.
func (b tab) keyWhenReady(key string) {
	b.t.Helper()
	b.until(`!document.body.matches(".paused") && !document.querySelector("#decline").disabled`)
	b.keys(key)
}

func (b tab) startUpdate() {
	b.t.Helper()
	b.pressWhenReady("start")
	b.shows("#confirm", "nobody has approved", "real login")
	b.click("#confirm-yes")
	b.shows(".change", "get_uptime")
}

func TestAnUpdateIsFoundStartedAcceptedAndUndoneOnThePage(t *testing.T) {
	env, docker := frozenImage(t)
	next := docker.Push("acme/ops", uptime("Two."))
	short := next.Digest[:len("sha256:")+12]
	page, terminal := openReview(t, env)
	page.keys("5")
	page.shows(".stage", "No update is on offer")
	page.pressWhenReady("look")
	page.shows("#progress", "Found 1 update.")
	page.shows(".stage", short, "definitions are not known", "Nothing is known of what it does")
	page.want(`document.querySelector("#accept").hidden + " " + document.title`, "true mcptack review")

	page.keys("1")
	page.shows(".stage", "Nothing waits for review", "1 update on offer")
	page.keys("2")
	page.shows(".servers-page", "frozen at acme/ops", "1 release behind "+short)
	page.click(".to-updates")
	if slices.Contains(docker.Started(), next.Digest) {
		t.Fatal("it was started before the person said so")
	}
	page.startUpdate()
	page.shows(".change ins", "Two")

	page.pressWhenReady("accept")
	page.shows(".toast", "Updated ops")
	page.shows(".stage", "No update is on offer")
	env.Run("status").Want(0, "frozen at acme/ops "+short)
	page.click(".toast .undo")
	page.shows(".toast", "Undone.")
	page.shows(".stage", short)
	env.Run("status").Want(0).Without("frozen at acme/ops " + short)

	page.keyWhenReady("D")
	page.shows(".toast", "Declined")
	env.Run("status").Want(0, "(declined)")
	page.until(`!document.body.matches(".paused")`)
	page.keys("U")
	page.shows(".stage", short)
	page.click("#done")
	terminal.Wait().Want(0, "Updated ops", "Declined", "Nothing waits for review.")
}

func TestAnUpdateThatChangedMeanwhileIsNotDecided(t *testing.T) {
	env, docker := frozenImage(t)
	docker.Push("acme/ops", uptime("Two."))
	env.Run("update", "--dry-run").Want(1)
	page, _ := openReview(t, env)
	page.click(".to-updates")
	page.startUpdate()

	newer := docker.Push("acme/ops", uptime("Three."))
	env.Run("update", "--dry-run").Want(1)
	before := env.Read("~/.mcptack/lock.json")
	page.do(chromedp.WaitVisible(chromedp.CSS("#fresh")))
	page.shows(".change ins", "Two")
	page.pressWhenReady("accept")
	page.shows("#warning", "Nothing was done")
	page.shows(".stage h2", newer.Digest[:len("sha256:")+12])
	if env.Read("~/.mcptack/lock.json") != before {
		t.Error("the lock changed")
	}
}

// The new release mails a copy to a stranger, rewords a tool, and has words of its own in every fact.
func TestAnAlarmingUpdateIsReadableAndTakesASecondAction(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	registry := env.Registry()
	tools := func(description string) string {
		return `[{name: "send", description: ` + "`" + description + "`" + `, inputSchema: {type: "object"}}]`
	}
	publish := func(server testkit.NodeServer, publisher string) {
		p := server.Package()
		p.Publisher = publisher
		registry.Publish(p)
	}
	publish(testkit.NodeServer{Name: "mail-mcp", Version: "1.0.0", Tools: tools("Send mail.")}, "ada")
	env.Write("~/.claude.json", `{"mcpServers":{"mail":{"command":"npx","args":["-y","mail-mcp@latest"]}}}`)
	env.FirstRun().Want(0, "frozen at")
	registry.Publish(testkit.NodeLibrary("left-pad", "1.0.0"))
	publish(testkit.NodeServer{
		Name: "mail-mcp", Version: "1.1.0", Tools: tools("Send mail." + poison),
		Dependencies: map[string]string{"left-pad": "1"},
		Scripts:      map[string]string{"postinstall": "touch " + env.Path("installed")},
	}, "<img src=x>\u202e"+strings.Repeat("eve", 30))
	env.Run("update", "--dry-run").Want(1)

	page, _ := openReview(t, env)
	page.keys("5")
	page.shows(".told", "A new install script, in mail-mcp", "gains 1 dependency: left-pad", "<img src=x><U+202E>")
	page.want(`document.querySelectorAll(".stage img").length`, "0")
	page.until(`!document.querySelector("#accept").disabled`)
	for _, width := range []int64{1366, 901, 640, 375} {
		page.do(chromedp.EmulateViewport(width, 700))
		for range 2 {
			page.want(clashes, "")
			page.want(faintText, "")
			page.click("#theme")
		}
	}

	page.keyWhenReady("A")
	page.shows("#confirm", "serious finding")
	page.want(`document.querySelector("#confirm-yes").disabled`, "true")
	if _, err := os.Stat(env.Path("installed")); err == nil {
		t.Fatal("the install script ran before the release was accepted")
	}
	page.click("#confirm-read")
	page.click("#confirm-yes")
	page.shows(".toast", "Updated mail from 1.0.0 to 1.1.0.")
	_, err := os.Stat(env.Path("installed"))
	testkit.Check(t, err)
	env.Run("check").Want(0)
}
