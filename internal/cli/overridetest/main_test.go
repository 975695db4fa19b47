//go:build unix

// Package overridetest lives through overrides with the built program. It starts an override as its agent would, and
// e2e/install shows that the real agents do.
package overridetest

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const (
	claudeState    = "~/.claude.json"
	claudeSettings = "~/.claude/settings.json"
	codexConfig    = "~/.codex/config.toml"
	geminiSettings = "~/.gemini/settings.json"
)

func describing(find string) mock.Script {
	return mock.Script{Tools: []string{mock.Tool("find", find)}}
}

// world is a repository, and a scripted server that someone else's file is to bring.
type world struct {
	*testkit.Env
	server *testkit.Server
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	e := testkit.New(t)
	e.Finish(e.Program("git", "init", "--quiet"), "").Want(0)
	return &world{e, e.Server(describing("Approved."))}
}

// launch returns the members of an entry that runs a shell script, and then the server.
func (w *world) launch(script string, args ...string) string {
	words := slices.Concat([]string{"-c", script + "; exec " + strings.Join(w.server.Argv, " "), "sh"}, args)
	for i, word := range words {
		words[i] = fmt.Sprintf("%q", word)
	}
	return `"command": "sh", "args": [` + strings.Join(words, ", ") + "]"
}

// A plugin is how one agent keeps the plugin "kit" with the server "notes".
type plugin struct {
	file string
	path []string // of the override
	root string   // the placeholder for its folder
	// put installs a version with these servers in place of any other, and returns its folder.
	put               func(w *world, version, servers string) string
	switchOff, remove func(w *world)
}

var plugins = map[string]plugin{
	"claude": {
		file: claudeState, path: []string{"mcpServers", "plugin:kit:notes"}, root: "${CLAUDE_PLUGIN_ROOT}",
		put: func(w *world, version, servers string) string {
			folder := w.Path("~/.claude/plugins/cache/market/kit/" + version)
			w.Write(folder+"/.mcp.json", servers)
			w.Write("~/.claude/plugins/installed_plugins.json",
				fmt.Sprintf(`{"version": 2, "plugins": {"kit@market": [{"installPath": %q}]}}`, folder))
			w.Write(claudeSettings, `{"enabledPlugins": {"kit@market": true}}`)
			return folder
		},
		switchOff: func(w *world) { w.replace(claudeSettings, `"kit@market": true`, `"kit@market": false`) },
		remove:    func(w *world) { w.Write("~/.claude/plugins/installed_plugins.json", `{"plugins": {}}`) },
	},
	"codex": {
		file: codexConfig, path: []string{"mcp_servers", "notes"}, root: "${PLUGIN_ROOT}",
		put: func(w *world, version, servers string) string {
			w.removeAll("~/.codex/plugins")
			folder := w.Path("~/.codex/plugins/cache/market/kit/" + version)
			w.Write(folder+"/.mcp.json", servers)
			w.Write(folder+"/.codex-plugin/plugin.json", `{"name": "kit"}`)
			if w.setting(codexConfig, "plugins") == nil {
				w.Write(codexConfig, w.Read(codexConfig)+"[plugins.\"kit@market\"]\nenabled = true\n")
			}
			return folder
		},
		switchOff: func(w *world) { w.replace(codexConfig, "enabled = true", "enabled = false") },
		remove: func(w *world) {
			w.removeAll("~/.codex/plugins")
			w.replace(codexConfig, "[plugins.\"kit@market\"]\nenabled = true\n", "")
		},
	},
	"gemini": {
		file: geminiSettings, path: []string{"mcpServers", "notes"}, root: "${extensionPath}",
		put: func(w *world, version, servers string) string {
			w.Write("~/.gemini/extensions/kit/gemini-extension.json",
				fmt.Sprintf(`{"name": "kit", "version": %q, "mcpServers": %s}`, version, servers))
			return w.Path("~/.gemini/extensions/kit")
		},
		switchOff: func(w *world) {
			w.Write("~/.gemini/extensions/extension-enablement.json", `{"kit": {"overrides": ["!/*"]}}`)
		},
		remove: func(w *world) { w.removeAll("~/.gemini/extensions/kit") },
	},
}

func eachPlugin(t *testing.T, test func(*world, plugin)) {
	for id, p := range plugins {
		t.Run(id, func(t *testing.T) { test(newWorld(t), p) })
	}
}

func notes(members string) string { return `{"notes": {` + members + `}}` }

func (w *world) removeAll(name string) { testkit.Check(w.T, os.RemoveAll(w.Path(name))) }

func (w *world) replace(file, old, with string) {
	w.T.Helper()
	if !strings.Contains(w.Read(file), old) {
		w.T.Fatalf("%s lacks %q:\n%s", file, old, w.Read(file))
	}
	w.Write(file, strings.Replace(w.Read(file), old, with, 1))
}

// setting is nil if the file or the value is missing.
func (w *world) setting(file string, path ...string) *configtree.Node {
	w.T.Helper()
	text, _ := os.ReadFile(w.Path(file))
	syntax, _ := configtree.SyntaxOf(file)
	document, err := configtree.Parse(text, syntax)
	testkit.Check(w.T, err)
	return document.Root.Get(path...)
}

func (w *world) agree(args ...string) {
	w.T.Helper()
	w.Terminal(args...).Converse(func(string) string { return "y" }).Want(0)
}

// protect pins every server on the machine, and installs.
func (w *world) protect(pinFlags ...string) testkit.Result {
	w.T.Helper()
	w.agree(append([]string{"pin"}, pinFlags...)...)
	return w.Run("install", "--yes").Want(0)
}

// guardArgs returns the arguments of an override's guard.
func (w *world) guardArgs(file string, path ...string) []string {
	w.T.Helper()
	entry := w.setting(file, path...)
	if entry == nil {
		w.T.Fatalf("%s has no %q", file, path)
	}
	if line := entry.Get("command").Strings(); len(line) > 0 {
		return line[1:]
	}
	return entry.Get("args").Strings()
}

// offered starts a guard, and returns the tools that it lists, or why it doesn't start its server.
func (w *world) offered(args []string) string {
	w.T.Helper()
	client := w.Connect(mock.Handshake, args...)
	defer client.Close()
	opening := client.Request("initialize",
		`{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	if opening.IsError {
		return opening.Err().Message
	}
	client.SendLine(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return strings.Join(client.List("tools/list"), "\n")
}

func (w *world) wantApproved(args []string) {
	w.T.Helper()
	if got := w.offered(args); !strings.Contains(got, "Approved.") {
		w.T.Errorf("the guard offers %q, and not the approved tool", got)
	}
}

// wantNotStarted checks that a guard starts nothing, and gives that reason. With "", it must offer nothing quietly.
func (w *world) wantNotStarted(args []string, reason string) {
	w.T.Helper()
	before := len(w.server.PIDs())
	got := w.offered(args)
	if len(w.server.PIDs()) != before || !strings.Contains(got, reason) || reason == "" && got != "" {
		w.T.Errorf("the server was started %d times, and the guard said %q, not %q",
			len(w.server.PIDs())-before, got, reason)
	}
}

func (w *world) startConversation() testkit.Result {
	w.T.Helper()
	return w.Finish(w.Command("hook", "claude"), `{"hook_event_name": "SessionStart"}`).Want(0)
}
