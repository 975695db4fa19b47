package transport

import (
	"io"
	"os"
)

// Parent is a Conn to whoever started this program, over its standard input and output.
// Closing it closes neither, and does not end a Read.
type Parent struct {
	*Lines
	stdin io.Reader
}

// NewParent frames the two streams.
func NewParent(stdin io.Reader, stdout io.Writer) *Parent {
	return &Parent{Lines: NewLines(io.NopCloser(stdin), nopWriteCloser{stdout}), stdin: stdin}
}

// HungUp reports whether the parent is known to have closed our input, though some of it may still be unread.
// It may be called during a Read.
func (p *Parent) HungUp() bool {
	file, isFile := p.stdin.(*os.File)
	return isFile && hungUp(file)
}

type nopWriteCloser struct{ io.Writer }

func (nopWriteCloser) Close() error { return nil }
