package scan

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// No agent puts a larger instruction file or script into a model's context.
const maxTextSize = 4 << 20

// read loads a file, and then what it refers to. A file with two names is read once for each role.
func (c *Checkout) read(f *file) {
	real := realPath(f.path)
	f.roles &^= c.seen[real]
	if f.roles == 0 {
		return
	}
	c.seen[real] |= f.roles
	if f.root.confined && !agent.Within(real, f.root.real) && isLinked(f) {
		c.fail(f.path, errOutside)
		return
	}
	data, err := f.load()
	if err == nil {
		err = c.decode(f, data)
	}
	if err != nil {
		c.fail(f.path, err)
		return
	}
	f.personal = !f.root.confined && f.root.path == c.machine.Home
	f.stable = f.root.within(f.path)
	if f.personal {
		f.stable = "~/" + f.stable
	}
	c.files = append(c.files, f)
	c.byPath[f.path] = f
	if f.roles&roleConfig != 0 {
		c.readConfig(f)
	}
	if f.roles&roleGuide != 0 {
		c.followImports(f)
	}
}

// isLinked tells a link that leads out from one that leads nowhere, whose path could not be resolved.
func isLinked(f *file) bool {
	_, err := os.Stat(f.path)
	return err == nil
}

func (f *file) load() ([]byte, error) {
	limit := int64(maxTextSize)
	if f.roles&roleConfig != 0 {
		limit = textfile.MaxSize
	}
	// Opening a pipe would wait for a writer, so the kind of file is checked first.
	info, err := os.Stat(f.path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is a pipe, socket or device, not a regular file")
	case info.Size() > limit:
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	f.mode = info.Mode()
	opened, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return io.ReadAll(io.LimitReader(opened, limit))
}

// decode sets a file's text. Bytes that cannot be decoded are kept, since agents read past them and so must the scan.
// Settings will not parse then, so the cause is noted for them.
func (c *Checkout) decode(f *file, data []byte) error {
	text, _, err := textfile.Decode(data)
	if err != nil {
		text = data
	}
	if f.roles == roleScript && bytes.IndexByte(text[:min(len(text), 64)], 0) >= 0 {
		return cmp.Or(err, errCompiled)
	}
	if err != nil && f.roles&(roleConfig|roleSettings) != 0 {
		c.fail(f.path, err)
	}
	f.text = strings.ReplaceAll(string(text), "\r\n", "\n")
	return nil
}

var errCompiled = errors.New("it is a compiled program, which cannot be read; review it by other means")

// followImports reads the files that a guide pulls in with "@path", as Claude Code and Gemini CLI do.
func (c *Checkout) followImports(f *file) {
	for word := range strings.FieldsSeq(f.text) {
		name, isImport := strings.CutPrefix(strings.TrimRight(word, ".,;:)"), "@")
		if isImport && hasWord(".md .mdx .mdc .txt", filepath.Ext(name)) {
			c.follow(f, filepath.Join(filepath.Dir(f.path), name), roleGuide)
		}
	}
}

// follow reads a file that another refers to, if it exists in the same root.
func (c *Checkout) follow(from *file, path string, roles role) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() && agent.Within(realPath(path), from.root.real) {
		c.read(&file{path: path, root: from.root, roles: roles})
	}
}
