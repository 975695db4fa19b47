package term

import (
	"os"

	"golang.org/x/sys/windows"
)

func discardInput(tty *os.File) error {
	return windows.FlushConsoleInputBuffer(windows.Handle(tty.Fd()))
}
