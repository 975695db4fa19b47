package source

import (
	"fmt"
	"io"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// ReadSaved reads a saved catalog from a file, or from stdin if the path is "-".
func ReadSaved(path string, stdin io.Reader) (catalog.Saved, error) {
	var text []byte
	var err error
	if path == "-" {
		path = "standard input"
		text, err = textfile.ReadAll(stdin)
	} else {
		text, err = textfile.Read(path)
	}
	if err != nil {
		return catalog.Saved{}, fmt.Errorf("cannot read the catalog: %w", err)
	}
	saved, err := catalog.ParseSaved(text)
	if err != nil && isLock(text) {
		return catalog.Saved{}, fmt.Errorf("%s: this is a lock, not a saved catalog; mcptack dump saves one", path)
	}
	if err != nil {
		return catalog.Saved{}, fmt.Errorf("%s: %w", path, err)
	}
	return saved, nil
}

// isLock tells a lock from a saved catalog of a later version, which it resembles.
func isLock(text []byte) bool {
	l, err := lock.Parse(text)
	return err == nil && len(l.Servers) > 0
}
