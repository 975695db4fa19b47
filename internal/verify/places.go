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
	"github.com/mcptack/mcptack/internal/text/secret"
)

// places knows which paths are the runtime's own, and names the others the same way on every machine.
type places struct {
	plan    *servercode.Plan
	aliases [][2]string // folder and name, innermost first
}

func newPlaces(plan *servercode.Plan) places {
	p := places{plan: plan}
	alias := func(dir, name string) {
		taken := slices.ContainsFunc(p.aliases, func(a [2]string) bool { return a[0] == dir })
		if len(dir) > 1 && dir != sandbox.TempDir && !taken {
			p.aliases = append(p.aliases, [2]string{dir, name})
		}
	}
	alias(sandbox.Home, "~")
	for i, dir := range plan.Spec.Scratch {
		alias(dir, fmt.Sprintf("$DIR%d", i+1))
	}
	alias(plan.Code, "$CODE")
	home, _ := os.UserHomeDir()
	alias(home, "$REAL_HOME")
	slices.SortStableFunc(p.aliases, func(a, b [2]string) int { return cmp.Compare(len(b[0]), len(a[0])) })
	return p
}

// rename replaces this machine's folders wherever they stand in text.
func (p places) rename(text string) string {
	for _, a := range p.aliases {
		var out strings.Builder
		for {
			before, after, found := strings.Cut(text, a[0])
			if out.WriteString(before); !found {
				break
			}
			if text = after; continuesName(before[max(0, len(before)-1):]) || continuesName(after[:min(1, len(after))]) {
				out.WriteString(a[0])
			} else {
				out.WriteString(a[1])
			}
		}
		text = out.String()
	}
	return text
}

func continuesName(character string) bool { return character != "" && safeName(character) == character }

var (
	// Two runs side by side agree on the time and often on process ids, so comparing them doesn't show that these vary.
	moment = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`20[2-9]\d[-/_]?[01]\d[-/_]?[0-3]\d(?:[T_-]?[0-2]\d(?:[-:_]?\d\d){0,2}(?:\.\d+)?Z?)?|\b[12]\d{9}(?:\d{3})?\b`)
	})
	number = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b\d+\b`) })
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
	if file = path.Clean(file); sandbox.IsSystem(file) || slices.Contains(p.plan.Spec.Path, path.Dir(file)) {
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
	in := func(dirs ...string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return sandbox.Within(e.Path, dir) })
	}
	switch {
	case !path.IsAbs(e.Path), in("/dev") && !in("/dev/shm"), strings.Contains(e.Path, "__pycache__"): // the first is a pipe or socket
		return true
	case e.Op != sandbox.Read:
		return in("/proc/self", "/proc/thread-self")
	case in("/proc"):
		return path.Base(e.Path) != "environ"
	case in("/etc"):
		return !slices.Contains([]string{"shadow", "gshadow", "sudoers", "machine-id", "environment"}, path.Base(e.Path)) && !in("/etc/ssh", "/etc/ssl/private")
	case in("/sys", "/usr"), p.plan.Shows(e.Path), p.leadsToCode(e.Path), e.Path == sandbox.WorkDir:
		return true
	}
	return e.Missing && (isLookup(e.Path) || p.nearRuntime(e.Path) || p.plan.Code != "" && in(p.plan.Code) && !in(p.plan.Spec.Scratch...))
}

// leadsToCode reports whether dir exists only to hold what is shown. Module loaders list such folders.
func (p places) leadsToCode(dir string) bool {
	return !slices.Contains(p.plan.Spec.Scratch, dir) && dir != sandbox.Home &&
		slices.ContainsFunc(p.plan.Spec.ReadOnly, func(shown string) bool { return sandbox.Within(shown, dir) }) || dir == "/"
}

func (p places) nearRuntime(file string) bool {
	return slices.ContainsFunc(p.plan.Spec.Path, func(bin string) bool {
		prefix := path.Dir(bin)
		return prefix != "/" && prefix != sandbox.TempDir && sandbox.Within(file, prefix) && !strings.Contains(strings.TrimPrefix(file, prefix), "/.")
	})
}

// isLookup reports whether runtimes search many folders for a file of this name.
func isLookup(file string) bool {
	name := path.Base(file)
	return slices.Contains([]string{"package.json", "tsconfig.json", "pyvenv.cfg", "pybuilddir.txt", "openssl.cnf", "node.config.json"}, name) ||
		strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.") || strings.HasSuffix(name, "._pth") || strings.HasPrefix(name, "<") ||
		strings.Contains(file, "/node_modules") || strings.Contains(file, "/.node_") || strings.Contains(file, "/lib/python")
}

func (p places) isWritable(file string) bool {
	return !p.plan.Shows(file) && slices.ContainsFunc(append([]string{sandbox.Home, sandbox.TempDir, "/dev/shm"}, p.plan.Spec.Scratch...),
		func(dir string) bool { return sandbox.Within(file, dir) })
}
