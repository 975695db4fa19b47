package release

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/quote"
)

// fetchTime bounds one command of a package manager.
const fetchTime = 10 * time.Minute

// runInstaller runs a package manager in a folder of ours, with env on top of the user's own settings.
func runInstaller(ctx context.Context, dir string, env []string, program string, args ...string) ([]byte, error) {
	if _, err := exec.LookPath(program); err != nil {
		return nil, fmt.Errorf("%s is needed to fetch the package, and is not on PATH", program)
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, &stderr, time.Second
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	if err != nil {
		return nil, quote.Errorf("%s %s: %w%s", program, args[0], err, quote.Words(firstLines(stderr.String())))
	}
	return out, nil
}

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
		isBoilerplate := slices.ContainsFunc([]string{"npm warn", "npm notice", "complete log"},
			func(phrase string) bool { return strings.Contains(line, phrase) })
		if len(words) > 1 && len(kept) < 3 && !isBoilerplate {
			kept = append(kept, ": "+strings.Join(words, " "))
		}
	}
	return strings.Join(kept, "")
}
