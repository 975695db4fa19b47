//go:build linux && (amd64 || arm64)

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcptack/mcptack/internal/code/sandbox/recorder"
)

const (
	installHint = "install bubblewrap (apt install bubblewrap, dnf install bubblewrap, pacman -S bubblewrap)"
	kernelHint  = "It needs Linux 5.6 or later with user namespaces allowed; " +
		"docs/sandbox.md has the settings for Ubuntu and for containers"
)

// A Box is a running sandbox.
type Box struct {
	Stdin  io.WriteCloser
	Stdout io.ReadCloser

	cmd     *exec.Cmd
	stderr  tail
	journal journal
	inside  *handles
	network *network
	watched []string // by inotify watch number, from 1
	workers sync.WaitGroup
	exited  chan struct{}
	closing sync.Once

	mu    sync.Mutex
	cause error
}

// Available reports whether this machine can make a sandbox, by making one.
func Available() error {
	box, err := Start(context.Background(), Spec{})
	if err == nil {
		box.Close()
	}
	return err
}

// Start runs spec's program. The caller must Close the Box; it also ends with
// ctx, and with this process.
func Start(ctx context.Context, spec Spec) (*Box, error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, fmt.Errorf("%w: bwrap is not on PATH; %s", ErrUnavailable, installHint)
	}
	spec.Limits = spec.Limits.withDefaults()
	b := &Box{exited: make(chan struct{})}
	b.journal.overflow = func() { b.stop(&LimitError{fmt.Sprintf("%d MiB of recorded activity", maxJournal>>20)}) }
	rec, err := recorder.New(func(req recorder.Request) { b.journal.add(Event{Op: Send, Request: req}) })
	if err != nil {
		return nil, err
	}
	rec.Stamp = spec.Stamp
	control, err := b.launch(bwrap, spec, rec.CA())
	if err != nil {
		return nil, fmt.Errorf("%w: starting %s: %w; %s", ErrUnavailable, bwrap, err, installHint)
	}
	defer control.Close()
	abandon := context.AfterFunc(ctx, func() { b.stop(ctx.Err()) })
	defer abandon()
	if err := b.takeOver(control, spec, rec); err != nil {
		b.Close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if said := b.Stderr(); said != "" {
			err = errors.New(said)
		}
		return nil, fmt.Errorf("%w: %w. %s", ErrUnavailable, err, kernelHint)
	}
	b.workers.Go(func() { b.enforce(ctx, spec) })
	return b, nil
}

// launch starts bubblewrap, and returns our end of the line to Init.
func (b *Box) launch(bwrap string, spec Spec, ca []byte) (control *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	control = os.NewFile(uintptr(pair[0]), "control")
	layout := &layout{files: []*os.File{os.NewFile(uintptr(pair[1]), "control")}}
	defer func() {
		layout.close()
		if err != nil {
			control.Close()
		}
	}()
	if err := layout.build(spec, ca); err != nil {
		return control, err
	}
	// Not StdoutPipe, which Wait would close under a reader.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return control, err
	}
	defer theirs.Close()
	b.cmd = exec.Command(bwrap, layout.args...)
	b.cmd.Env = []string{}
	b.cmd.Dir = "/"
	b.cmd.ExtraFiles = layout.files
	b.cmd.Stdout = theirs
	b.cmd.Stderr = &b.stderr
	b.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	b.cmd.WaitDelay = 5 * time.Second
	if b.Stdin, err = b.cmd.StdinPipe(); err == nil {
		err = b.cmd.Start()
	}
	if err != nil {
		stdout.Close()
		return control, err
	}
	b.Stdout = stdout
	go func() {
		b.setCause(b.cmd.Wait())
		close(b.exited)
	}()
	return control, nil
}

// takeOver sends Init its orders, and starts to observe and record with the
// handles that come back. Only then does the program start.
func (b *Box) takeOver(control *os.File, spec Spec, rec *recorder.Recorder) (err error) {
	for _, f := range spec.Files {
		if f.Watched {
			b.watched = append(b.watched, f.Path)
		}
	}
	if err := sendOrders(control, newOrders(spec)); err != nil {
		return err
	}
	if b.inside, err = receiveHandles(control); err != nil {
		return err
	}
	if err := b.inside.copyIn(spec.Copy); err != nil {
		return err
	}
	if b.network, err = newNetwork(b.inside, rec, &b.journal); err != nil {
		return err
	}
	watcher := &observer{inside: b.inside, network: b.network, journal: &b.journal}
	b.workers.Go(func() { watcher.run(b.exited) })
	if _, err := control.Write([]byte{goAhead}); err != nil {
		return err
	}
	// Init's end closes at exec. Before that it tries the observer, and says if it is blind.
	if said, _ := io.ReadAll(control); len(said) > 0 {
		return errors.New(string(said))
	}
	return nil
}

// Put makes a file in the running sandbox, and the folders above it. It fails if the file exists.
func (b *Box) Put(f File) error {
	b.inside.makeFolder(path.Dir(f.Path))
	return b.inside.create(f)
}

// Drain returns what happened since the last Drain. It works after Close too.
func (b *Box) Drain() []Event {
	b.noteWatchedReads()
	return b.journal.drain()
}

// WaitUntilQuiet waits until the program has been idle for quiet, or for at most limit.
// A task that is only waiting for a processor is not idle, so the outcome
// doesn't depend on the machine's load.
func (b *Box) WaitUntilQuiet(ctx context.Context, quiet, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	tick := time.NewTicker(10 * time.Millisecond)
	defer tick.Stop()
	for busy := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-b.exited:
			return
		case <-tick.C:
		}
		if b.network.expecting() || b.inside.anyRunning() {
			busy = time.Now()
		}
		if time.Since(busy) >= quiet && time.Since(b.journal.lastActive()) >= quiet {
			return
		}
	}
}

// Terminate asks each process to leave, as an agent does when it ends.
func (b *Box) Terminate() { b.inside.terminate() }

// Done is closed when the program has ended.
func (b *Box) Done() <-chan struct{} { return b.exited }

// Err says why the program ended: a *LimitError, a context's error or its exit
// status. It is nil while it runs, and after a clean exit.
func (b *Box) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.cause
}

// Stderr returns the end of what the program wrote there.
func (b *Box) Stderr() string { return strings.TrimSpace(b.stderr.String()) }

// Close ends every process in the sandbox, and returns when they are gone.
func (b *Box) Close() {
	b.closing.Do(func() {
		b.stop(nil)
		if b.inside != nil {
			b.inside.killAll()
		}
		<-b.exited
		b.workers.Wait()
		if b.network != nil {
			b.network.close()
		}
		if b.inside != nil {
			b.noteWatchedReads()
			b.inside.close()
		}
		b.Stdout.Close()
	})
}

// stop kills bubblewrap. The sandbox's first process dies with its parent, and
// the kernel then ends every other.
func (b *Box) stop(cause error) {
	b.setCause(cause)
	_ = b.cmd.Process.Kill() // it may have ended already
}

func (b *Box) setCause(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.cause == nil {
		b.cause = err
	}
}

func (b *Box) noteWatchedReads() {
	for _, watch := range b.inside.accessed() {
		if watch >= 1 && watch <= len(b.watched) {
			b.journal.add(Event{Op: Read, Path: b.watched[watch-1]})
		}
	}
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const keep = 16 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-keep):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}
