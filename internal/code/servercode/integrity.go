package servercode

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// OnDisk hashes the code that a launch would run now. It fetches and runs
// nothing, and returns nil if that code is not on this machine.
func OnDisk(e transport.Endpoint) (*lock.Package, error) {
	e = unwrap(e)
	l, err := newLocalLaunch(e)
	if err != nil {
		return nil, err
	}
	r, err := parseRunner(e.Command, e.Args)
	switch {
	case err != nil:
		return nil, err
	case r == nil:
		err = l.locate(e.Command, e.Args)
	case r.python:
		return nil, nil
	default:
		program := r.inProject(l.dir)
		if program == "" {
			program = r.inNPXCache()
			l.fetched = true
		}
		if program == "" {
			return nil, nil
		}
		err = l.locateNPMProgram(program, r.args)
	}
	if err != nil {
		return nil, err
	}
	return l.identify()
}

// identify hashes the launch's code. docs/inspect/verify.md specifies the recipe.
func (l *localLaunch) identify() (*lock.Package, error) {
	if len(l.codes) == 0 {
		return nil, nil
	}
	pkg := &lock.Package{}
	var own, dependencies []string
	for _, c := range l.codes {
		lines, err := hashFiles(c.root, c.files())
		if err != nil {
			return nil, err
		}
		own = append(own, lines...)
		pkg.Name, pkg.Version = c.nameAndVersion()
		// What a runner resolves differs from one machine and day to the next.
		if l.fetched && c.kind == installed || c.kind == looseFile {
			continue
		}
		for _, root := range dependencyRoots(c.root) {
			if lines, err = hashFiles(root, packageFiles(root)); err != nil {
				return nil, err
			}
			dependencies = append(dependencies, fmt.Sprintf("%s  %s\n", sumLines(lines), readManifest(root).Name))
		}
	}
	pkg.Integrity = sumLines(own)
	if len(dependencies) > 0 {
		pkg.Dependencies = sumLines(dependencies)
	}
	return pkg, nil
}

func (c code) nameAndVersion() (name, version string) {
	if m := readManifest(c.root); c.kind != looseFile && m.Name != "" {
		return m.Name, m.Version
	}
	if c.kind != installed {
		return filepath.Base(c.entry), ""
	}
	name = strings.TrimSuffix(filepath.Base(c.root), ".py")
	if found, _ := filepath.Glob(filepath.Join(filepath.Dir(c.root), name+"-*.dist-info")); len(found) == 1 {
		version = strings.TrimSuffix(strings.TrimPrefix(filepath.Base(found[0]), name+"-"), ".dist-info")
	}
	return name, version
}

func hashFiles(root string, files []string) ([]string, error) {
	lines := make([]string, len(files))
	for i, file := range files {
		sum, err := hashFile(file)
		if err != nil {
			return nil, quote.Errorf("hashing the server's code: %s", quote.Words(err.Error())) // it names a file
		}
		name, _ := filepath.Rel(root, file) // both are absolute
		lines[i] = fmt.Sprintf("%x  %q\n", sum, filepath.ToSlash(name))
	}
	return lines, nil
}

// hashFile reads CRLF as LF in source code, which Git converts on Windows and npm on #! lines.
func hashFile(file string) ([]byte, error) {
	const maxSource = 16 << 20
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	head, err := io.ReadAll(io.LimitReader(f, maxSource))
	if err != nil {
		return nil, err
	}
	if bytes.Contains(head, []byte("\r\n")) && !bytes.Contains(head, []byte{0}) {
		head = bytes.ReplaceAll(head, []byte("\r\n"), []byte("\n"))
	}
	hash := sha256.New()
	hash.Write(head)
	_, err = io.Copy(hash, f)
	return hash.Sum(nil), err
}

func sumLines(lines []string) catalog.Digest {
	return catalog.Sum([]byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "")))
}
