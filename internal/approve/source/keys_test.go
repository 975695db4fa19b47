package source_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

func server(name string, scope agent.Scope, command string) *agent.Server {
	return &agent.Server{Name: name, Scope: scope, Transport: transport.Stdio, Command: command}
}

// assign returns the command of the server that gets each key.
func assign(l *lock.Lock, entries ...*agent.Server) map[string]string {
	commands := map[string]string{}
	for _, target := range source.Assign(entries, l) {
		commands[target.Key] = target.Entries[0].Command
	}
	return commands
}

func TestEntriesWithOneNameAndLaunchAreOneServer(t *testing.T) {
	targets := source.Assign([]*agent.Server{server("db", agent.Project, "a"), server("db", agent.User, "a")}, nil)
	want(t, "keys", keys(targets), "db")
	want(t, "entries", len(targets[0].Entries), 2)
}

func TestThePersonsOwnServerKeepsThePlainName(t *testing.T) {
	for _, name := range []string{"db", "@acme/db"} {
		got := assign(nil,
			server(name, agent.Project, "b"), server(name, agent.Project, "c"), server(name, agent.User, "a"))
		want(t, "keys", got, map[string]string{name: "a", name + "@project": "b", name + "@project-2": "c"})
	}
}

func TestAServerFindsItsPinAgain(t *testing.T) {
	for _, name := range []string{"db", "@acme/db"} {
		own, projects := server(name, agent.User, "a"), server(name, agent.Project, "b")
		l := pinned(t, source.Assign([]*agent.Server{own, projects}, nil)...)
		scoped := name + "@project"

		want(t, "by its launch", assign(l, server(name, agent.Local, "b")), map[string]string{scoped: "b"})
		want(t, "by its scope", assign(l, server(name, agent.Project, "new")), map[string]string{scoped: "new"})
		want(t, "a new server", assign(l, server(name, agent.Local, "new")), map[string]string{name + "@local": "new"})

		// The launch outranks the scope, whichever entry comes first.
		got := assign(l, server(name, agent.User, "new"), server(name, agent.Plugin, "a"))
		want(t, "two claims", got, map[string]string{name: "a", name + "@user": "new"})
	}
}

func TestOnlyThePersonalLockNamesAProjectsFolder(t *testing.T) {
	entry := server("db", agent.Project, "a")
	entry.Project = "/src/shop"
	target := source.Assign([]*agent.Server{entry}, nil)[0]
	want(t, "personal", source.ScopeFor(target.Entries, true), "project:/src/shop")
	want(t, "shared", source.ScopeFor(target.Entries, false), "project")
}

func entryWith(scope agent.Scope, line string) *agent.Server {
	words := strings.Fields(line)
	entry := server("db", scope, words[0])
	entry.Args = words[1:]
	return entry
}

// keysOf returns the key of each entry.
func keysOf(l *lock.Lock, entries ...*agent.Server) []string {
	all := make([]string, len(entries))
	for _, target := range source.Assign(entries, l) {
		for _, entry := range target.Entries {
			all[slices.Index(entries, entry)] = target.Key
		}
	}
	return all
}

func TestAnEditedEntryKeepsTheKeyThatAnotherEntryHasToo(t *testing.T) {
	old := entryWith(agent.User, "npx -y db@1")
	l := pinned(t, source.Assign([]*agent.Server{old}, nil)...)
	guarded := func(scope agent.Scope, line, lockFile string) *agent.Server {
		entry := entryWith(scope, line)
		entry.Guarded, entry.Guard = true, &agent.Wrapper{Key: "db", Lock: lockFile}
		return entry
	}
	for what, test := range map[string]struct {
		entry *agent.Server
		key   string
	}{
		"a new version":                 {entryWith(agent.User, "npx db@2"), "db"},
		"another package":               {entryWith(agent.User, "npx other"), "db@user"},
		"a project's new version":       {entryWith(agent.Project, "npx db@2"), "db@project"},
		"whatever its guard starts":     {guarded(agent.User, "other", ""), "db"},
		"under a guard on another lock": {guarded(agent.Project, "npx db@2", "/team/mcp.lock"), "db@project"},
	} {
		want(t, what, keysOf(l, test.entry, old), []string{test.key, "db"})
	}
}

func TestSpellingsAreOneServerUnlessALockHasThemApart(t *testing.T) {
	own, projects := entryWith(agent.User, "npx -y db"), entryWith(agent.Project, "npx db")
	want(t, "new pins", keysOf(nil, own, projects), []string{"db", "db"})

	apart := source.Assign([]*agent.Server{projects}, nil)[0]
	apart.Key = "db@project"
	l := pinned(t, source.Assign([]*agent.Server{own}, nil)[0], apart)
	want(t, "older pins", keysOf(l, own, projects), []string{"db", "db@project"})
	want(t, "respelled", keysOf(l, own, entryWith(agent.Project, "npx --yes db")), []string{"db", "db@project"})
}
