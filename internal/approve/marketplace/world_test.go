//go:build unix

package marketplace_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	settings = "~/.codex/config.toml"
	cache    = "~/.codex/plugins/cache/shop/"
	clone    = "~/.codex/.tmp/marketplaces/shop"
	listing  = "shop/.claude-plugin/marketplace.json"
)

// A world has the marketplace "shop" with the plugins a, b and c, which Codex has installed. Only c is not pinned.
type world struct {
	*testkit.Env
	first    string // the commit
	original string // the settings
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{Env: testkit.New(t)}
	w.git(".", "init", "-q", "-b", "main", "shop")
	w.list(`"./plugins/a"`)
	w.first = w.publish("one", "a", "b", "c")
	w.original = fmt.Sprintf(`# mine
[marketplaces.shop]
source_type = "git"
source = %q
ref = "main" # not the default

[plugins."a@shop"]
[plugins."b@shop"]
[plugins."c@shop"]
`, w.Path("shop"))
	w.Write(settings, w.original)
	w.startCodex("1.0.0")
	w.on("pin", "--skills", w.Path(cache+"a"), "--skills", w.Path(cache+"b")).Want(0)
	return w
}

func held(t *testing.T) *world {
	w := newWorld(t)
	w.on("install", "--yes").Want(0, "shop is held at the commit "+w.first[:7])
	return w
}

func (w *world) on(args ...string) testkit.Result { return w.Run(append(args, "--lock", "lock")...) }

func (w *world) git(folder string, args ...string) string {
	argv := []string{"git", "-C", w.Path(folder), "-c", "user.name=test", "-c", "user.email=test@example.com"}
	return strings.TrimSpace(w.Finish(w.Program(append(argv, args...)...), "").Want(0).Stdout)
}

// list gives the plugin a that source.
func (w *world) list(source string) {
	w.Write(listing, `{"name": "shop", "plugins": [{"name": "a", "source": `+source+`},
		{"name": "b", "source": {"source": "local", "path": "./plugins/b"}}, {"name": "c", "source": "./plugins/c"}]}`)
}

func (w *world) writePlugin(folder, name, text string) {
	w.Write(folder+"/.claude-plugin/plugin.json", `{"name": "`+name+`"}`)
	w.Write(folder+"/skills/s/SKILL.md", text)
}

// publish gives some plugins a new text, and returns the commit.
func (w *world) publish(text string, plugins ...string) string {
	for _, name := range plugins {
		w.writePlugin("shop/plugins/"+name, name, text)
	}
	return w.commit("shop")
}

func (w *world) commit(folder string) string {
	w.git(folder, "add", "-A")
	w.git(folder, "commit", "-q", "-m", "A change")
	return w.git(folder, "rev-parse", "HEAD")
}

// startCodex installs every plugin again from the ref in the settings, into a folder of that name.
func (w *world) startCodex(version string) {
	for _, folder := range []string{clone, cache} {
		testkit.Check(w.T, os.RemoveAll(w.Path(folder)))
	}
	w.git(".", "clone", "-q", "shop", w.Path(clone))
	w.git(clone, "checkout", "-q", w.ref())
	for _, name := range []string{"a", "b", "c"} {
		testkit.Check(w.T, os.CopyFS(w.Path(cache+name+"/"+version), os.DirFS(w.Path(clone+"/plugins/"+name))))
	}
}

func (w *world) ref() string { return (&agent.Machine{Home: w.Home}).Marketplaces()[0].Ref }

func (w *world) wantRef(ref string) {
	w.T.Helper()
	if got := w.ref(); got != ref {
		w.T.Fatalf("the ref is %q, want %q", got, ref)
	}
}

func (w *world) wantInstalled(folder, text string) {
	w.T.Helper()
	if got := w.Read(cache + folder + "/skills/s/SKILL.md"); got != text {
		w.T.Fatalf("%s has %q, want %q", folder, got, text)
	}
}

func (w *world) trust(plugin string) testkit.Result {
	return w.on("pin", "--update", "--skills", w.Path(cache+plugin)).Want(0)
}
