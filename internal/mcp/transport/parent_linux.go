package transport

import (
	"os"

	"golang.org/x/sys/unix"
)

// hungUp reports whether a pipe has no writer left, or the other end of a socket has shut down its writing.
func hungUp(file *os.File) (closed bool) {
	raw, err := file.SyscallConn() // file.Fd would change the mode of a descriptor that others share
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		asked := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}
		_, err := unix.Poll(asked, 0)
		closed = err == nil && asked[0].Revents&(unix.POLLHUP|unix.POLLRDHUP) != 0
	})
	return closed
}
