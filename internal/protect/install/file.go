package install

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/textfile"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// File is a settings file as it was read, and what is to become of it.
type File struct {
	Path   string
	Agents []string
	// Before and After are its bytes; nil stands for no file.
	Before, After []byte
	// Exact is set, in an uninstall, if After is the file as it was before the first install.
	Exact bool

	real     string
	shared   bool // through git, so a new one must be readable by others
	encoding textfile.Encoding
	document *configtree.Document // as edited so far; nil for a plugin's source
}

func readFile(path string) (*File, error) {
	f := &File{Path: path, real: store.RealPath(path)}
	var err error
	if f.Before, err = currentBytes(f.real); err != nil {
		return nil, err
	}
	f.After = f.Before
	if filepath.Ext(path) == ".js" {
		return f, nil
	}
	f.document, f.encoding, err = parse(path, f.Before)
	if err == nil && !bytes.Equal(f.encoding.Encode(f.document.Text), f.Before) {
		err = errors.New("its encoding would not survive an edit; save it as UTF-8")
	}
	return f, err
}

func currentBytes(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err == nil && !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	}
	return textfile.ReadBytes(path)
}

func parse(path string, data []byte) (*configtree.Document, textfile.Encoding, error) {
	text, encoding, err := textfile.Decode(data)
	if err != nil {
		return nil, encoding, err
	}
	syntax, _ := configtree.SyntaxOf(path)
	document, err := configtree.Parse(text, syntax)
	return document, encoding, err
}

func (f *File) changes() bool { return !sameBytes(f.Before, f.After) }

func sameBytes(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// adopt makes an edited document the file's future.
func (f *File) adopt(document *configtree.Document) {
	if document != f.document {
		f.document = document
		f.After = f.encoding.Encode(document.Text)
	}
}

func (f *File) edit(sequences ...[]configtree.Edit) error {
	document, err := f.document.Apply(sequences...)
	if err == nil {
		f.adopt(document)
	}
	return err
}

func (f *File) usedBy(id string) {
	if !slices.Contains(f.Agents, id) {
		f.Agents = append(f.Agents, id)
	}
}

var errChanged = errors.New("it changed while mcptack was working, so it was left alone; run the command again")

// checkUnchanged looks at the file again. Agents rewrite their settings while they run.
func (f *File) checkUnchanged() error {
	now, err := currentBytes(f.real)
	if err == nil && (!sameBytes(now, f.Before) || store.RealPath(f.Path) != f.real) {
		return errChanged
	}
	return err
}

// write replaces or removes the file in one step.
func (f *File) write() error {
	if f.After == nil {
		return store.RemoveIf(f.real, f.checkUnchanged)
	}
	mode := store.PrivateFile
	if f.shared {
		mode = 0o644
	}
	return store.WriteFileIf(f.real, f.After, mode, f.checkUnchanged)
}

// sweep removes the half-made copies that a killed run left beside the file.
func (f *File) sweep() {
	entries, _ := os.ReadDir(filepath.Dir(f.real))
	for _, entry := range entries {
		rest, ours := strings.CutPrefix(entry.Name(), "."+filepath.Base(f.real)+".")
		number, temporary := strings.CutSuffix(rest, ".tmp")
		if ours && temporary && strings.Trim(number, "0123456789") == "" {
			_ = os.Remove(filepath.Join(filepath.Dir(f.real), entry.Name()))
		}
	}
}

// missingFolders lists the folders that writing the file would make, deepest first.
func (f *File) missingFolders() []string {
	var missing []string
	for dir := filepath.Dir(f.real); ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			return missing
		}
		missing = append(missing, dir)
	}
}

// fileSet reads each file once, however many agents and links lead to it.
type fileSet struct {
	files    []*File
	failures map[string]error
	Problems []report.Problem
}

func (s *fileSet) open(path string) (*File, error) {
	real := store.RealPath(path)
	if i := slices.IndexFunc(s.files, func(f *File) bool { return f.real == real }); i >= 0 {
		return s.files[i], nil
	}
	if err := s.failures[real]; err != nil {
		return nil, err
	}
	f, err := readFile(path)
	if err != nil {
		if s.failures == nil {
			s.failures = map[string]error{}
		}
		s.failures[real] = err
		s.fail(path, err)
		return nil, err
	}
	s.files = append(s.files, f)
	return f, nil
}

// fail reports a file once.
func (s *fileSet) fail(path string, err error) {
	if s.failed(path) {
		return
	}
	problem := report.Problem{File: path, Message: err.Error()}
	if syntax, ok := errors.AsType[*configtree.SyntaxError](err); ok {
		problem.Line = syntax.Line
		problem.Message = fmt.Sprintf("%v; it was left alone: repair it and run the command again", err)
	}
	s.Problems = append(s.Problems, problem)
}

func (s *fileSet) failed(path string) bool {
	return slices.ContainsFunc(s.Problems, func(p report.Problem) bool { return p.File == path })
}

// unreadable reports a file that discovery could not read.
func (s *fileSet) unreadable(p agent.Problem) {
	if _, err := s.open(p.File); err == nil {
		s.Problems = append(s.Problems, report.Problem{File: p.File, Line: p.Line, Message: p.Message})
	}
}

// Files returns the files that the plan would change.
func (s *fileSet) Files() []*File {
	return slices.DeleteFunc(slices.Clone(s.files), func(f *File) bool { return !f.changes() })
}
