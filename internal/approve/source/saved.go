package source

import (
	"fmt"
	"io"

	"github.com/mcptack/mcptack/internal/core/catalog"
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
	if err != nil {
		return catalog.Saved{}, fmt.Errorf("%s: %w", path, err)
	}
	return saved, nil
}
