package lab

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/creack/pty"
	"mvdan.cc/sh/v3/syntax"

	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// A workspace is where one run happens: its own home, working folder and
// environment. It lies under the system's temporary folder rather than under
// --out, since clients read settings from the folders above their own.
type workspace struct {
	root, home, work string
	path             string // the value of PATH
	// given holds the variables from --env. Their values may be secrets.
	given   []string
	timeout time.Duration

	// mu guards the record of what was run and what it printed: a sighting is taken while the client runs.
	mu         sync.Mutex
	commands   []string
	transcript strings.Builder
}

func newWorkspace(options *Options) (*workspace, error) {
	root, err := os.MkdirTemp("", "mcptack-lab-")
	if err == nil {
		root, err = filepath.EvalSymlinks(root) // clients key their settings by the real path
	}
	if err != nil {
		return nil, err
	}
	w := &workspace{
		root:    root,
		home:    filepath.Join(root, "home"),
		work:    filepath.Join(root, "work"),
		path:    os.Getenv("PATH"),
		given:   options.Env,
		timeout: options.Timeout,
	}
	for _, dir := range []string{w.home, w.work, filepath.Join(root, "tmp")} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			w.remove()
			return nil, err
		}
	}
	return w, nil
}

// remove deletes the workspace. What it can't delete is the system's to clear, as any temporary file is.
func (w *workspace) remove() { _ = os.RemoveAll(w.root) }

// putOnPath lets programs start another one by that name.
func (w *workspace) putOnPath(name, program string) error {
	dir := filepath.Join(w.root, "bin")
	w.path = dir + string(os.PathListSeparator) + w.path
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.Symlink(program, filepath.Join(dir, name))
}

// record adds to the transcript.
func (w *workspace) record(text string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.transcript.WriteString(text)
}

// environment is all that a program in the workspace gets. Of the user's own
// variables, only those needed to find and start programs are passed on.
func (w *workspace) environment(extra []string) []string {
	tmp := filepath.Join(w.root, "tmp")
	env := []string{
		"HOME=" + w.home, "USERPROFILE=" + w.home,
		"APPDATA=" + filepath.Join(w.home, "AppData", "Roaming"),
		"LOCALAPPDATA=" + filepath.Join(w.home, "AppData", "Local"),
		"TMPDIR=" + tmp, "TMP=" + tmp, "TEMP=" + tmp,
		"LANG=C.UTF-8", "NO_COLOR=1",
	}
	env = append(env, "PATH="+w.path)
	for _, name := range []string{"PATHEXT", "SystemRoot", "ComSpec"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return slices.Concat(env, extra, w.given)
}

func (w *workspace) command(env []string, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = w.work, w.environment(env)
	return cmd
}

// An exitError is a program's failure, with the last thing that it said.
type exitError struct {
	program, lastLine string
	code              int
}

func (e *exitError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s exited with code %d: %s", e.program, e.code, e.lastLine), ": ")
}

// run runs a program to its end and returns what it printed, standard error
// first. Whatever it started ends with it.
func (w *workspace) run(ctx context.Context, env []string, program string, args ...string) (string, error) {
	w.note(env, program, args)
	var stdout, stderr bytes.Buffer
	cmd := w.command(env, program, args...)
	cmd.Stderr = &stderr
	process, err := transport.StartCommand(cmd)
	if err != nil {
		return "", err
	}
	defer process.Terminate()
	_ = process.CloseWrite() // the clients wait for more input until it ends
	limited, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	defer context.AfterFunc(limited, process.Terminate)()
	for {
		line, err := process.Read()
		if err != nil {
			break
		}
		stdout.Write(append(bytes.TrimRight(line, "\r\n"), '\n'))
	}
	return w.finish(ctx, limited, program, process.ExitCode(), stderr.String()+stdout.String())
}

// runAtTerminal is run for a command that wants a person. It says yes to each question.
func (w *workspace) runAtTerminal(ctx context.Context, env []string, program string, args ...string) (string, error) {
	w.note(env, program, args)
	cmd := w.command(env, program, args...)
	// In a session of its own, as pty.Start would have it, the program would be reaped as an orphan.
	tty, err := pty.StartWithAttrs(cmd, nil, nil)
	if err != nil {
		return "", fmt.Errorf("cannot open a terminal: %w", err)
	}
	defer tty.Close()
	limited, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	defer context.AfterFunc(limited, func() { _ = cmd.Process.Kill() })()
	var screen []byte
	reader := bufio.NewReader(tty)
	for {
		next, err := reader.ReadByte()
		if err != nil { // the program has ended
			break
		}
		screen = append(screen, next)
		if bytes.HasSuffix(screen, []byte("[y/N]")) {
			_, _ = tty.WriteString("y\n")
		}
	}
	_ = cmd.Wait() // the exit code says how it went
	return w.finish(ctx, limited, program, cmd.ProcessState.ExitCode(), strings.ReplaceAll(string(screen), "\r", ""))
}

// finish records what a program has printed, and says why it failed. Limited is ctx with the time limit.
func (w *workspace) finish(ctx, limited context.Context, program string, code int, printed string) (string, error) {
	output := w.redact(withoutColour(printed))
	w.record(output)
	name := filepath.Base(program)
	switch {
	case ctx.Err() != nil:
		return output, ctx.Err()
	case limited.Err() != nil:
		return output, fmt.Errorf("%s did not finish within %s; raise --timeout", name, w.timeout)
	case code != 0:
		return output, &exitError{name, lastLine(output), code}
	}
	return output, nil
}

// note records a command line as a shell would take it, with $RUN for the workspace.
func (w *workspace) note(env []string, program string, args []string) {
	var words []string
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if !hasVariable(w.given, name) {
			words = append(words, name+"="+shellQuote(value))
		}
	}
	for _, variable := range w.given {
		name, _, _ := strings.Cut(variable, "=")
		words = append(words, name+`="$`+name+`"`)
	}
	for _, word := range append([]string{program}, args...) {
		words = append(words, shellQuote(word))
	}
	line := strings.ReplaceAll(strings.Join(words, " "), w.root, "$RUN")
	w.record("$ " + line + "\n")
	w.mu.Lock()
	defer w.mu.Unlock()
	w.commands = append(w.commands, line)
}

// redact hides the values of --env. Very short ones are switches, not keys.
func (w *workspace) redact(text string) string {
	for _, variable := range w.given {
		if name, value, _ := strings.Cut(variable, "="); len(value) >= 8 {
			text = strings.ReplaceAll(text, value, "$"+name)
		}
	}
	return text
}

// withoutColour is for the clients that ignore NO_COLOR, and for what is printed at a terminal.
func withoutColour(text string) string {
	return regexp.MustCompile("\x1b\\[[0-9;?<>]*[a-zA-Z]").ReplaceAllString(text, "")
}

func hasVariable(env []string, name string) bool {
	return slices.ContainsFunc(env, func(v string) bool { return strings.HasPrefix(v, name+"=") })
}

func shellQuote(word string) string {
	if quoted, err := syntax.Quote(word, syntax.LangBash); err == nil {
		return quoted
	}
	return word
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return strings.TrimSpace(text[strings.LastIndexByte(text, '\n')+1:])
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
