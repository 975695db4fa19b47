package agent_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestSyncedBy(t *testing.T) {
	const user, cursor = "~/.config/Code/User/", "~/.cursor/mcp.json"
	for name, c := range map[string]struct {
		file, linkedTo string
		traces         []string
		want           string
	}{
		"a plain file": {file: cursor},
		"Settings Sync": {
			file: user + "mcp.json", traces: []string{user + "sync/mcp/lastSyncmcp.json"},
			want: "VS Code's Settings Sync",
		},
		"a synced profile": {
			file: user + "profiles/7a/mcp.json", traces: []string{user + "sync/7a/mcp/lastSyncmcp.json"},
			want: "VS Code's Settings Sync",
		},
		"another program's sync folder": {file: cursor, traces: []string{"~/.cursor/sync/x"}},
		"a link into OneDrive":          {file: cursor, linkedTo: "~/OneDrive - Acme/mcp.json", want: "OneDrive"},
		"a link into a repository": {
			file: cursor, linkedTo: "~/dotfiles/mcp.json", traces: []string{"~/dotfiles/.git/HEAD"},
			want: "the git repository ~/dotfiles",
		},
		"chezmoi": {
			file: cursor, traces: []string{"~/.local/share/chezmoi/private_dot_cursor/private_mcp.json.tmpl"},
			want: "chezmoi",
		},
		"chezmoi for other files": {file: cursor, traces: []string{"~/.local/share/chezmoi/dot_cursor/rules.md"}},
		"a link into Dropbox": {
			file: cursor, linkedTo: "~/Dropbox/Mackup/mcp.json", traces: []string{"~/Dropbox/.dropbox.cache/x"},
			want: "Dropbox",
		},
		"Dropbox for other files": {
			file: cursor, traces: []string{"~/.dropbox/info.json", "~/Dropbox/.dropbox.cache/x"},
		},
		"a link into iCloud": {
			file: cursor, linkedTo: "~/Library/Mobile Documents/docs/mcp.json", want: "iCloud Drive",
		},
		"Syncthing": {file: cursor, traces: []string{"~/.cursor/.stfolder/x"}, want: "Syncthing"},
	} {
		t.Run(name, func(t *testing.T) {
			env := testkit.New(t)
			for _, trace := range c.traces {
				env.Write(trace, "{}")
			}
			file := env.Write(c.file, "{}")
			if c.linkedTo != "" {
				testkit.Check(t, os.Remove(file))
				testkit.Check(t, os.Symlink(env.Write(c.linkedTo, "{}"), file))
			}
			if got := (&agent.Machine{Home: env.Home, OS: "linux"}).SyncedBy(file); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestOnlyATrackedFileOfARepositoryIsSynced(t *testing.T) {
	for _, gitDir := range []string{".git", ".dotfiles", ".local/share/yadm/repo.git"} {
		env := testkit.New(t)
		home, err := filepath.EvalSymlinks(env.Home)
		testkit.Check(t, err)
		m := &agent.Machine{Home: home, OS: "linux"}
		git := func(args ...string) {
			argv := []string{"git", "-C", home, "--git-dir", gitDir, "--work-tree", "."}
			env.Finish(env.Program(append(argv, args...)...), "").Want(0)
		}
		file := env.Write("~/.cursor/mcp.json", "{}")
		untracked := env.Write("~/.claude.json", "{}")
		env.Write("~/.local/share/yadm/old/.claude.json", "{}")
		git("init")
		git("add", ".cursor/mcp.json", ".local/share/yadm/old/.claude.json")
		if m.SyncedBy(file) == "" || m.SyncedBy(untracked) != "" {
			t.Errorf("%s: got %q for a tracked file and %q for another",
				gitDir, m.SyncedBy(file), m.SyncedBy(untracked))
		}
	}
}
