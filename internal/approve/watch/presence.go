package watch

import (
	"html"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/lazy"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// silenceLimit is how long an installed watch that is not found running is still believed in. It may be between
// two logins, or of a release that leaves no mark. On a machine with no service manager, it never ran.
const silenceLimit = 24 * time.Hour

// markName is the name under which a running watch marks one server. No key has it, so it is no guard's.
func markName(key string) string { return "\x00watch " + key }

// marks holds, by key, what releases the mark of each server that a running watch looks at.
type marks map[string]func()

// add marks the servers of a set, unless m is nil. Failing to mark one only makes status say less.
func (m marks) add(home store.Home, lockPath string, set *source.Set) {
	for _, t := range set.Targets {
		if m != nil && m[t.Key] == nil {
			m[t.Key], _ = home.MarkRunning(home.LockID(lockPath), markName(t.Key))
		}
	}
}

func (m marks) keepOnly(sets []*source.Set) {
	kept := map[string]bool{}
	for _, set := range sets {
		for _, t := range set.Targets {
			kept[t.Key] = true
		}
	}
	for key, release := range m {
		if !kept[key] {
			release()
			delete(m, key)
		}
	}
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

// Looks reports whether a watch looks at the entry's server, which mcptack last listed at that time.
func (p Presence) Looks(e *coverage.Entry, lastProbed time.Time) bool {
	isAlive := min(time.Since(p.installed), time.Since(lastProbed)) < silenceLimit
	return p.IsRunning(e) || p.isInstalledFor(e) && isAlive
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
