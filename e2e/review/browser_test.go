//go:build e2e

// Package review_test drives the review page in a real Chromium, and checks signatures against the real OpenSSH.
package review_test

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m, func() { closeChromium() }) }

var closeChromium = func() {}

// chromium is one headless browser for all the tests. It can reach loopback and nothing else.
var chromium = sync.OnceValues(func() (context.Context, error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program),
		chromedp.WSURLReadTimeout(testkit.Patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-gpu", true),
		chromedp.Flag("disable-smooth-scrolling", true), // a key that comes during the animation may be lost
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stopProgram := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, disconnect := chromedp.NewContext(allocator)
	closeChromium = func() {
		disconnect()
		stopProgram()
	}
	return ctx, chromedp.Do(ctx)
})

// tab is a page in Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser returns a first tab. Each review has a port, and so storage, of its own.
func newBrowser(t *testing.T) tab {
	ctx, err := chromium()
	testkit.Check(t, err)
	ctx, cancel := context.WithTimeout(ctx, 3*testkit.Patience)
	t.Cleanup(cancel)
	return tab{t, ctx}.newTab()
}

func (b tab) newTab() tab {
	ctx, cancel := chromedp.NewContext(b.ctx, chromedp.WithNewWindow(false)) // a window costs much more
	b.t.Cleanup(cancel)
	page := tab{b.t, ctx}
	page.do(chromedp.EmulateViewport(1366, 768))
	// Or the test that opened a tab last would hide the others, and take the focus from them.
	focus := emulation.SetFocusEmulationEnabledParams{Enabled: true}
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, focus)
	testkit.Check(b.t, err)
	return page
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
