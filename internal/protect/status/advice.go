package status

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/store"
)

// adviser writes commands about one lock, so that they work as they stand in the working folder.
type adviser struct {
	*survey
	lock  *coverage.Lock
	entry *coverage.Entry // nil if the advice is about none
	// dir is where the command must run, if that is not the working folder.
	dir string
}

func (s *survey) adviserFor(l *coverage.Lock, e *coverage.Entry) adviser {
	a := adviser{survey: s, lock: l, entry: e}
	if e != nil {
		a.dir = e.Elsewhere()
	}
	return a
}

// run is such as "run `a`, then `b`".
func run(commands ...string) string { return "run `" + strings.Join(commands, "`, then `") + "`" }

// anywhere is for a command that finds the same in every folder.
func (a adviser) anywhere() adviser {
	a.dir = ""
	return a
}

func (a adviser) command(words ...string) string {
	if usual, _ := store.FindHome(""); usual.Dir != a.lock.Home.Dir {
		words = append(words, "--home", a.path(a.lock.Home.Dir))
	}
	line := shellLine(append([]string{"mcptack"}, words...)...)
	if a.dir != "" {
		return shellLine("cd", a.dir) + " && " + line
	}
	return line
}

func (a adviser) onLock(words ...string) string {
	if a.lock.ID != "" {
		words = append(words, "--lock", a.path(a.lock.File))
	}
	return a.command(words...)
}

func shellLine(words ...string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, quote.ForShell(word))
	}
	return strings.Join(quoted, " ")
}

// path is relative for a file under the folder that the command runs in.
func (a adviser) path(file string) string {
	dir := cmp.Or(a.dir, a.machine.Dir)
	relative, err := filepath.Rel(dir, file)
	if err != nil || !filepath.IsLocal(relative) || strings.HasPrefix(relative, "-") || strings.HasPrefix(relative, "~") {
		return file
	}
	return relative
}

// decide covers every lock by itself. It needs the name of one only if status did.
func (a adviser) decide(flags ...string) string {
	words := append([]string{"decide"}, flags...)
	if a.Lock != "" {
		return a.anywhere().onLock(words...)
	}
	return a.anywhere().command(words...)
}

func (a adviser) pin(keys ...string) string {
	words := []string{"pin"}
	for _, key := range keys {
		words = append(words, "--server", key)
	}
	return a.onLock(words...)
}

func (a adviser) pinLaunch(key string) string {
	return a.onLock("pin", "--update", "--server", key, "--only", key+"/launch")
}

func (a adviser) revoke(key string) string {
	if strings.HasPrefix(key, "-") {
		return a.onLock("revoke") + " " + shellLine("--", key)
	}
	return a.onLock("revoke", key)
}

func (a adviser) login(key string) string { return a.command("login", key) }

func (a adviser) sign() string { return a.onLock("sign") }

func (a adviser) setLockAside() string {
	file := a.path(a.lock.File)
	return shellLine("mv", file, file+".damaged")
}

// watch runs in the project's folder for a project's lock. It finds the personal lock's projects by itself.
func (a adviser) watch(words ...string) string {
	words = append([]string{"watch"}, words...)
	if a.lock.ID == "" {
		return a.anywhere().command(words...)
	}
	return a.onLock(words...)
}

func (a adviser) firstRun() string { return a.command() }

// firstRunFinds reports whether mcptack with no command would take the lock, which it cannot be given.
func (a adviser) firstRunFinds() bool { return a.Lock == "" || a.entry.Hook.Lock != nil }

func (a adviser) install() string { return a.installFor(a.entry.Agent) }

// installFor keeps to one agent if install would otherwise move another agent to this lock.
func (a adviser) installFor(agentID string, flags ...string) string {
	words := append([]string{"install"}, flags...)
	usesAnother := func(e *coverage.Entry) bool {
		guardDoes := e.Guarded && e.Lock.ID != a.lock.ID && !e.HasSharedGuard()
		hookDoes := e.Hook.Lock != nil && e.Hook.Lock.ID != a.lock.ID && !e.Hook.IsShared
		return e.Agent != agentID && (guardDoes || hookDoes)
	}
	if slices.ContainsFunc(a.coverage.Entries, usesAnother) {
		words = append(words, "--agent", agentID)
	}
	if a.record.OnChange == string(guard.Warn) { // which install would keep
		words = append(words, "--on-change", string(guard.Block))
	}
	return a.onLock(words...)
}

// installForProject repeats the choices in the repository's settings, since install remembers none for them.
func (a adviser) installForProject() string { return a.reinstallProject(a.entry.Hook, a.entry.Policy) }

func (a adviser) reinstallProject(hook coverage.Hook, policy guard.Policy) string {
	words := []string{"install", "--project"}
	holds := func(e *coverage.Entry) bool { return e.Lock == a.lock && e.Policy == guard.Hold && e.HasSharedGuard() }
	if policy == guard.Hold || slices.ContainsFunc(a.coverage.Entries, holds) {
		words = append(words, "--on-change", string(guard.Hold))
	}
	if hook.IsShared && hook.Strict {
		words = append(words, "--strict")
	}
	if a.lock.Home.Signers != "" {
		words = append(words, "--signers", a.path(a.lock.Home.Signers))
	}
	return a.onLock(words...)
}

func (a adviser) repairGuard() string {
	if a.entry.HasSharedGuard() && a.lockIsInRepository() {
		return a.installForProject()
	}
	return a.install()
}

// repairHook leaves a choice of --hook-only as it was.
func (a adviser) repairHook(hook coverage.Hook) string {
	if hook.IsShared && a.lockIsInRepository() {
		return a.reinstallProject(hook, "")
	}
	isHookOnly := func(e *coverage.Entry) bool {
		return e.Agent == hook.Agent && !e.Guarded && a.record.Obstacle(e.Server).IsChoice()
	}
	if slices.ContainsFunc(a.coverage.Entries, isHookOnly) {
		return a.installFor(hook.Agent, "--hook-only")
	}
	return a.installFor(hook.Agent)
}

func (a adviser) lockIsInRepository() bool {
	dir := cmp.Or(a.dir, a.machine.Dir)
	return a.lock.ID != "" && agent.Within(a.lock.ID, store.RealPath(cmp.Or(agent.Repository(dir), dir)))
}
