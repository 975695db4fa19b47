//go:build darwin || dragonfly || freebsd || netbsd || openbsd

package term

import (
	"os"

	"golang.org/x/sys/unix"
)

func discardInput(tty *os.File) error {
	const input = 1 // FREAD in sys/fcntl.h
	return unix.IoctlSetPointerInt(int(tty.Fd()), unix.TIOCFLUSH, input)
}
