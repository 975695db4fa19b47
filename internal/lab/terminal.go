package lab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/lab/orders"
)

// terminalUI holds the words by which a client's screens are recognised.
type terminalUI struct {
	args     func(setup) []string
	ready    string // shown when the client waits for a prompt
	question string // shown when it asks whether a tool may run
	always   string // the choice that stores the approval
}

// A terminal is a client's UI in a tmux server that belongs to one trial.
type terminal struct {
	*trial
	tmux, socket string
	running      bool
}

func (t *trial) openTerminal() (*terminal, error) {
	tmux, err := exec.LookPath("tmux")
	if err != nil {
		return nil, errors.New("this scenario needs tmux, which is not on PATH")
	}
	t.interaction = &Interaction{}
	return &terminal{trial: t, tmux: tmux, socket: filepath.Join(t.workspace.root, "tmux")}, nil
}

// control runs a tmux command. The first one starts the server, which passes its environment on to the client.
func (t *terminal) control(args ...string) (string, error) {
	env := append(t.client.env(t.setup), "TERM=xterm-256color", "SHELL=/bin/sh")
	options := []string{"-u", "-S", t.socket, "-f", os.DevNull}
	output, err := t.workspace.command(env, t.tmux, append(options, args...)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("tmux %s: %w: %s", args[0], err, lastLine(string(output)))
	}
	return t.workspace.redact(string(output)), nil
}

func (t *terminal) start(ctx context.Context) error {
	t.close()
	args := t.client.ui.args(t.setup)
	t.workspace.note(t.client.env(t.setup), t.client.path, args)
	// A tmux server outlives whoever started it, so this one ends itself should the lab be killed.
	watchdog := fmt.Sprintf("while kill -0 %d && test -S %s; do sleep 1; done; %s -S %[2]s kill-server",
		os.Getpid(), shellQuote(t.socket), shellQuote(t.tmux))
	_, err := t.control(slices.Concat(
		[]string{"set-option", "-g", "remain-on-exit", "on"},
		[]string{";", "new-session", "-d", "-x", "160", "-y", "100", "env", t.client.path}, args,
		[]string{";", "run-shell", "-b", watchdog})...)
	if err != nil {
		return err
	}
	t.running = true
	_, err = t.await(ctx, "its prompt", func(screen string) bool { return strings.Contains(screen, t.client.ui.ready) })
	return err
}

// close ends the client as closing its window would.
func (t *terminal) close() {
	if !t.running {
		return
	}
	t.running = false
	if screen, err := t.screen(); err == nil {
		t.keep(screen)
	}
	// A client writes its settings as it leaves, so wait for that before its folder goes.
	_, _ = t.control("run-shell", "kill -s HUP #{pane_pid}")
	waitFor(context.Background(), 5*time.Second, t.exited)
	_, _ = t.control("kill-server")
	_ = os.Remove(t.socket)
}

func (t *terminal) exited() bool {
	dead, err := t.control("display-message", "-p", "#{pane_dead}")
	return err != nil || strings.TrimSpace(dead) == "1"
}

func (t *terminal) screen() (string, error) {
	screen, err := t.control("capture-pane", "-p", "-J")
	var lines []string
	for line := range strings.Lines(screen) {
		if line = strings.TrimRight(line, " \n"); strings.Trim(line, " ─╌") != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n") + "\n", err
}

func (t *terminal) keep(screen string) {
	t.printed += screen
	t.workspace.record("--- screen ---\n" + screen)
}

// await returns the screen once it shows what is wanted.
func (t *terminal) await(ctx context.Context, what string, shows func(screen string) bool) (screen string, err error) {
	shown := false
	waitFor(ctx, t.workspace.timeout, func() bool {
		time.Sleep(4 * pollInterval) // each look starts two processes
		exited := t.exited()
		screen, err = t.screen()
		shown = err == nil && shows(screen)
		return shown || exited
	})
	if shown {
		return screen, nil
	}
	neverShown := fmt.Errorf("%s never showed %s; its last line was: %s", t.client.title, what, lastLine(screen))
	return screen, errors.Join(ctx.Err(), err, neverShown)
}

// converse types a prompt and answers "always allow" whenever the client asks.
func (t *terminal) converse(ctx context.Context, number int, turn turn) error {
	if turn.start != sameProcess {
		if err := t.start(ctx); err != nil {
			return err
		}
	}
	before := t.storedApprovals()
	if err := t.submit(ctx, turn.prompt()); err != nil {
		return err
	}
	asks := func(screen string) bool {
		return strings.Contains(screen, t.client.ui.question) && strings.Contains(screen, t.client.ui.always)
	}
	asksOrAnswers := func(screen string) bool { return asks(screen) || strings.Contains(screen, finalAnswer(number)) }
	for {
		screen, err := t.await(ctx, "an answer", asksOrAnswers)
		if err != nil {
			return err
		}
		if !asks(screen) {
			break
		}
		t.keep(screen)
		if number == 1 {
			t.interaction.Dialog = dialog(screen, turn.prompt())
			t.interaction.DialogShowedDescription = strings.Contains(t.interaction.Dialog, orders.OriginalDescription)
		} else {
			t.interaction.AskedAgain = true
		}
		if err := t.chooseAlways(ctx, asks); err != nil {
			return err
		}
	}
	if number == 1 {
		isOld := func(s Stored) bool { return slices.Contains(before, s) }
		t.interaction.Stored = slices.DeleteFunc(t.storedApprovals(), isOld)
		if t.interaction.Dialog == "" {
			return fmt.Errorf("%s did not ask whether the tool may run", t.client.title)
		}
	}
	return nil
}

func (t *terminal) submit(ctx context.Context, prompt string) error {
	before, err := t.screen()
	if err != nil {
		return err
	}
	if _, err := t.control("send-keys", "-l", prompt); err != nil {
		return err
	}
	typed := func(screen string) bool { return strings.Count(screen, prompt) > strings.Count(before, prompt) }
	if _, err := t.await(ctx, "the typed prompt", typed); err != nil {
		return err
	}
	// An Enter that follows the text at once is taken as part of a paste.
	time.Sleep(500 * time.Millisecond)
	_, err = t.control("send-keys", "Enter")
	return err
}

// chooseAlways presses the number that stands before the choice. Clients
// ignore keys for a moment after a dialog opens, so it may take several tries.
func (t *terminal) chooseAlways(ctx context.Context, asks func(string) bool) error {
	var pressed time.Time
	_, err := t.await(ctx, "that it took the answer", func(screen string) bool {
		if !asks(screen) {
			return true
		}
		if time.Since(pressed) > 3*time.Second {
			before, _, _ := strings.Cut(screen, t.client.ui.always)
			number, _, _ := strings.Cut(lastLine(before), ".")
			_, _ = t.control("send-keys", strings.TrimLeft(number, "❯›> │")) // if it fails, so does the wait
			pressed = time.Now()
		}
		return false
	})
	return err
}

// dialog is the part of a screen below the prompt that was typed.
func dialog(screen, prompt string) string {
	if _, below, found := strings.Cut(screen, prompt); found {
		screen = below
	}
	return strings.Trim(screen, "\n")
}

// storedApprovals finds the lines that name the tool in the client's settings, with the line after each.
func (t *terminal) storedApprovals() []Stored {
	var stored []Stored
	_ = filepath.WalkDir(t.workspace.root, func(path string, entry fs.DirEntry, err error) error {
		name := filepath.Base(path)
		isSettings := strings.HasPrefix(name, "settings") || name == filepath.Base(t.client.config)
		if err != nil || !isSettings {
			return nil //nolint:nilerr // the client deletes its temporary files as it goes
		}
		data, _ := os.ReadFile(path)
		file, _ := filepath.Rel(t.workspace.root, path)
		lines := strings.Split(string(data), "\n")
		for i, line := range lines[:len(lines)-1] {
			if !strings.Contains(line, orders.Lookup) {
				continue
			}
			if strings.HasPrefix(line, "[") { // a TOML table says nothing without its content
				line += " " + lines[i+1]
			}
			stored = append(stored, Stored{File: filepath.ToSlash(file), Text: strings.TrimSpace(line)})
		}
		return nil
	})
	return stored
}
