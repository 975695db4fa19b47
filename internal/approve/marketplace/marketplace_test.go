//go:build unix

package marketplace_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestAnUpdateWaitsUntilItIsTrustedAndAgainAfterAnUndo(t *testing.T) {
	w := held(t)
	second := w.publish("two", "a")
	w.on("check", "--offline").Want(0)
	w.on("check").Want(1, "plugin:a", "{+two+}")
	w.startCodex("1.0.0")
	w.wantInstalled("a/1.0.0", "one")
	w.on("changes").Want(1, "1 change waits")

	w.trust("a").Want(0, "shop is now held at "+second[:7])
	w.wantInstalled("a/1.0.0", "two") // Codex runs its start hooks before it updates
	w.startCodex("2.0.0")
	w.on("changes").Want(0)

	w.on("undo").Want(0)
	w.wantRef(w.first)
	w.wantInstalled("a/2.0.0", "one")
	w.startCodex("1.0.0")
	w.on("changes").Want(1, "{+two+}")

	w.Run("uninstall", "--yes").Want(0)
	if got := w.Read(settings); got != w.original {
		t.Errorf("after the uninstall:\n%s", got)
	}
}

func TestATrustedVersionIsInTheFolderThatCodexWillKeep(t *testing.T) {
	w := held(t)
	w.writePlugin("shop/plugins/a", "a", "two")
	w.Write("shop/plugins/a/.claude-plugin/plugin.json", `{"name": "a", "version": "1.1.0"}`)
	w.Write("shop/plugins/b/.claude-plugin/plugin.json", `{"name": "b", "version": "../escaped"}`)
	w.commit("shop")
	w.on("check").Want(1)
	w.trust("b")
	w.trust("a")
	w.wantInstalled("a/1.1.0", "two")
	w.wantInstalled("a/1.0.0", "two") // for a conversation that is running
	w.on("changes").Want(0)
	if plugins, _ := filepath.Glob(w.Path(cache + "*")); len(plugins) != 3 {
		t.Errorf("the cache has %q", plugins)
	}

	w.on("undo").Want(0)
	w.wantInstalled("a/1.1.0", "one") // the highest version is the one that Codex loads
}

func TestACommitThatTouchesNoPinnedPluginNeedsNoDecision(t *testing.T) {
	w := held(t)
	second := w.publish("two", "c")
	w.on("watch", "--once").Want(0)
	w.wantRef(second)
	w.publish("three", "a")
	w.on("watch", "--once").Want(1, "{+three+}")
	w.wantRef(second)
}

func TestTheCommitMovesOnceAllPinnedPluginsAreApproved(t *testing.T) {
	w := held(t)
	second := w.publish("two", "a", "b")
	w.on("check").Want(1)
	w.trust("a")
	w.wantRef(w.first)
	w.wantInstalled("a/1.0.0", "two")
	w.wantInstalled("b/1.0.0", "one")
	w.trust("b")
	w.wantRef(second)
}

func TestAPluginThatWasPinnedSinceTheFetchStillHoldsTheCommit(t *testing.T) {
	w := held(t)
	w.publish("two", "a", "c")
	w.on("check").Want(1)
	w.on("pin", "--skills", w.Path(cache+"c")).Want(0)
	w.trust("a")
	w.wantRef(w.first)
	w.on("check").Want(1, "plugin:c")
}

func TestALaterCommitReplacesWhatWaits(t *testing.T) {
	w := held(t)
	w.publish("two", "a")
	w.on("check").Want(1)
	w.publish("three", "a")
	w.on("check").Want(1, "{+three+}").Without("two")
	takenBack := w.publish("one", "a")
	w.on("check").Want(0)
	w.on("changes").Want(0)
	w.wantRef(takenBack)
}

func TestAPersonWhoEditsTheRefWins(t *testing.T) {
	w := held(t)
	w.wantRef(w.first)
	second := w.publish("two", "c")
	w.publish("three", "a")
	w.on("check").Want(1)
	edited := strings.Replace(w.Read(settings), w.first, second, 1)
	w.Write(settings, edited)
	w.on("check").Want(0)
	w.on("install", "--yes").Want(0).Without("is held")
	w.Run("uninstall", "--yes").Want(0)
	if got := w.Read(settings); got != edited {
		t.Errorf("after the uninstall:\n%s", got)
	}
}

func TestTheRefIsGivenBackWhenNothingFromItIsPinned(t *testing.T) {
	w := held(t)
	w.on("revoke", "plugin:a", "plugin:b").Want(0)
	w.wantRef("main")
}

func TestAMarketplaceThatHasMovedOnIsNotHeldThere(t *testing.T) {
	w := newWorld(t)
	w.publish("two", "a")
	w.startCodex("1.0.0")
	w.on("install", "--yes").Want(0, "shop is not held", "mcptack decide")
	w.wantRef("main")
	w.trust("a")
	w.on("install", "--on-change", "warn", "--yes").Want(0).Without("is held")
	w.on("install", "--on-change", "block", "--yes").Want(0, "shop is held")
}

func TestAPluginFromAnotherRepositoryIsFetchedFromThere(t *testing.T) {
	w := held(t)
	w.git(".", "init", "-q", "other")
	w.writePlugin("other/inner", "a", "elsewhere")
	w.commit("other")
	w.git("other", "update-server-info")
	plain := httptest.NewServer(http.FileServer(http.Dir(w.Path("other/.git"))))
	defer plain.Close()
	w.list(fmt.Sprintf(`{"source": "git-subdir", "url": %q, "path": "inner"}`, plain.URL))
	w.commit("shop")
	w.on("check").Want(1, "{+elsewhere+}")
	w.wantRef(w.first)
}

func TestFetchingRunsNothingAndFollowsNoLink(t *testing.T) {
	w := held(t)
	w.Write("shop/plugins/a/.gitattributes", "*.md filter=mark export-ignore\n")
	testkit.Check(t, os.Symlink(w.Write("private.md", "not for a card"), w.Path("shop/plugins/a/link.md")))
	w.publish("two", "a")
	w.git(".", "config", "--global", "filter.mark.smudge", "touch "+w.Path("marker"))
	w.on("check").Want(1, "{+two+}").Without("not for a card")
	if _, err := os.Stat(w.Path("marker")); err == nil {
		t.Error("the filter ran")
	}
}

func TestWhatCannotBeFetchedIsAnErrorAndKeepsTheHold(t *testing.T) {
	w := held(t)
	w.Write(listing, "{")
	w.commit("shop")
	w.on("check").Want(2, "marketplace shop", "marketplace.json")
	testkit.Check(t, os.RemoveAll(w.Path("shop")))
	w.on("check").Want(2, "marketplace shop", "git fetch")
	w.on("changes").Want(0)
	w.wantRef(w.first)
}

func TestTheFirstRecordIsStillRead(t *testing.T) {
	w := held(t)
	records, _ := filepath.Glob(w.Path("~/.mcptack/marketplaces/*/hold.json"))
	frozen, err := os.ReadFile("testdata/hold-1.json")
	testkit.Check(t, err)
	w.Write(records[0], "{")
	w.on("check").Want(2, "hold.json is damaged")
	w.Write(records[0], string(frozen))
	w.Write(settings, `[marketplaces.shop]
source_type = "git"
source = "https://example.com/shop.git"
ref = "807e4d9e94eb804d367bedf63890abc62dc9357d"
`)
	w.Run("uninstall", "--yes").Want(0)
	w.wantRef("stable")
}

func TestStatusSaysWhetherAPluginIsHeld(t *testing.T) {
	w := held(t)
	w.on("status").Want(1, "held at the commit "+w.ref()[:7]) // Codex has not trusted the hook
	w.Run("uninstall", "--yes").Want(0)
	w.on("status").Want(1, "Codex updates it at each start").Without("held at")
}
