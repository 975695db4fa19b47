package watch

import (
	"html"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/lazy"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// silenceLimit is how long an installed watch that is not found running is still believed in. It may be between
// two logins, or of a release that leaves no mark. On a machine with no service manager, it never ran.
const silenceLimit = 24 * time.Hour

// A running watch marks each of its servers, and each that it failed to list the last time. No key has such a name,
// so they are no guard's.
func markName(key string) string    { return "\x00watch " + key }
func failureName(key string) string { return "\x00failing " + key }

// marks holds, by name, what releases each mark of a running watch.
type marks map[string]func()

// set keeps these marks and no others, unless m is nil. Failing to make one only makes status say less.
func (m marks) set(home store.Home, lockPath string, names []string) {
	for name := range m {
		if !slices.Contains(names, name) {
			m.release(name)
		}
	}
	for _, name := range names {
		if m != nil && m[name] == nil {
			m[name], _ = home.MarkRunning(home.LockID(lockPath), name)
		}
	}
}

func (m marks) release(name string) {
	if m[name] != nil {
		m[name]()
		delete(m, name)
	}
}

// markNames is for the servers as they were last read.
func (w *Watcher) markNames() (names []string) {
	for _, set := range w.previous.sets {
		for _, t := range set.Targets {
			names = append(names, markName(t.Key))
		}
	}
	for _, next := range w.schedule {
		if next.failures > 0 {
			names = append(names, failureName(next.probe.server))
		}
	}
	return names
}

// Presence tells which servers some watch is looking at.
type Presence struct {
	// service is the text that describes the installed service, or "".
	service   string
	installed time.Time
}

// FindPresence reads what watch install wrote, if anything.
func FindPresence(m *agent.Machine, home store.Home) Presence {
	service := Service{Machine: m, Home: home}
	var p Presence
	if info, err := os.Stat(service.File()); err == nil && !service.IsDead() {
		text, _ := textfile.Read(service.File()) // the system cannot run one that is unreadable
		p.service, p.installed = string(text), info.ModTime()
	}
	return p
}

// IsRunning reports whether a watch that runs now looks at the entry's server.
func (p Presence) IsRunning(e *coverage.Entry) bool {
	return e.Lock.Home.IsMarkedRunning(e.Lock.ID, markName(e.Key))
}

// Fails reports whether a running watch has failed to list the entry's server since mcptack last did.
func (p Presence) Fails(e *coverage.Entry, lastProbed time.Time) bool {
	return e.Lock.Home.GuardedSince(e.Lock.ID, failureName(e.Key)).After(lastProbed)
}

// Looks reports whether a watch looks at the entry's server, which mcptack last listed at that time.
func (p Presence) Looks(e *coverage.Entry, lastProbed time.Time) bool {
	isAlive := min(time.Since(p.installed), time.Since(lastProbed)) < silenceLimit
	return (p.IsRunning(e) || p.isInstalledFor(e) && isAlive) && !p.Fails(e, lastProbed)
}

// Exists reports whether any watch is installed, or one runs for the entry.
func (p Presence) Exists(e *coverage.Entry) bool { return p.service != "" || p.IsRunning(e) }

// IsTakenFrom reports whether the one service that a person can have is installed, and leaves the entry out.
func (p Presence) IsTakenFrom(e *coverage.Entry) bool { return p.service != "" && !p.isInstalledFor(e) }

func (p Presence) isInstalledFor(e *coverage.Entry) bool {
	home := e.Lock.Home
	isFile := func(file string) func(string) bool {
		return func(value string) bool { return store.RealPath(value) == store.RealPath(file) }
	}
	locks, configs := p.values("--lock"), p.values("--config")
	if len(locks) == 0 {
		locks = []string{home.PersonalLock()}
	}
	return slices.ContainsFunc(p.values("--home"), isFile(home.Dir)) &&
		slices.ContainsFunc(locks, isFile(e.Lock.File)) &&
		(len(configs) == 0 || slices.ContainsFunc(configs, isFile(e.File))) &&
		!slices.ContainsFunc(p.values("--skip"), lock.Key(e.Key).IsCalled)
}

// flagAndValue matches a flag that says what is watched, in a systemd unit, a launchd agent or a scheduled task.
var flagAndValue = lazy.Regexp(`(--home|--lock|--config|--skip)` +
	`(?:" "((?:[^"\\]|\\.)*)"|</string>\s*<string>(.*?)</string>|&#34; &#34;(.*?)&#34;)`)

// values returns those of one flag in the service's command line.
func (p Presence) values(flag string) []string {
	fromSystemd := strings.NewReplacer(`\\`, `\`, `\"`, `"`, "%%", "%", "$$", "$")
	var values []string
	for _, match := range flagAndValue().FindAllStringSubmatch(p.service, -1) {
		if match[1] == flag {
			values = append(values, fromSystemd.Replace(match[2])+html.UnescapeString(match[3]+match[4]))
		}
	}
	return values
}
