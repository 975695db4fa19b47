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
)

// Process is a Conn to a local server. When the server or this program ends, so does all that the server started.
type Process struct {
	*Lines
	stdin  io.Closer
	stdout *os.File
	tree   *processTree

	exited    chan struct{}
	state     *os.ProcessState
	closeOnce sync.Once
}

// Start runs a local server, sending its standard error to stderr.
func Start(endpoint Endpoint, stderr io.Writer) (*Process, error) {
	cmd := exec.Command(findCommand(endpoint), endpoint.Args...)
	cmd.Dir, cmd.Stderr = endpoint.Dir, stderr
	cmd.Env = append(cmd.Environ(), endpoint.Env...)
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
	if filepath.Base(endpoint.Command) != endpoint.Command {
		return endpoint.Command
	}
	for _, variable := range endpoint.Env {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.EqualFold(name, "PATH") {
			continue
		}
		for _, dir := range filepath.SplitList(value) {
			found, err := exec.LookPath(filepath.Join(dir, endpoint.Command))
			if err == nil && filepath.IsAbs(found) {
				return found
			}
		}
	}
	return endpoint.Command
}

// StartCommand runs a prepared command as a server, taking over its standard input and output.
func StartCommand(cmd *exec.Cmd) (*Process, error) {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Not StdoutPipe: Wait would close it under us, and lose the server's last words.
	stdout, serverEnd, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer serverEnd.Close()
	cmd.Stdout, cmd.WaitDelay = serverEnd, drainTime
	tree, err := startTree(cmd)
	if err != nil {
		_ = stdout.Close()
		return nil, startError(cmd, err)
	}
	p := &Process{stdin: stdin, stdout: stdout, tree: tree, exited: make(chan struct{})}
	p.Lines = NewLines(serverOutput{p}, stdin)
	go p.await(cmd)
	return p, nil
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
	p.state = cmd.ProcessState
	p.tree.release()
	close(p.exited)
	_ = p.stdout.SetReadDeadline(time.Now().Add(drainTime))
}

// serverOutput ends soon after the server does, whoever else holds the pipe.
type serverOutput struct{ p *Process }

func (o serverOutput) Read(buffer []byte) (int, error) {
	select {
	case <-o.p.exited:
		_ = o.p.stdout.SetReadDeadline(time.Now().Add(drainTime))
	default:
	}
	n, err := o.p.stdout.Read(buffer)
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, os.ErrClosed) {
		err = io.EOF
	}
	return n, err
}

func (o serverOutput) Close() error { return o.p.stdout.Close() }

// SurviveBrokenPipe turns a write to a closed standard output into an error. By default it would end the program
// before its server. The signal is caught rather than ignored, since servers would inherit its being ignored.
func SurviveBrokenPipe() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// CloseWrite closes the server's input, which asks it to finish and exit.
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
		_ = p.CloseWrite()
		p.tree.terminate()
		if !p.exitsWithin(exitGrace) {
			p.tree.kill()
			<-p.exited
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

// Exited is closed when the server has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// ExitCode waits for the server to end. A signal gives 128 plus its number, as in a shell.
func (p *Process) ExitCode() int {
	<-p.exited
	return exitCode(p.state)
}
