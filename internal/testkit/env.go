package testkit

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Patience is how long a test waits for something that must happen. It is long because machines can be busy.
const Patience = 90 * time.Second

// Env is an empty home folder and working folder, with an environment that holds nothing of the real one but PATH.
type Env struct {
	T    testing.TB
	Home string
	Dir  string
	Vars map[string]string
	// Mcptack is the binary to run, if not one built from the current source.
	Mcptack string
}

// New makes an Env that is removed when the test ends.
func New(t testing.TB) *Env {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	e := &Env{T: t, Home: filepath.Join(root, "home"), Dir: filepath.Join(root, "work")}
	Check(t, errors.Join(os.Mkdir(e.Home, 0o700), os.Mkdir(e.Dir, 0o700)))
	e.Vars = baseVars(e.Home)
	return e
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until done is true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Path resolves a name against the working folder, or against the home folder if it starts with "~/".
func (e *Env) Path(name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		return filepath.Join(e.Home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(e.Dir, name)
}

// Write replaces a file in one step, making its folder, and returns its path.
func (e *Env) Write(name, content string) string {
	e.T.Helper()
	path := e.Path(name)
	Check(e.T, os.MkdirAll(filepath.Dir(path), 0o700))
	Check(e.T, os.WriteFile(path+".new", []byte(content), 0o600))
	Check(e.T, os.Rename(path+".new", path))
	return path
}

// Read returns a file's content, or "" if there is no such file.
func (e *Env) Read(name string) string {
	e.T.Helper()
	data, err := os.ReadFile(e.Path(name))
	if !errors.Is(err, os.ErrNotExist) {
		Check(e.T, err)
	}
	return string(data)
}

// Program prepares any program to run in the Env. It is killed when the test ends.
func (e *Env) Program(argv ...string) *exec.Cmd {
	ctx, cancel := context.WithCancel(context.Background())
	e.T.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = e.Dir
	cmd.WaitDelay = Patience
	cmd.Env = []string{} // nil would inherit ours
	for name, value := range e.Vars {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// Command prepares mcptack to run in the Env.
func (e *Env) Command(args ...string) *exec.Cmd {
	binary := e.Mcptack
	if binary == "" {
		binary = Binary(e.T)
	}
	return e.Program(append([]string{binary}, args...)...)
}

// Result is how a program ended.
type Result struct {
	Code           int
	Stdout, Stderr string
	t              testing.TB
	line           string // the arguments, for a failure's message
}

// Run runs mcptack with no terminal and no input.
func (e *Env) Run(args ...string) Result { return e.Finish(e.Command(args...), "") }

// Finish runs a prepared command to its end.
func (e *Env) Finish(cmd *exec.Cmd, stdin string) Result {
	e.T.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	if cmd.ProcessState == nil { // it never started
		e.T.Fatal(err)
	}
	return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String(), e.T, strings.Join(cmd.Args[1:], " ")}
}

// Want ends the test unless the program exited with that code and printed each of the texts, on either stream.
func (r Result) Want(code int, texts ...string) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("%s: exit %d, want %d\n%s%s", r.line, r.Code, code, r.Stdout, r.Stderr)
	}
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Fatalf("%s: output lacks %q\n%s%s", r.line, text, r.Stdout, r.Stderr)
		}
	}
	return r
}

// Without ends the test if the program printed any of the texts.
func (r Result) Without(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Fatalf("%s: output has %q\n%s%s", r.line, text, r.Stdout, r.Stderr)
		}
	}
	return r
}

// OlderProgram writes a file that passes for a build of mcptack that reads only version 1 of the lock. It does nothing.
func (e *Env) OlderProgram(name string) string {
	e.T.Helper()
	path := e.Write(name, "#!/bin/sh\n# path\tgithub.com/mcptack/mcptack/cmd/mcptack\n")
	Check(e.T, os.Chmod(path, 0o700))
	return path
}
