package transport

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// exitGrace is how long a server gets to leave at each step of a shutdown.
	exitGrace = time.Second
	// drainTime is how long output is awaited after the server's exit, since a stray child may hold the pipe open.
	drainTime = 500 * time.Millisecond
	// drainBytes is how much is read after the server's exit. No pipe holds more, so the rest is a stray child's.
	drainBytes = 1 << 20
	// killTime is how long a killed server is awaited. One that runs as another user cannot be killed at all.
	killTime = 3 * time.Second
)

// Process is a Conn to a local server. When the server or this program ends, so does all that the server started.
type Process struct {
	*Lines
	stdin  *serverInput
	stdout *os.File
	server *os.Process
	tree   *processTree

	exited    chan struct{}
	state     *os.ProcessState // set before exited is closed; nil for a server that could not be killed
	exitOnce  sync.Once
	deafOnce  sync.Once
	closeOnce sync.Once
}

// Start runs a local server, sending its standard error to stderr.
func Start(endpoint Endpoint, stderr io.Writer) (*Process, error) {
	cmd := exec.Command(findCommand(endpoint), endpoint.Args...)
	cmd.Dir, cmd.Stderr = endpoint.Dir, stderr
	cmd.Env = append([]string{}, endpoint.Environ()...) // nil would stand for our own
	if errors.Is(cmd.Err, exec.ErrDot) {
		cmd.Err = nil // the agent would have run it
	}
	return StartCommand(cmd)
}

// findCommand looks a bare name up in the PATH that the entry sets, as agents do.
func findCommand(endpoint Endpoint) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(endpoint.Command, "~/") {
		// Some agents expand it, and cannot once it is the guard's argument.
		return filepath.Join(home, endpoint.Command[1:])
	}
	path := endpoint.Getenv("PATH")
	if filepath.Base(endpoint.Command) != endpoint.Command || path == os.Getenv("PATH") {
		return endpoint.Command
	}
	for _, dir := range filepath.SplitList(path) {
		found, err := exec.LookPath(filepath.Join(dir, endpoint.Command))
		if err == nil && filepath.IsAbs(found) {
			return found
		}
	}
	return endpoint.Command
}

// StartCommand runs a prepared command as a server, taking over its standard input and output.
func StartCommand(cmd *exec.Cmd) (*Process, error) {
	// Not StdinPipe and StdoutPipe: one has no deadline, and Wait would close the other before the server's last words.
	serverIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer serverIn.Close()
	stdout, serverOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer serverOut.Close()
	cmd.Stdin, cmd.Stdout = serverIn, serverOut
	cmd.WaitDelay = drainTime
	tree, err := startTree(cmd)
	if err != nil {
		_ = stdin.Close()
		_ = stdout.Close()
		return nil, startError(cmd, err)
	}
	p := &Process{
		stdin:  newServerInput(stdin),
		stdout: stdout,
		server: cmd.Process,
		tree:   tree,
		exited: make(chan struct{}),
	}
	p.Lines = NewLines(&serverOutput{p: p}, p.stdin)
	go p.await(cmd)
	return p, nil
}

// StartDetached starts a helper that may outlive this process. The channel gets the result of its Wait.
func StartDetached(cmd *exec.Cmd) (<-chan error, error) {
	forget, err := startDetached(cmd)
	if err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() {
		defer forget()
		ended <- cmd.Wait()
	}()
	return ended, nil
}

func startError(cmd *exec.Cmd, err error) error {
	if _, dirErr := os.Stat(cmd.Dir); cmd.Dir != "" && dirErr != nil {
		return fmt.Errorf("cannot start %q: its working folder %s does not exist", cmd.Args[0], cmd.Dir)
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot start %q: command not found; install it or give its full path", cmd.Args[0])
	}
	return fmt.Errorf("cannot start %q: %w", cmd.Args[0], err)
}

func (p *Process) await(cmd *exec.Cmd) {
	_ = cmd.Wait() // the state says all that matters
	p.tree.release()
	p.markExited(cmd.ProcessState)
}

func (p *Process) markExited(state *os.ProcessState) {
	p.exitOnce.Do(func() {
		p.state = state
		p.stdin.abort()
		close(p.exited)
		_ = p.stdout.SetReadDeadline(time.Now().Add(drainTime))
	})
}

// serverOutput ends soon after the server does, whoever else holds the pipe and whatever they write to it.
type serverOutput struct {
	p *Process
	// What has been spent since the exit. Time between reads is not counted, so a slow reader loses nothing.
	waited  time.Duration
	drained int
}

func (o *serverOutput) Read(buffer []byte) (int, error) {
	if !o.p.hasExited() {
		return o.read(buffer)
	}
	if o.drained > drainBytes || o.waited >= drainTime {
		return 0, io.EOF
	}
	began := time.Now()
	_ = o.p.stdout.SetReadDeadline(began.Add(drainTime))
	n, err := o.read(buffer)
	o.waited += time.Since(began)
	o.drained += n
	return n, err
}

func (o *serverOutput) read(buffer []byte) (int, error) {
	n, err := o.p.stdout.Read(buffer)
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, os.ErrClosed) {
		err = io.EOF
	}
	return n, err
}

func (o *serverOutput) Close() error { return o.p.stdout.Close() }

// SurviveBrokenPipe turns a write to a closed standard output into an error. By default it would end the program
// before its server. The signal is caught rather than ignored, since servers would inherit its being ignored.
func SurviveBrokenPipe() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// Write sends one line. It waits while the server is reading, but not for long while it isn't: see serverInput.
func (p *Process) Write(message []byte) error {
	err := p.Lines.Write(message)
	if err == nil || errors.Is(err, ErrNotReading) || errors.Is(err, os.ErrClosed) {
		return err
	}
	// The server has closed its input. Usually it is exiting, and its exit code will say more.
	p.deafOnce.Do(func() { p.exitsWithin(exitGrace) })
	if p.hasExited() {
		return err
	}
	return ErrNotReading
}

// Unread returns how many bytes are kept for a server that was too busy to read them.
func (p *Process) Unread() int { return p.stdin.unread.Size() }

// CloseWrite ends the server's input after what has been written, which asks it to finish and exit.
func (p *Process) CloseWrite() error { return p.stdin.Close() }

// Close shuts the server down as the spec says: close its input, then terminate it, then kill it.
func (p *Process) Close() error {
	_ = p.CloseWrite()
	p.exitsWithin(exitGrace)
	p.Terminate()
	return nil
}

// Terminate is Close without waiting for the server to leave by itself.
func (p *Process) Terminate() {
	p.closeOnce.Do(func() {
		p.stdin.abort()
		p.tree.terminate()
		if !p.exitsWithin(exitGrace) {
			p.tree.kill()
			_ = p.server.Kill() // it may have left its own process group
		}
		if !p.exitsWithin(killTime) {
			p.markExited(nil)
		}
		// Leave the reader time to take what is still in the pipe. The timer must not keep p's buffers alive.
		stdout := p.stdout
		time.AfterFunc(2*drainTime, func() { _ = stdout.Close() })
	})
}

func (p *Process) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

func (p *Process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Exited is closed when the server has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// ExitCode waits for the server to end. A signal gives 128 plus its number, as in a shell.
func (p *Process) ExitCode() int {
	<-p.exited
	if p.state == nil {
		return 1
	}
	return exitCode(p.state)
}
