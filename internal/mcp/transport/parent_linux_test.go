package transport_test

import (
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestAParentsEndIsSeenBeforeItsLastLineIsRead(t *testing.T) {
	pipe := make([]int, 2)
	testkit.Check(t, unix.Pipe2(pipe, unix.O_CLOEXEC))
	sockets, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	testkit.Check(t, err)
	defer unix.Close(sockets[1])
	for name, c := range map[string]struct {
		ends []int
		end  func(fd int) error
	}{
		"a pipe":               {pipe, unix.Close},
		"a half-closed socket": {sockets[:], func(fd int) error { return unix.Shutdown(fd, unix.SHUT_WR) }},
	} {
		t.Run(name, func(t *testing.T) {
			stdin := os.NewFile(uintptr(c.ends[0]), "stdin")
			defer stdin.Close()
			parent := transport.NewParent(stdin, io.Discard)
			_, err := unix.Write(c.ends[1], []byte("last\n"))
			testkit.Check(t, err)
			if parent.HungUp() {
				t.Error("the parent is still there")
			}
			testkit.Check(t, c.end(c.ends[1]))
			testkit.Eventually(t, "the end to be seen", parent.HungUp)
			if line, err := parent.Read(); string(line) != "last\n" {
				t.Errorf("read %q, %v", line, err)
			}
		})
	}
}
