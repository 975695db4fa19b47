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

	"github.com/chromedp/chromedp"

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

// decide starts the review, and returns the link on its terminal.
func decide(env *testkit.Env, flags ...string) (*testkit.Terminal, string) {
	terminal := env.Terminal(append([]string{"decide"}, flags...)...).Expect("Ctrl-C")
	return terminal, regexp.MustCompile(`http://127\.0\.0\.1:\d+/#[\w-]+`).FindString(terminal.Screen.String())
}
