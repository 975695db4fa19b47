package verify

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/text/lazy"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// places knows which paths are the runtime's own, and names the others the same way on every machine.
type places struct {
	plan    *servercode.Plan
	aliases []alias // innermost first
}

// An alias is the name under which a folder of this machine is shown.
type alias struct{ dir, name string }

func newPlaces(plan *servercode.Plan) places {
	p := places{plan: plan}
	add := func(dir, name string) {
		taken := slices.ContainsFunc(p.aliases, func(a alias) bool { return a.dir == dir })
		if len(dir) > 1 && dir != sandbox.TempDir && !taken {
			p.aliases = append(p.aliases, alias{dir, name})
		}
	}
	add(sandbox.Home, "~")
	for i, dir := range plan.Spec.Scratch {
		add(dir, fmt.Sprintf("$DIR%d", i+1))
	}
	add(plan.Code, "$CODE")
	add(plan.Spec.Copy.Dir, "$RELEASE")
	home, _ := os.UserHomeDir()
	add(home, "$REAL_HOME")
	slices.SortStableFunc(p.aliases, func(a, b alias) int { return cmp.Compare(len(b.dir), len(a.dir)) })
	return p
}

// rename replaces this machine's folders wherever they stand in text.
func (p places) rename(text string) string {
	for _, a := range p.aliases {
		text = a.apply(text)
	}
	return text
}

// apply replaces the folder in text, except where it is only part of a longer name.
func (a alias) apply(text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, a.dir)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		previous, next := before[max(0, len(before)-1):], after[:min(1, len(after))]
		if continuesName(previous) || continuesName(next) {
			out.WriteString(a.dir)
		} else {
			out.WriteString(a.name)
		}
		text = after
	}
}

func continuesName(character string) bool { return character != "" && safeName(character) == character }

var (
	// Two runs side by side agree on the time and often on process ids, so comparing them doesn't show that
	// these vary.
	moment = sync.OnceValue(func() *regexp.Regexp {
		const (
			date      = `20[2-9]\d[-/_]?[01]\d[-/_]?[0-3]\d`
			timeOfDay = `[T_-]?[0-2]\d(?:[-:_]?\d\d){0,2}(?:\.\d+)?Z?`
			unixTime  = `\b[12]\d{9}(?:\d{3})?\b`
		)
		return regexp.MustCompile(date + `(?:` + timeOfDay + `)?|` + unixTime)
	})
	number = lazy.Regexp(`\b\d+\b`)
)

// blur makes a wildcard of each part of text that pattern touches.
func blur(text string, pattern *regexp.Regexp) string {
	parts := split(pattern.ReplaceAllString(text, wildcard))
	for i, part := range parts {
		if strings.Contains(part, wildcard) {
			parts[i] = wildcard
		}
	}
	return strings.Join(parts, "")
}

func (p places) file(file string) string { return blur(blur(p.rename(file), moment()), number()) }

// program drops the folder of a program that is found by its name.
func (p places) program(file string) string {
	file = path.Clean(file)
	if sandbox.IsSystem(file) || slices.Contains(p.plan.Spec.Path, path.Dir(file)) {
		return path.Base(file)
	}
	return p.file(file)
}

// urlPath shows a token in a path by its hash: a lock must not hold it, yet another webhook is another address.
func urlPath(target string) string {
	target, _, _ = strings.Cut(target, "?")
	steps := strings.Split(target, "/")
	for i, step := range steps {
		if secret.Text(step) != step && !strings.Contains(step, "{") {
			steps[i] = fmt.Sprintf("#%.4x", sha256.Sum256([]byte(step)))
		}
	}
	return blur(strings.Join(steps, "/"), moment())
}

// isOrdinary reports whether any program might touch this file just to run.
func (p places) isOrdinary(e sandbox.Event) bool {
	in := func(dirs ...string) bool { return withinAny(e.Path, dirs...) }
	isPipeOrSocket := !path.IsAbs(e.Path)
	switch {
	case isPipeOrSocket, in("/dev") && !in("/dev/shm"), strings.Contains(e.Path, "__pycache__"):
		return true
	case e.Op != sandbox.Read:
		return in("/proc/self", "/proc/thread-self")
	case in("/proc"):
		return path.Base(e.Path) != "environ"
	case in("/etc"):
		return !slices.Contains(privateEtcFiles, path.Base(e.Path)) && !in("/etc/ssh", "/etc/ssl/private")
	case in("/sys", "/usr"), p.plan.Shows(e.Path), p.leadsToCode(e.Path), e.Path == sandbox.WorkDir:
		return true
	}
	inCode := p.plan.Code != "" && in(p.plan.Code) && !in(p.plan.Spec.Scratch...)
	return e.Missing && (isLookup(e.Path) || p.nearRuntime(e.Path) || inCode)
}

var privateEtcFiles = []string{"shadow", "gshadow", "sudoers", "machine-id", "environment"}

func withinAny(file string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return sandbox.Within(file, dir) })
}

// leadsToCode reports whether dir exists only to hold what is shown. Module loaders list such folders.
func (p places) leadsToCode(dir string) bool {
	if dir == "/" {
		return true
	}
	if dir == sandbox.Home || slices.Contains(p.plan.Spec.Scratch, dir) {
		return false
	}
	liesInDir := func(shown string) bool { return sandbox.Within(shown, dir) }
	return liesInDir(p.plan.Spec.Copy.Dir) || slices.ContainsFunc(p.plan.Spec.ReadOnly, liesInDir)
}

func (p places) nearRuntime(file string) bool {
	return slices.ContainsFunc(p.plan.Spec.Path, func(bin string) bool {
		prefix := path.Dir(bin)
		if prefix == "/" || prefix == sandbox.TempDir {
			return false
		}
		isHidden := strings.Contains(strings.TrimPrefix(file, prefix), "/.")
		return sandbox.Within(file, prefix) && !isHidden
	})
}

// isLookup reports whether runtimes search many folders for a file of this name.
func isLookup(file string) bool {
	name := path.Base(file)
	switch name {
	case "package.json", "tsconfig.json", "pyvenv.cfg", "pybuilddir.txt", "openssl.cnf", "node.config.json":
		return true
	}
	isLibrary := strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.")
	isPythons := strings.HasSuffix(name, "._pth") || strings.HasPrefix(name, "<") ||
		strings.Contains(file, "/lib/python")
	isNodes := strings.Contains(file, "/node_modules") || strings.Contains(file, "/.node_")
	return isLibrary || isPythons || isNodes
}

func (p places) isWritable(file string) bool {
	inMemory := withinAny(file, sandbox.Home, sandbox.TempDir, "/dev/shm") || withinAny(file, p.plan.Spec.Scratch...)
	return inMemory && !p.plan.Shows(file) || p.plan.Spec.Copy.Holds(file)
}
