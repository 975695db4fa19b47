//go:build e2e && linux

// Package remote tries the guard on remote servers with other people's programs:
// the official conformance suite, the reference servers and Claude Code.
package remote

import (
	"flag"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == clientArgument {
		os.Exit(runClient(os.Args[2:]))
	}
	if len(os.Args) == 3 && os.Args[1] == browserArgument {
		os.Exit(browse(os.Args[2]))
	}
	testkit.Main(m)
}

var prepared = flag.String("prepared", "", "the paths that the outer run prepared (internal)")

// isolated runs test in a copy of this program that has no network but loopback.
// Prepare runs before, with the network, and returns the paths that test needs.
func isolated(t *testing.T, prepare func() []string, test func(paths []string)) {
	t.Parallel()
	if *prepared != "" {
		env := testkit.New(t)
		env.Finish(env.Program("ip", "link", "set", "lo", "up"), "").Want(0)
		test(strings.Split(*prepared, "\n"))
		return
	}
	env := testkit.New(t)
	env.Vars["PATH"] += ":/usr/sbin:/sbin"
	pattern := "^" + strings.ReplaceAll(t.Name(), "/", "$/^") + "$"
	inner := env.Program(testkit.Offline(self(), "-test.run", pattern, "-test.v", "-test.parallel=4", "-prepared", strings.Join(prepare(), "\n"))...)
	t.Log(env.Finish(inner, "").Want(0, "--- PASS: "+t.Name()).Stdout)
}

func self() string {
	path, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return path
}

// serve starts a program that listens on address, and returns how to stop it before the test ends.
func serve(env *testkit.Env, address string, argv ...string) (stop func()) {
	env.T.Helper()
	var output testkit.Buffer
	cmd := env.Program(argv...)
	cmd.Stdout, cmd.Stderr = &output, &output
	testkit.Check(env.T, cmd.Start())
	stop = func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	}
	env.T.Cleanup(func() {
		if stop(); env.T.Failed() {
			env.T.Logf("%v:\n%s", argv, output.String())
		}
	})
	testkit.Eventually(env.T, address, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return stop
}
