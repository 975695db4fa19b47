//go:build e2e && linux

package install_test

import (
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/lab/scripted"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
)

var (
	oldPlaywright = []string{
		"playwright-core@1.62.0-alpha-1783623505000", "playwright@1.62.0-alpha-1783623505000", "@playwright/mcp@0.0.78",
	}
	newPlaywright = []string{
		"playwright-core@1.66.0-alpha-2026-11-18", "playwright@1.66.0-alpha-2026-11-18", "@playwright/mcp@0.0.86",
	}
)

func TestTwoAgentsShareAFrozenPlaywrightThroughAnUpdateAndItsUndo(t *testing.T) {
	testkit.Isolated(t, func() []string {
		programs := []string{testkit.Binary(t), testkit.Agents(t), testkit.NPM(t, testkit.VerdaccioPackage)}
		return append(programs, testkit.Tarballs(t, slices.Concat(oldPlaywright, newPlaywright)...)...)
	}, func(paths []string) {
		e := testkit.New(t)
		e.Mcptack = paths[0]
		registry, tarballs := e.Verdaccio(paths[2]), paths[3:]
		agents := []*trial{withPlaywright(e, "claude", paths[1]), withPlaywright(e, "codex", paths[1])}
		wantRelease := func(when, version string) {
			t.Helper()
			for _, r := range agents {
				offered := r.converse("browser_close")
				hasNewTool := slices.ContainsFunc(offered, func(name string) bool {
					return strings.HasSuffix(name, "browser_emulate_media")
				})
				if len(offered) < 24 || hasNewTool != (version == "0.0.86") {
					t.Fatalf("%s, %s should have the tools of %s, and has %q", when, r.file, version, offered)
				}
			}
			e.Run("changes").Want(0)
		}

		for _, tarball := range tarballs[:len(oldPlaywright)] {
			registry.Publish(tarball)
		}
		e.FirstRun().Want(0, "0.0.78")
		for _, tarball := range tarballs[len(oldPlaywright):] {
			registry.Publish(tarball)
		}
		wantRelease("once 0.0.86 is out", "0.0.78")

		questions := 0
		e.Terminal("update", "--min-age", "0").Converse(func(string) string {
			questions++
			return "y"
		}).Want(0, "0.0.86", "browser_emulate_media")
		if questions != 1 {
			t.Errorf("the update took %d answers", questions)
		}
		registry.Stop()
		wantRelease("after the update", "0.0.86")

		e.Terminal("undo").Converse(func(string) string { return "y" }).Want(0, "0.0.78")
		wantRelease("after the undo", "0.0.78")

		log := e.Read("~/.mcptack/log/log.jsonl")
		count := func(event store.Event) int { return strings.Count(log, `"event":"`+string(event)+`"`) }
		if count(store.EventAllowed) != 3*len(agents) || count(store.EventRefused) != 0 {
			t.Errorf("each conversation's call should have run:\n%s", log)
		}
	})
}

// withPlaywright sets an agent up with Playwright's server as its only one, in a home that other agents may share.
func withPlaywright(e *testkit.Env, id, modules string) *trial {
	r := newTrial(e, id, modules)
	model := httptest.NewServer(&scripted.Model{Script: r.answer})
	e.T.Cleanup(model.Close)
	r.useModel(model.URL)
	settings := `{"mcpServers": {"playwright": {"command": "npx", "args": ["-y", "@playwright/mcp@latest"]}}}`
	if id == "codex" {
		general, _, _ := strings.Cut(r.settings, "[mcp_servers")
		settings = strings.Replace(general, "MODEL/", model.URL+"/", 1) + `[mcp_servers.playwright]
command = "npx"
args = ["@playwright/mcp@latest"]
required = true
default_tools_approval_mode = "approve"
`
	}
	r.Write(r.file, settings)
	return r
}
