package testkit

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/creack/pty"
)

// Buffer collects output that a test reads while it is still being written.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// Terminal is mcptack running on a pseudo-terminal, as for a person.
type Terminal struct {
	Screen  Buffer // all that was printed
	env     *Env
	cmd     *exec.Cmd
	tty     *os.File
	ended   chan struct{}
	matched int // where on the screen the last expected text ended
}

// Terminal starts mcptack on a pseudo-terminal.
func (e *Env) Terminal(args ...string) *Terminal {
	e.T.Helper()
	term := &Terminal{env: e, cmd: e.Command(args...), ended: make(chan struct{})}
	var err error
	term.tty, err = pty.StartWithSize(term.cmd, &pty.Winsize{Rows: 50, Cols: 120})
	Check(e.T, err)
	go func() {
		_, _ = io.Copy(&term.Screen, term.tty) // ends with an error when the program does
		_ = term.cmd.Wait()
		_ = term.tty.Close()
		close(term.ended)
	}()
	return term
}

// FirstRun agrees to all that the first run asks, but for hold and watch, and waits for it to end.
func (e *Env) FirstRun() Result {
	e.T.Helper()
	term := e.Terminal().Expect("Start them?").Type("y\n").Expect("? [")
	if strings.Contains(term.Screen.String(), "Freeze them") { // only asked if a server can be frozen
		term.Type("y\n").Expect("Approve them")
	}
	return term.Type("y\n").
		Expect("Use hold?").Type("n\n").
		Expect("Make these changes?").Type("y\n").
		Expect("whenever you are logged in?").Type("n\n").
		Wait()
}

// Expect waits for text to appear after whatever was last expected.
func (t *Terminal) Expect(text string) *Terminal {
	t.env.T.Helper()
	deadline := time.After(Patience)
	over := false // the screen gets one more look after the program or our patience has ended
	for {
		if i := strings.Index(t.Screen.String()[t.matched:], text); i >= 0 {
			t.matched += i + len(text)
			return t
		}
		if over {
			t.env.T.Fatalf("the terminal never showed %q:\n%s", text, t.Screen.String())
		}
		select {
		case <-t.ended:
			over = true
		case <-deadline:
			over = true
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Type sends keys.
func (t *Terminal) Type(keys string) *Terminal {
	t.env.T.Helper()
	_, err := t.tty.WriteString(keys)
	Check(t.env.T, err)
	return t
}

// Wait waits for the program to end. The screen is the result's Stdout.
func (t *Terminal) Wait() Result {
	t.env.T.Helper()
	select {
	case <-t.ended:
	case <-time.After(Patience):
		t.env.T.Fatalf("the program never ended:\n%s", t.Screen.String())
	}
	return Result{
		Code:   t.cmd.ProcessState.ExitCode(),
		Stdout: t.Screen.String(),
		t:      t.env.T,
		line:   strings.Join(t.cmd.Args[1:], " "),
	}
}
