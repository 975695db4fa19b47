package servercode

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/quote"
)

// fetchTime bounds one command of a package manager.
const fetchTime = 10 * time.Minute

// cached returns the folder for key under cache, filling it first if need be. A
// folder that exists is complete, since it gets its name last.
func cached(cache string, key []string, fill func(dir string) error) (string, error) {
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	cache, err := filepath.Abs(resolve(cache))
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(key, "\n")))))
	if isDir(dir) {
		return dir, nil
	}
	partial, err := os.MkdirTemp(cache, "partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	if err := fill(partial); err != nil {
		return "", err
	}
	if err := os.Rename(partial, dir); err != nil && !errors.Is(err, fs.ErrExist) { // another process may have won
		return "", err
	}
	return dir, nil
}

// runInstaller runs a package manager with the user's own settings, never those
// of the server's entry, and in a folder of ours, never the checkout's.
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
		if len(words) > 1 && len(kept) < 3 && !containsAny(line, "npm warn", "npm notice", "complete log") {
			kept = append(kept, ": "+strings.Join(words, " "))
		}
	}
	return strings.Join(kept, "")
}
