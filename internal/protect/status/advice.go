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

func (a adviser) command(words ...string) string { return a.line(a.lock.Home.FlagsFor(""), words) }

// inOwnHome is for install and the first run, which find each guard's home, and would move the others to a named one.
func (a adviser) inOwnHome(words ...string) string { return a.line(a.state.FlagsFor(""), words) }

// onLock names the signers too, without whom a lock that a colleague signed cannot be changed.
func (a adviser) onLock(words ...string) string {
	flags := a.lock.Home.FlagsFor(a.lock.File)
	flags.Signers = a.lock.Home.Signers
	return a.line(flags, words)
}

func (a adviser) line(flags quote.Flags, words []string) string {
	flags = quote.Flags{Lock: a.path(flags.Lock), Home: a.path(flags.Home), Signers: a.path(flags.Signers)}
	line := shellLine(append([]string{"mcptack"}, words...)...) + flags.String()
	if a.dir != "" {
		return shellLine("cd", a.dir) + " && " + line
	}
	return line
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
	if err != nil || !filepath.IsLocal(relative) || strings.IndexAny(relative, "-~") == 0 {
		return file
	}
	return relative
}

// decide covers every lock by itself. It needs the name of one only if status did, or for its signers.
func (a adviser) decide(flags ...string) string {
	words := append([]string{"decide"}, flags...)
	if a.Lock != "" || a.lock.Home.Signers != "" {
		return a.anywhere().onLock(words...)
	}
	return a.anywhere().command(words...)
}

func (a adviser) pin(keys ...string) string { return a.onServers(keys, "pin") }

func (a adviser) freeze(keys []string) string { return a.onServers(keys, "pin", "--freeze") }

// pinAfresh approves servers that their lock lacks, and keeps any that was frozen from floating.
func (a adviser) pinAfresh(servers []*Server) string {
	var keys []string
	for _, server := range servers {
		keys = append(keys, server.entry.PinKey())
	}
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	if slices.ContainsFunc(servers, func(s *Server) bool { return s.wasFrozen }) {
		return a.freeze(keys)
	}
	return a.pin(keys...)
}

// freezePinned prefers the first run, which freezes the version that last ran and not the newest.
func (a adviser) freezePinned(keys []string) string {
	if a.lock.ID == "" && a.lock.Home.Signers == "" {
		return a.firstRun()
	}
	return a.freeze(keys)
}

func (a adviser) onServers(keys []string, words ...string) string {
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

// update finds the projects of a lock by itself.
func (a adviser) update() string { return a.anywhere().onLock("update") }

func (a adviser) login(key string) string { return a.onLock("login", key) }

func (a adviser) check(key string) string { return a.onLock("check", "--server", key) }

func (a adviser) sign() string { return a.onLock("sign", "--key", "KEY") }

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

func (a adviser) firstRun() string { return a.inOwnHome() }

// needsLock reports whether only the --lock of status ties the entry to its lock. Otherwise install and the first run
// find that lock by themselves, and naming it would move every other guard there too.
func (a adviser) needsLock() bool {
	return a.Lock != "" && a.entry != nil && !a.entry.Guarded && a.entry.Hook.Lock == nil
}

func (a adviser) install() string { return a.installFor(a.entry.Hook) }

func (a adviser) installFor(hook coverage.Hook, flags ...string) string {
	words := append([]string{"install"}, flags...)
	if a.warns(hook) || a.record.OnChange == string(guard.Warn) {
		words = append(words, "--on-change", string(guard.Block))
		words = append(words, a.sparingOthers(hook)...)
	}
	if a.needsLock() {
		return a.onLock(words...)
	}
	return a.inOwnHome(words...)
}

func (a adviser) warns(hook coverage.Hook) bool {
	return hook.OnChange == string(guard.Warn) || a.entry != nil && a.entry.HasUselessPolicy()
}

// sparingOthers keeps a new policy to one agent, if another has the policy hold.
func (a adviser) sparingOthers(hook coverage.Hook) []string {
	agentID := hook.Agent
	if a.entry != nil {
		agentID = a.entry.Agent
	}
	holds := func(e *coverage.Entry) bool { return e.Agent != agentID && e.Policy == guard.Hold }
	if slices.ContainsFunc(a.coverage.Entries, holds) {
		return []string{"--agent", agentID}
	}
	return nil
}

func (a adviser) installForProject(hook coverage.Hook) string {
	if a.warns(hook) {
		return a.onLock("install", "--project", "--on-change", string(guard.Block))
	}
	return a.onLock("install", "--project")
}

// installForTeam starts a team's install, with a new lock beside the entry's project.
func (a adviser) installForTeam() []string {
	lock := a.path(filepath.Join(a.entry.Project, "mcptack.lock"))
	return []string{
		a.inOwnHome("pin", "--config", a.path(a.entry.File), "--lock", lock),
		a.inOwnHome("install", "--project", "--lock", lock),
	}
}

func (a adviser) repairGuard() string {
	if a.entry.HasSharedGuard() && a.lockIsInRepository() {
		return a.installForProject(a.entry.Hook)
	}
	return a.install()
}

// repairHook leaves a choice of --hook-only as it was.
func (a adviser) repairHook(hook coverage.Hook) string {
	if hook.IsShared && a.lockIsInRepository() {
		return a.installForProject(hook)
	}
	isHookOnly := func(e *coverage.Entry) bool {
		return e.Agent == hook.Agent && !e.Guarded && a.record.Obstacle(e.Server).IsChoice()
	}
	if slices.ContainsFunc(a.coverage.Entries, isHookOnly) {
		return a.installFor(hook, "--hook-only")
	}
	return a.installFor(hook)
}

func (a adviser) lockIsInRepository() bool {
	dir := cmp.Or(a.dir, a.machine.Dir)
	return a.lock.ID != "" && agent.Within(a.lock.ID, store.RealPath(cmp.Or(agent.Repository(dir), dir)))
}
