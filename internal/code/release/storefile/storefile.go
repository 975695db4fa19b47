// Package storefile has the plumbing that the release store and its servers' data share: JSON files with a version,
// checksums, and a walk that leaves out caches.
package storefile

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/store"
)

// Version is that of each file that the store keeps about itself.
const Version = 1

// ErrNewer is for a file with a higher version.
var ErrNewer = errors.New("a newer mcptack wrote it: upgrade mcptack")

// A Header is embedded in the type of each such file.
type Header struct {
	Version int `json:"version"`
}

// IsNewer reports whether a newer mcptack wrote the file.
func (h Header) IsNewer() bool { return h.Version > Version }

// ReadJSON returns ErrNewer for a newer file, whatever else it holds.
func ReadJSON(path string, into interface{ IsNewer() bool }) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	err = json.Unmarshal(data, into, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if into.IsNewer() {
		return &fs.PathError{Op: "read", Path: path, Err: ErrNewer}
	}
	return err
}

// Marshal allows invalid UTF-8, which a file's name may be.
func Marshal(value any) ([]byte, error) {
	return json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// WriteJSON replaces a file in one step.
func WriteJSON(path string, value any) error {
	data, err := Marshal(value)
	if err != nil {
		return err
	}
	return store.WriteFile(path, data, store.PrivateFile)
}

// Sum returns the SHA-256 of a file, or "" if it cannot be read.
func Sum(path string) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() { // opening a pipe would wait for a writer
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return base64.RawURLEncoding.EncodeToString(hash.Sum(nil))
}

// IsPresent is true of a link that leads nowhere too.
func IsPresent(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsRegular is false for a link.
func IsRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// IsRuntimeCache reports whether a folder holds only what a runtime makes from the code, and can make again.
func IsRuntimeCache(folder string) bool {
	return strings.HasSuffix(folder, "__pycache__") || strings.HasSuffix(folder, "node_modules/.cache")
}

// Walk visits all but folders, by names with slashes from root. It follows no link, and passes over runtime caches and
// what it cannot read.
func Walk(root string, visit func(name string, kind fs.FileMode)) {
	var walk func(folder string)
	walk = func(folder string) {
		entries, _ := os.ReadDir(root + "/" + folder)
		for _, entry := range entries {
			switch name := folder + entry.Name(); {
			case !entry.IsDir():
				visit(name, entry.Type())
			case !IsRuntimeCache(name):
				walk(name + "/")
			}
		}
	}
	walk("")
}
