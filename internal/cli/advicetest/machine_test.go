package advicetest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestMain(m *testing.M) { testkit.Main(m) }

var (
	serverNames = []string{"notes", "mail"}
	toolNames   = []string{"find", "add", "sync"}
)

// settingsFile is one agent's settings, and the name by which that agent greets a server.
type settingsFile struct{ path, client string }

// A machine is one person's agents and servers, and the story of what happened to them.
type machine struct {
	*testkit.Env
	random   *rand.Rand
	files    []settingsFile
	project  string
	releases map[string][]*testkit.Server // two for each server
	// lockFlags name the team's lock, if there is one.
	lockFlags string
	// pinFlags are those with which the team's lock is made.
	pinFlags string
	story    strings.Builder
}

func newMachine(t *testing.T, seed uint64) *machine {
	m := &machine{Env: testkit.New(t), random: rand.New(rand.NewPCG(seed, 0))}
	m.project = m.Dir
	m.files = []settingsFile{
		{m.Path("~/.claude.json"), "claude-code"},
		{m.Path("~/.cursor/mcp.json"), "cursor-vscode"},
		{m.Path(".mcp.json"), "claude-code"},
	}
	for _, manager := range []string{"systemctl", "launchctl"} {
		testkit.Check(t, os.Chmod(m.Write("~/bin/"+manager, "#!/bin/sh\n"), 0o700))
	}
	testkit.Check(t, os.Symlink(testkit.Binary(t), m.Path("~/bin/mcptack")))
	m.Vars["PATH"] = m.Path("~/bin") + ":" + m.Vars["PATH"]
	m.Vars["TERM"] = "dumb"
	m.releases = map[string][]*testkit.Server{}
	for _, name := range serverNames {
		m.releases[name] = []*testkit.Server{
			m.Server(listing("Finds.", "Adds.")),
			m.Server(listing("Finds one.", "Adds.", "Syncs.")),
		}
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the story:\n%s", &m.story)
		}
	})
	return m
}

// useImages makes each release an image with a tag of its own, so that the servers get frozen.
func (m *machine) useImages() {
	docker := m.Docker()
	m.pinFlags = " --freeze"
	for _, name := range serverNames {
		for i, script := range []mock.Script{listing("Finds.", "Adds."), listing("Finds one.", "Adds.", "Syncs.")} {
			tag := fmt.Sprintf("acme/%s:%d", name, i)
			server := *docker.Push(tag, script).Server
			server.Argv = docker.Argv(tag)
			m.releases[name][i] = &server
		}
	}
}

// listing gives the first tools these descriptions.
func listing(descriptions ...string) (script mock.Script) {
	for i, description := range descriptions {
		script.Tools = append(script.Tools, mock.Tool(toolNames[i], description))
	}
	return script
}

func pick[T any](m *machine, choices ...T) T { return choices[m.random.IntN(len(choices))] }

func (m *machine) tell(format string, args ...any) {
	text := strings.ReplaceAll(fmt.Sprintf(format, args...), filepath.Dir(m.Home), "")
	fmt.Fprintln(&m.story, strings.ReplaceAll(text, "\r", ""))
}

// An entry is a server in an agent's settings, with or without a guard.
type entry struct {
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

type settings struct {
	Servers map[string]entry `json:"mcpServers"`
}

func entryOf(server *testkit.Server) entry {
	return entry{server.Argv[0], slices.Clone(server.Argv[1:])}
}

func (e entry) isGuarded() bool { return slices.Contains(e.Args, "guard") }

// withoutGuard is the entry as a person would type it again.
func (e entry) withoutGuard() entry {
	if i := slices.Index(e.Args, "--"); i >= 0 {
		return entry{e.Args[i+1], e.Args[i+2:]}
	}
	return e
}

func (m *machine) entries(file settingsFile) map[string]entry {
	read := settings{Servers: map[string]entry{}}
	if text := m.Read(file.path); text != "" {
		testkit.Check(m.T, json.Unmarshal([]byte(text), &read))
	}
	return read.Servers
}

// setEntry removes the entry if to is nil.
func (m *machine) setEntry(file settingsFile, name string, to *entry) {
	entries := m.entries(file)
	delete(entries, name)
	if to != nil {
		entries[name] = *to
	}
	text, err := json.MarshalIndent(settings{entries}, "", "  ")
	testkit.Check(m.T, err)
	m.Write(file.path, string(text))
}

// A place is an entry, and where it stands.
type place struct {
	entry
	file settingsFile
	name string
}

func (m *machine) places() (all []place) {
	for _, file := range m.files {
		entries := m.entries(file)
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			all = append(all, place{entries[name], file, name})
		}
	}
	return all
}

// runAtTerminal runs a line in a shell. The person agrees to what is asked, and gives one of the choices to each card.
func (m *machine) runAtTerminal(line string, choices ...string) testkit.Result {
	m.T.Helper()
	shell := *m.Env
	shell.Mcptack = "/bin/sh"
	line = strings.Replace(line, "mcptack decide", "mcptack decide --terminal", 1)
	result := shell.Terminal("-c", line).Converse(func(question string) string { return m.answer(question, choices) })
	m.tell("$ %s\n%s[exit %d]", line, result.Stdout, result.Code)
	return result
}

func (m *machine) answer(question string, choices []string) string {
	switch {
	case strings.Contains(question, `"confirm"`):
		return "confirm"
	case strings.Contains(question, "Use hold?"), strings.Contains(question, "logged in?"):
		return pick(m, "y", "n", "n")
	case !strings.HasPrefix(question, "Your choice"):
		return "y"
	}
	offered := strings.Split(strings.Trim(question[strings.LastIndexByte(question, '['):], "[]: "), "/")
	offered = append(offered, "off") // it has no letter, and the question comes again where it is not open
	open := slices.DeleteFunc(slices.Clone(choices), func(key string) bool { return !slices.Contains(offered, key) })
	if len(open) == 0 {
		return "q"
	}
	return pick(m, open...)
}
