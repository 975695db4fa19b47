package release

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/quote"
)

// installerTimeout bounds one command of a package manager.
const installerTimeout = 10 * time.Minute

// runInstaller runs a package manager in a folder of ours, with env on top of the user's own settings.
// A name with no "=" takes that variable away.
func runInstaller(ctx context.Context, dir string, env []string, program string, args ...string) ([]byte, error) {
	out, _, err := runLogged(ctx, dir, env, program, args...)
	return out, err
}

// Git runs git within the same bounds as a package manager.
func Git(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	out, err := runInstaller(ctx, dir, env, "git", args...)
	return strings.TrimSpace(string(out)), err
}

// runLogged is runInstaller for a caller that reads the log too.
func runLogged(ctx context.Context, dir string, env []string, program string, args ...string) ([]byte, string, error) {
	if _, err := exec.LookPath(program); err != nil {
		return nil, "", fmt.Errorf("%s is needed to fetch the package, and is not on PATH", program)
	}
	ctx, cancel := context.WithTimeout(ctx, installerTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	var stdout, stderr boundedOutput
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, &stdout, &stderr, time.Second
	cmd.Env = slices.DeleteFunc(append(cmd.Environ(), env...), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(env, name)
	})
	err := cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil // it succeeded, and left a process behind that has its output open
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	log := string(stderr)
	if err != nil {
		complaint := quote.Words(firstLines(log))
		return nil, log, quote.Errorf("%s %s: %w%s", filepath.Base(program), args[0], err, complaint)
	}
	return stdout, log, nil
}

// boundedOutput fails when a registry or a script makes an installer print without end.
type boundedOutput []byte

func (b *boundedOutput) Write(data []byte) (int, error) {
	const limit = 64 << 20
	if len(*b)+len(data) > limit {
		return 0, errors.New("it printed too much")
	}
	*b = append(*b, data...)
	return len(data), nil
}

var boilerplate = []string{"npm warn", "npm notice", "npm http", "npm error syscall", "npm error errno",
	"complete log", "Log files", "rerun the command"}

// firstLines is the start of an installer's complaint, without its boilerplate
// and without the login that a registry's address may hold.
func firstLines(stderr string) string {
	var kept []string
	for line := range strings.Lines(stderr) {
		words := strings.Fields(strings.TrimPrefix(line, "npm error"))
		for i, word := range words {
			if scheme, rest, ok := strings.Cut(word, "://"); ok && strings.Contains(strings.Split(rest, "/")[0], "@") {
				words[i] = scheme + "://" + rest[strings.Index(rest, "@")+1:]
			}
		}
		isBoilerplate := slices.ContainsFunc(boilerplate, func(s string) bool { return strings.Contains(line, s) })
		if len(words) > 1 && len(kept) < 3 && !isBoilerplate {
			kept = append(kept, ": "+strings.Join(words, " "))
		}
	}
	return strings.Join(kept, "")
}

// firstMatch returns a pattern's first group, or "".
func firstMatch(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}
