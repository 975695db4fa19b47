package testkit

import (
	"flag"
	"os"
	"strings"
	"testing"
)

var preparedPaths = flag.String("isolated", "", "the paths that the outer run prepared (internal)")

// Isolated runs test in a copy of this program that has no network but loopback.
// Prepare runs before, with the network, and returns the paths that test needs.
func Isolated(t *testing.T, prepare func() []string, test func(paths []string)) {
	t.Parallel()
	env := New(t)
	if *preparedPaths != "" {
		env.Finish(env.Program("ip", "link", "set", "lo", "up"), "").Want(0)
		test(strings.Split(*preparedPaths, "\n"))
		return
	}
	self, err := os.Executable()
	Check(t, err)
	env.Vars["PATH"] += ":/usr/sbin:/sbin"
	pattern := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	paths := strings.Join(prepare(), "\n")
	inner := env.Program(Offline(self, "-test.run", pattern, "-test.v", "-test.parallel=4", "-isolated", paths)...)
	t.Log(env.Finish(inner, "").Want(0, "--- PASS: "+t.Name()).Stdout)
}
