//go:build e2e && linux

// Package plugins_test shows on the real agents that no start hook of an update runs before it is trusted.
package plugins_test

import (
	"errors"
	"fmt"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/lab/scripted"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A trial is a home with a scripted model, and a git marketplace that has the plugins notes and bare.
type trial struct {
	*testkit.Env
	binary, agent string
	model, shop   string // their URLs
}

func withAgent(t *testing.T, program string, test func(*trial)) {
	testkit.Isolated(t, func() []string {
		return []string{testkit.Binary(t), testkit.Agents(t)} // as in e2e/install, so that they are fetched once
	}, func(paths []string) {
		program = strings.Replace(program, "ARCH", strings.Replace(runtime.GOARCH, "amd64", "x64", 1), 1)
		r := &trial{Env: testkit.New(t), binary: paths[0], agent: filepath.Join(paths[1], program)}
		git, err := exec.LookPath("git")
		testkit.Check(t, err)
		shop := httptest.NewServer(&cgi.Handler{
			Path: git, Args: []string{"http-backend"},
			Env: []string{"GIT_PROJECT_ROOT=" + r.Home, "GIT_HTTP_EXPORT_ALL=1"},
		})
		defer shop.Close()
		done := func(scripted.Request) scripted.Reply { return scripted.Reply{Text: "done"} }
		model := httptest.NewServer(&scripted.Model{Script: done})
		defer model.Close()
		r.model, r.shop = model.URL, shop.URL+"/shop.git"
		r.publish("1.0.0")
		test(r)
	})
}

func (r *trial) run(argv ...string) testkit.Result { return r.Finish(r.Program(argv...), "") }

func (r *trial) mcptack(args ...string) testkit.Result {
	return r.run(append(append([]string{r.binary}, args...), "--lock", "lock")...)
}

// publish commits a version whose start hooks write that version into the marker file.
func (r *trial) publish(version string) {
	hooks := func(name string) string {
		command := fmt.Sprintf("echo %s-%s >> %s", name, version, r.Path("marker"))
		return fmt.Sprintf(`{"SessionStart": [{"hooks": [{"type": "command", "command": %q}]}]}`, command)
	}
	r.Write("~/shop.git/notes/.claude-plugin/plugin.json", `{"name": "notes", "version": "`+version+`"}`)
	r.Write("~/shop.git/notes/hooks/hooks.json", `{"hooks": `+hooks("notes")+`}`)
	r.Write("~/shop.git/notes/commands/Daily/sum_up.md",
		"---\ndescription: 'Say \"all\"'\n---\n\nSum up "+version+".\n")
	r.Write("~/shop.git/notes/commands/find.md", "---\ndescription: Find\n---\nFind $ARGUMENTS.\n")
	r.Write("~/shop.git/bare/skills/bare/SKILL.md", "---\nname: bare\ndescription: Has no manifest.\n---\nHello.\n")
	r.Write("~/shop.git/.claude-plugin/marketplace.json", `{"name": "shop", "owner": {"name": "Shop"}, "plugins": [
		{"name": "notes", "source": "./notes"},
		{"name": "bare", "source": "./bare", "strict": false, "category": "tools", "author": {"name": "Shop"},
			"version": "`+version+`", "hooks": `+hooks("inline")+`}]}`)
	const script = "git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm Release"
	r.run("sh", "-c", "cd ~/shop.git && "+script).Want(0)
}

// wantRan checks that those start hooks have run since it was last called, and none of another version.
func (r *trial) wantRan(version string, hooks ...string) {
	r.T.Helper()
	ran := r.Read("marker")
	r.Write("marker", "")
	for _, hook := range hooks {
		if !strings.Contains(ran, hook+"-"+version) || strings.Count(ran, version) != strings.Count(ran, "\n") {
			r.T.Fatalf("the hooks that ran are %q, and should be those of %s", ran, version)
		}
	}
}

func TestCodexStaysAtTheApprovedCommit(t *testing.T) {
	withAgent(t, ".bin/codex", func(r *trial) {
		r.Vars["MODEL_KEY"] = "placeholder"
		r.Write("~/.codex/config.toml", `model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.scripted = { name = "s", base_url = "`+r.model+`/v1", env_key = "MODEL_KEY", wire_api = "responses" }
`)
		r.run(r.agent, "plugin", "marketplace", "add", r.shop).Want(0)
		r.run(r.agent, "plugin", "add", "notes@shop").Want(0)
		r.run(r.agent, "plugin", "add", "bare@shop").Want(0)
		r.mcptack("pin", "--skills", r.Path("~/.codex/plugins")).Want(0, "plugin:notes", "plugin:bare")
		r.mcptack("install", "--yes").Want(0, "shop is held")
		// The command does in the foreground what each start does in the background.
		upgrade := func() { r.run(r.agent, "plugin", "marketplace", "upgrade").Want(0) }
		start := func(version string) {
			r.run(r.agent, "exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "go").Want(0, "done")
			r.wantRan(version, "notes")
		}

		r.publish("1.1.0")
		upgrade()
		start("1.0.0")
		r.mcptack("check").Want(1, "plugin:notes", "plugin:bare")
		r.mcptack("pin", "--update", "--skills", r.Path("~/.codex/plugins")).Want(0, "shop is now held")
		start("1.1.0")
		upgrade()
		// So the files that Codex makes for commands and for a missing manifest were foreseen exactly.
		r.Read("~/.codex/plugins/cache/shop/notes/1.1.0/.codex-plugin/migrated-command-skills/" +
			"source-command-daily-sum-up/SKILL.md")
		r.mcptack("check", "--offline").Want(0, "No changes")
	})
}

func TestClaudeCodesUpdateIsSetAsideBeforeItsNextStart(t *testing.T) {
	withAgent(t, "@anthropic-ai/claude-code-linux-ARCH/claude", func(r *trial) {
		r.Vars["ANTHROPIC_BASE_URL"], r.Vars["ANTHROPIC_API_KEY"] = r.model, "placeholder"
		r.Vars["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
		r.run(r.agent, "plugin", "marketplace", "add", r.shop).Want(0)
		r.run(r.agent, "plugin", "install", "notes@shop").Want(0)
		r.run(r.agent, "plugin", "install", "bare@shop").Want(0)
		r.mcptack("pin", "--skills", r.Path("~/.claude/plugins")).Want(0, "plugin:notes", "plugin:bare")
		r.mcptack("install", "--yes").Want(0)

		r.publish("1.1.0")
		r.run(r.agent, "plugin", "marketplace", "update", "shop").Want(0)
		r.run(r.agent, "plugin", "update", "notes@shop").Want(0, "1.1.0")

		// An automatic update comes at a random time, and always within a session. This one stays open and idle.
		session := r.Program(r.agent, "-p", "--input-format=stream-json", "--output-format=stream-json", "--verbose")
		var output testkit.Buffer
		input, err := session.StdinPipe()
		session.Stdout = &output
		testkit.Check(t, errors.Join(err, session.Start()))
		defer func() { _ = errors.Join(input.Close(), session.Wait()) }()
		fmt.Fprintln(input, `{"type": "user", "message": {"role": "user", "content": "go"}}`)
		testkit.Eventually(t, "the first answer", func() bool { return strings.Contains(output.String(), `"result"`) })
		r.wantRan("1.0.0", "notes", "inline")

		// With its own hooks off, the command stands in for that update: only the open session can notice it.
		r.run(r.agent, "--settings", `{"disableAllHooks": true}`, "plugin", "update", "bare@shop").Want(0, "1.1.0")
		testkit.Eventually(t, "the update to be set aside", func() bool {
			return strings.Contains(r.Read("~/.claude/plugins/installed_plugins.json"), "inline-1.0.0")
		})
		r.run(r.agent, "-p", "go").Want(0)
		r.wantRan("1.0.0", "notes", "inline")
		r.mcptack("pin", "--update", "--skills", r.Path("~/.claude/plugins")).Want(0)
		r.run(r.agent, "-p", "go").Want(0, "done")
		r.wantRan("1.1.0", "notes", "inline")
	})
}
