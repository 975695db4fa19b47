package serverdata

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// A server that was written to run from its repository keeps data a few folders above its own file.
func TestOnlyAnEnvironmentsProgramFolderIsCode(t *testing.T) {
	root := t.TempDir()
	data := []string{"venv/Lib/notes.db", "venv/data/notes.db", "venv/lib/notes.db", "venv/lib/python3.13/notes.db"}
	code := []string{"venv/Scripts/git.com", "venv/bin/git"}
	for _, name := range slices.Concat(data, code) {
		file := filepath.Join(root, name)
		if os.MkdirAll(filepath.Dir(file), 0o700) != nil || os.WriteFile(file, nil, 0o600) != nil {
			t.Fatal("cannot write", file)
		}
	}
	got := Classify(root, slices.Concat(data, code), Shipped{"venv/pyvenv.cfg": "sum"})
	if !slices.Equal(got.Data, data) || !slices.Equal(got.Code, code) {
		t.Errorf("got %+v", got)
	}
}
