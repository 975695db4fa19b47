//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"time"
)

// A Box cannot be made on this system.
type Box struct {
	Stdin  io.WriteCloser
	Stdout io.ReadCloser
}

// Available says how to get a sandbox.
func Available() error {
	return fmt.Errorf("%w on %s/%s: it needs bubblewrap on Linux (amd64 or arm64). "+
		"Run mcptack in a Linux container, as docs/sandbox.md shows", ErrUnavailable, runtime.GOOS, runtime.GOARCH)
}

// Start always fails: a program is never run unconfined.
func Start(context.Context, Spec) (*Box, error) { return nil, Available() }

// Init does nothing here.
func Init() {}

func (*Box) Put(File) error                                               { return Available() }
func (*Box) Drain() []Event                                               { return nil }
func (*Box) WaitUntilQuiet(context.Context, time.Duration, time.Duration) {}
func (*Box) Done() <-chan struct{}                                        { return nil }
func (*Box) Err() error                                                   { return Available() }
func (*Box) Stderr() string                                               { return "" }
func (*Box) Terminate()                                                   {}
func (*Box) Close()                                                       {}
