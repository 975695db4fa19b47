//go:build e2e

// Package review_test drives the review page in a real Chromium, and checks signatures against the real OpenSSH.
package review_test

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// tab is a page in a headless Chromium that can reach loopback and nothing else.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) tab {
	chromium, err := exec.LookPath("chromium")
	testkit.Check(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium),
		chromedp.WSURLReadTimeout(testkit.Patience),
		chromedp.WindowSize(1366, 768),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-gpu", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, cancel := context.WithTimeout(context.Background(), 3*testkit.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	return tab{t, ctx}.newTab()
}

func (b tab) newTab() tab {
	ctx, cancel := chromedp.NewContext(b.ctx)
	b.t.Cleanup(cancel)
	return tab{b.t, ctx}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testkit.Check(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	testkit.Check(b.t, err)
	return value
}

// shows waits until the first element that the selector finds has all of the texts.
func (b tab) shows(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		testkit.Eventually(b.t, selector+" to show "+text, func() bool {
			return strings.Contains(b.eval("document.querySelector(`"+selector+"`)?.textContent"), text)
		})
	}
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// until waits for an expression to be true.
func (b tab) until(expression string) {
	b.t.Helper()
	testkit.Eventually(b.t, expression, func() bool { return b.eval(expression) == "true" })
}

// want checks an expression now.
func (b tab) want(expression, value string) {
	b.t.Helper()
	if got := b.eval(expression); got != value {
		b.t.Fatalf("%s is %q, want %q", expression, got, value)
	}
}

// settle waits until the page takes decisions, which it doesn't just after a card has changed.
func (b tab) settle() {
	b.t.Helper()
	b.until(`!document.body.matches(".paused") && document.querySelector(".actions #block")?.disabled === false`)
}

// choose clicks a choice, as a person who has read the card.
func (b tab) choose(id string) {
	b.t.Helper()
	b.settle()
	b.click("#" + id)
}

// press types a choice's key, as a person who has read the card.
func (b tab) press(key string) {
	b.t.Helper()
	b.settle()
	b.keys(key)
}

// keys types as a keyboard does: the character comes with the key, so a page that takes the key gets no character.
func (b tab) keys(keys string) {
	b.t.Helper()
	for _, r := range keys {
		events := kb.Encode(r)
		down, up := events[0], events[len(events)-1]
		down.Text = events[len(events)-2].Text
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, *event)
			testkit.Check(b.t, err)
		}
	}
}

// reload returns once the new document is there, so that nothing is read from the old one.
func (b tab) reload() {
	b.t.Helper()
	b.eval("window.isOld = true")
	b.do(chromedp.Reload())
	b.until(`!window.isOld && document.querySelector(".pane > *") !== null`)
}

// openReview starts the review, and opens it in a browser.
func openReview(t *testing.T, env *testkit.Env) (tab, *testkit.Terminal) {
	terminal, link := decide(env)
	page := newBrowser(t)
	page.do(chromedp.Navigate(link))
	page.until(`document.querySelector(".stage > *") !== null`)
	return page, terminal
}

// decide starts the review, and returns the link on its terminal.
func decide(env *testkit.Env, flags ...string) (*testkit.Terminal, string) {
	terminal := env.Terminal(append([]string{"decide"}, flags...)...).Expect("Ctrl-C")
	return terminal, regexp.MustCompile(`http://127\.0\.0\.1:\d+/#[\w-]+`).FindString(terminal.Screen.String())
}
