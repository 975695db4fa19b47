//go:build e2e

package review_test

import (
	"os"
	"strconv"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/mcptack/mcptack/internal/testkit"
)

const listedNames = `[...document.querySelectorAll(".entry .what")].map((e) => e.textContent).sort()`

func TestTheFilterFindsNamesClassesSeveritiesAndWords(t *testing.T) {
	t.Parallel()
	env, _, change := pinned(t, described("list", "List.", "read", "Read.", "send", "Send."))
	change(described("list", "List what rules allow.", "read", "Read."+poison, "send", "Send mail.", "zap", "Zap."))
	page, terminal := openReview(t, env)
	for query, names := range map[string]string{
		"ops/send":         "send",
		"OPS.Send":         "send",
		"ops/*s*":          "list,send",
		"other/send":       "",
		"wording":          "list,read,send",
		"added":            "zap",
		"critical":         "read",
		"low":              "",
		"allow rules":      "list",
		"wording ops mail": "send",
		"(":                "",
	} {
		page.keys("/" + query)
		page.want(listedNames, names)
		page.want(`document.body.textContent.includes("Nothing matches")`, strconv.FormatBool(names == ""))
		page.keys("\x1b")
		page.want(listedNames, "list,read,send,zap")
	}

	page.keys("/zap\r\x1b") // from outside the box too
	page.want(listedNames, "list,read,send,zap")

	page.keys("/zap\r")
	page.choose("block")
	terminal.Expect("Kept ops.zap blocked.")
	page.shows(".stage", "It hides 3 open decisions")
	page.reload()
	page.shows(".card", "kept blocked")
}

// The Go filter is tested on the same cases.
func TestTheBrowsersFilterMeansWhatMcptacksDoes(t *testing.T) {
	t.Parallel()
	cases, err := os.ReadFile("../../internal/approve/review/page/testdata/filters.json")
	testkit.Check(t, err)
	page, _ := openReview(t, testkit.New(t))
	page.eval(`import("/assets/filter.js").then(({ matcher }) => {
		window.wrong = ` + string(cases) + `.flatMap(({ server, name, tags, text, found, missed }) => {
			const finds = (query) => matcher(query)({ names: server ? [[server, name]] : [], tags, text });
			return [...found.filter((query) => !finds(query)), ...missed.filter(finds)];
		});
	})`)
	page.until("window.wrong !== undefined")
	page.want("JSON.stringify(wrong)", "[]")
}

func TestReloadAndBackKeepThePlace(t *testing.T) {
	t.Parallel()
	env, _, change := pinned(t, described("a", "A.", "b", "B.", "c", "C."))
	change(described("a", "Apples.", "b", "Fruit: bananas.", "c", "Cherries are fruit."))
	_, link := decide(env)
	page := newBrowser(t)
	page.do(chromedp.Navigate(link))
	page.shows(".card h2", "a")
	page.keys("/fruit\rj")
	page.click("#theme")
	wantPlace := func() {
		t.Helper()
		page.shows(".card h2", "c")
		page.want(listedNames, "b,c")
		page.want(`[document.querySelector(".filter").value, document.documentElement.dataset.theme]`, "fruit,dark")
		page.want(`location.href.slice(location.origin.length)`, "/")
	}
	page.reload()
	wantPlace()

	page.keys("i")
	page.until(`document.getElementById("history").open`)
	page.reload()
	page.until(`document.getElementById("history").open`)
	page.eval("history.back()")
	page.until(`!document.getElementById("history").open`)

	page.click("[data-tab=log]")
	page.reload()
	page.shows("#tabs [aria-current=true]", "Log")
	page.shows("#count", "3")
	page.eval("history.back()")
	wantPlace()

	page.eval(`(document.querySelector(".card").remove(), location.href = "` + link + `")`) // the used link, again
	wantPlace()
}

func TestThePageOutlivesFailedPollsAndKnowsTheEnd(t *testing.T) {
	t.Parallel()
	env, _, change := pinned(t, uptime("One."))
	page, terminal := openReview(t, env)
	page.spy()
	page.eval("window.offline = true")
	page.shows("#connection", "does not answer")
	page.shows(".stage", "Nothing waits")
	change(uptime("Two."))
	page.eval("window.offline = false")
	page.shows(".stage", "Two")
	page.want(`document.getElementById("connection").textContent`, "")

	terminal.Type("\x03").Wait().Want(1)
	page.shows("main", "The review has ended", "1 change still waits")
}

func TestDoneSaysWhatStillWaits(t *testing.T) {
	t.Parallel()
	env, _, change := pinned(t, described("a", "A.", "b", "B."))
	change(described("a", "Apples.", "b", "Bananas."))
	page, terminal := openReview(t, env)
	page.click("#done")
	page.shows("main", "The review has ended", "2 changes still wait")
	terminal.Wait().Want(1)
}

func TestALockThatCannotBeReadNeverReadsAsNothingWaits(t *testing.T) {
	t.Parallel()
	const claims = `document.body.textContent.includes("Nothing waits")`
	env, _, _ := pinned(t, uptime("One."))
	page, _ := openReview(t, env)
	page.want(claims, "true")

	env.Write("team.lock", "{")
	page.shows(".stage", "Not everything could be checked", "team.lock") // by itself
	page.want(claims, "false")
	testkit.Check(t, os.Remove(env.Path("team.lock")))
	page.reload()
	page.shows(".stage", "There is no lock", "team.lock no longer exists")
	page.click("#done")
	page.shows("main", "The review has ended", "There is no lock")
	page.want(claims, "false")
}

func TestALockInUseOrSettingsThatCannotBeReadAreToldOfAndADeletedProjectIsNoProblem(t *testing.T) {
	t.Parallel()
	env, server, _ := pinned(t, uptime("One."))
	env.Write("~/.claude.json", `{"mcpServers":{"ops":`+server.Entry()+`}}`)
	env.FirstRun().Want(0)
	testkit.Check(t, os.Remove(env.Path("team.lock")))
	page, terminal := openReview(t, env)
	page.shows(".stage", "Nothing waits for review", "team.lock no longer exists")
	page.counts(".callout", 0)

	personal := env.Read("~/.mcptack/lock.json")
	testkit.Check(t, os.Remove(env.Path("~/.mcptack/lock.json")))
	page.reload()
	page.shows(".stage", "lock.json")
	page.want(`document.body.textContent.includes("Nothing waits")`, "false")

	env.Write("~/.mcptack/lock.json", personal)
	env.Write("~/.cursor/mcp.json", "{")
	page.reload()
	page.shows(".stage", "Not everything could be checked", "mcp.json")
	page.click("#done")
	page.shows("main", "The review has ended", "Not everything could be checked", "mcp.json")
	terminal.Expect("mcp.json")
}
