//go:build e2e

package review_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// wantNarrowFit checks that nothing needs scrolling sideways in a narrow window, and that a test of the page holds.
func (b tab) wantNarrowFit(test string) {
	b.t.Helper()
	const fits = `[...document.querySelectorAll("html, main, dialog[open], .cell, .tool, .moment")]
		.every(e => e.scrollWidth <= e.clientWidth) &&
		[...document.querySelectorAll(".cell, .cell small")].every(e => e.scrollHeight <= e.clientHeight + 1)`
	for _, width := range []int64{640, 375} {
		b.do(chromedp.EmulateViewport(width, 800))
		b.until(fmt.Sprint("innerWidth === ", width))
		b.want(fits, "true")
		b.want(test, "true")
	}
	b.do(chromedp.EmulateViewport(1366, 768))
}

// pressButton is Enter on a button that has been given the focus.
func (b tab) pressButton(selector string) {
	b.t.Helper()
	b.do(chromedp.Focus(chromedp.CSS(selector)))
	b.keys("\r")
}

func (b tab) counts(selector string, n int) {
	b.t.Helper()
	b.until(fmt.Sprintf("document.querySelectorAll(`%s`).length === %d", selector, n))
}

func TestServersFollowsStatusAndForgetsAServerThatIsGone(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	entry := env.Server(uptime("One.")).Entry()
	settings := env.Write("~/.claude.json", fmt.Sprintf(`{"mcpServers":{"ops":%s,"old":%[1]s}}`, entry))
	env.Run("pin", "--config", settings, "--lock", "team.lock").Want(0)
	env.Run("install", "--lock", "team.lock", "--yes").Want(0)
	guarded := jsontree.Read([]byte(env.Read(settings))).Get("mcpServers").Get("ops").JSON()
	env.Write(settings, fmt.Sprintf(`{"mcpServers":{"ops":%s}}`, guarded))
	before := env.Read("team.lock")
	page, terminal := openReview(t, env)
	page.keys("2")
	page.shows(".servers", "guarded Claude Code policy block", "never changed", "no settings name it any more")
	page.wantNarrowFit(`[...document.querySelectorAll(".server-row:last-child .head")]
		.filter(head => getComputedStyle(head).clipPath === "none" && head.offsetHeight > 0).length === 4`)

	page.pressButton(".forget")
	page.keys("\r") // lands on Cancel
	page.counts("#confirm[open]", 0)
	page.pressButton(".forget")
	page.pressButton("#confirm-yes")
	terminal.Expect("Forgot old.")
	page.shows(".toast", "Forgot old.")
	page.counts(".server-row", 1)
	page.keys("\t\r")
	page.counts(".server-row", 2)
	if env.Read("team.lock") != before {
		t.Error("Undo did not put the lock back")
	}

	page.keys("/ops/get_up")
	page.counts(".server-row", 1)
	env.Write("team.lock", "{")
	page.eval(`dispatchEvent(new Event("focus"))`)
	page.shows(".servers-page", "cannot be used")
	page.click(".no-match button")
	page.shows(".servers", "refused")
	page.counts(".servers-page .good", 0)
}

func TestServersLeadsToTheReviewWhereStatusAdvisesDecide(t *testing.T) {
	t.Parallel()
	env, _ := guardedAndChanged(t)
	page, _ := openReview(t, env)
	page.keys("/zebra\r2")
	page.shows(".servers", "1 change waiting for review; go to Review")
	page.pressButton(".to-review")
	page.shows(".card", "Two")
}

func TestToolsAreSearchedReadAndSwitchedOffByKeyboard(t *testing.T) {
	t.Parallel()
	const hostile = `<img src=x onerror="window.owned=1">`
	description := hostile + "\x1b" + strings.Repeat("w", 400) + " zebra"
	script := mock.Script{Tools: []string{mock.Tool(hostile+"\u202e", description)}}
	for i := range 120 {
		script.Tools = append(script.Tools, mock.Tool(fmt.Sprintf("tool_%03d", i), "Fetch."))
	}
	env, _, _ := pinned(t, script)
	page, terminal := openReview(t, env)
	page.keys("3")
	page.counts(".tool", 100)
	page.keys("jjx")
	page.pressButton(".pager button")
	page.counts(".tool", 21)
	page.keys("jx/zebra\r")
	page.shows(".found", "zebra")
	page.pressButton(".more")
	page.shows(".definition", hostile, "<U+001B>")
	const inert = `!window.owned && !document.querySelector("main img") &&
		!/[\x1b\u202e]/.test(document.body.textContent)`
	page.wantNarrowFit(inert)

	page.shows(".selection", "ops/tool_000, ops/tool_099")
	page.pressButton("#switch-off")
	terminal.Expect("Switched 2 definitions of ops off.")
	page.shows(".toast", "Switched 2")
	page.keys("/\x1b/switched off\r")
	page.counts(".tool", 2)
	page.reload()
	page.counts(".tool", 2)
	page.shows(".tool", "mcptack pin --update --only ops/tool_000")

	page.pressButton(".tool .link")
	page.shows("#history", "It is switched off.")
	page.wantNarrowFit("true")
	page.pressButton("#history .undo")
	page.shows("#confirm[open]", "Approved again: ops.tool_000 and ops.tool_099.", "Fetch.")
	page.wantNarrowFit("true")
	page.pressButton("#confirm-yes")
	page.shows("#history", "Undone.", "you undid decision", "Approved again")

	// The first pin can be undone now. That takes a second step, which a repeated Enter doesn't supply.
	page.pressButton("#history .undo")
	page.shows("#confirm[open]", "No longer approved: ops.", "refuses every call")
	page.keys("\r")
	page.counts("#confirm[open]", 0)
	page.counts("#history .undo", 1)
	page.keys("\x1b")
	page.shows(".no-match", "Nothing matches")
}

func TestTheLogIsFilteredWholeAndTheLatestKeystrokeWins(t *testing.T) {
	t.Parallel()
	env, _, _ := pinned(t, uptime("One."))
	var entries []store.Entry
	for i := range 2400 {
		name := fmt.Sprintf("t%04d", i)
		entries = append(entries, store.Entry{Event: store.EventRefused, Server: "ops", Kind: catalog.Tool, Name: name})
	}
	testkit.Check(t, store.Home{Dir: env.Path("~/.mcptack")}.AppendLog(entries...))
	page, _ := openReview(t, env)
	page.keys("4")
	page.shows(".moment", "t2399")
	page.pressButton(".pager button")
	page.shows(".moment", "t2099")
	page.reload()
	page.shows(".moment", "t2099")
	page.pressButton(".pager button")
	page.shows(".moment", "t2399")

	// The answer to the first word is held back, in a way that no abort can stop, until after that to both.
	page.eval(`window.asked = [], window.realFetch = fetch, window.fetch = async (url, request) => {
		asked.push(url);
		const response = await realFetch(url, { ...request, signal: null });
		if (!url.includes("q=refused&")) return response;
		const text = await response.text();
		await new Promise(resolve => window.release = resolve);
		return { ok: true, text: async () => text };
	}`)
	page.keys("/refused")
	page.until("window.release !== undefined")
	page.keys(" ops/t0007")
	page.counts(".moment", 1)
	page.eval("release()")
	page.want(`document.querySelector(".timeline").textContent.match(/t\d+/g)`, "t0007")
	page.want(`asked.filter(url => url.includes("/log")).every(url => url.includes("unverified"))`, "true")
	page.shows(".callout.good", "The log is intact")

	page.keys("x")
	page.shows(".no-match", "Nothing matches", "Calls that ran as pinned are left out")
	page.keys("\x1b/decisions\r")
	page.shows(".moment", "ops was pinned", "ID 1", "Undo")
	page.wantNarrowFit("true")
}
