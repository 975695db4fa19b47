package servercode

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcptack/mcptack/internal/store"
)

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
	if err := store.Rename(partial, dir); err != nil && !errors.Is(err, fs.ErrExist) { // another process may have won
		return "", err
	}
	return dir, nil
}
