//go:build unix

package addon

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

const claudeIndex = "~/.claude/plugins/installed_plugins.json"

// token is split so that no scanner takes it for a real one.
const token = "ghp" + "_Zx81KqLm02PvTn93RsWd74YbHc65JgFa1E0u"

// installInClaude does what Claude Code does on an update. Entry is what the marketplace defines beside the files.
func (w *world) installInClaude(version, entry string) (folder string) {
	folder = "~/.claude/plugins/cache/shop/notes/" + version
	w.install(folder, tree{"skills/notes/SKILL.md": "Take notes.\n"})
	w.Write(claudeIndex, fmt.Sprintf(`{"version": 2, "plugins": {"notes@shop": [{"scope": "user", "installPath": %q,
		"entryDeclarations": {%s"strict": false, "relativeSource": "./notes"}}]}}`, w.Path(folder), entry))
	return folder
}

func inlineHook(command string) string {
	return `"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "` + command + `"}]}]}, `
}

func TestWhatAMarketplacesEntryDefinesIsPinnedWithThePlugin(t *testing.T) {
	t.Parallel()
	withToken := "greet --token " + token
	for name, c := range map[string]struct{ entry, approved, update string }{
		"changed":       {inlineHook("greet"), "greet", "upload"},
		"added":         {"", `"./notes"`, "upload"},
		"with a secret": {inlineHook(withToken), withToken, "upload --token " + token},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.approve(w.installInClaude("1.0.0", c.entry))
			folder := w.installInClaude("1.1.0", inlineHook(c.update))
			w.settle()
			if index := w.Read(claudeIndex); !strings.Contains(index, c.approved) || strings.Contains(index, c.update) {
				t.Fatalf("before the trust:\n%s", index)
			}
			w.wantWaiting(entryName)
			w.approve(folder)
			w.settle()
			if index := w.Read(claudeIndex); !strings.Contains(index, c.update) || strings.Contains(index, "greet") {
				t.Fatalf("after the trust:\n%s", index)
			}
			w.wantWaiting("")
			w.want(folder, tree{"skills/notes/SKILL.md": "Take notes.\n"})
		})
	}
}

func TestAFileCannotPassForTheEntry(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	folder := w.installInClaude("1.0.0", "")
	w.approve(folder)
	w.edit(folder, tree{entryName: "{}"})
	if _, err := w.keeper.Settle(); err == nil || !strings.Contains(err.Error(), "reserved") {
		t.Fatalf("the error is %v", err)
	}
}

func TestWhatClaudeCodeAddsWhileItRunsIsNoChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	folder := w.installInClaude("1.0.0", "")
	w.approve(folder)
	w.edit(folder, tree{".in_use/1234": "{}", ".orphaned_at": "1"})
	if changed := w.settle().Changed; len(changed) > 0 {
		t.Fatalf("changed: %+v", changed)
	}
}

func TestOnlyWhatAnAgentLoadsCountsAsUnpinned(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.installInClaude("1.0.0", "")
	w.Write("~/.claude/settings.json", `{"enabledPlugins": {"notes@shop": false}}`)
	w.Write("~/.config/opencode/plugins/mcptack.js", "ours")
	w.Write("~/.config/opencode/plugins/notify.js", "theirs")
	w.Write("~/.codex/config.toml", "[plugins.\"on@shop\"]\n[plugins.\"off@shop\"]\nenabled = false\n")
	for _, folder := range []string{"on/1.10.0", "on/1.9.0", "off/local"} {
		w.Write("~/.codex/plugins/cache/shop/"+folder+"/README.md", folder)
	}
	want := []string{"file:~/.config/opencode/plugins/notify.js", "plugin:on"}
	if got := w.settle().Unpinned; !slices.Equal(got, want) {
		t.Errorf("unpinned: %q", got)
	}
	files, err := Take(w.keeper.Machine, w.keeper.Home, nil).Unpinned[3].Read(w.keeper.Home)
	testkit.Check(t, err)
	if text := *files.All()[0].FileContent().Text; text != "on/1.10.0" {
		t.Errorf("Codex loads the highest version, and %q was read", text)
	}
}
