//go:build e2e && linux

// Package remote tries the guard on remote servers with other people's programs:
// the official conformance suite, the reference servers and Claude Code.
package remote

import (
	"net"
	"os"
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
		stop()
		if env.T.Failed() {
			env.T.Logf("%v:\n%s", argv, output.String())
		}
	})
	testkit.Eventually(env.T, address, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return stop
}
