package addon

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// A disclosure is how much of a file its definition holds.
type disclosure int

const (
	digestOnly disclosure = iota
	// textIfClean is the text, if the file is short and holds nothing else.
	textIfClean
	// alwaysText is the text in any case, so that a stray byte or padding cannot keep it from a reviewer.
	alwaysText
)

const (
	longestCleanText = 1 << 20
	longestText      = 16 << 20
)

// content is a file, read so that it is the same however an editor or git has saved it.
type content struct {
	// text has no byte order mark and no carriage returns before its line feeds. It is nil for a very large file.
	text    []byte
	isClean bool // it is valid UTF-8 with no zero byte
	// sum and size are those of text if that is clean, and else of the bytes.
	sum  string
	size int64
}

func readBytes(path string, size int64) (content, error) {
	if size > longestText {
		sum, err := sumOf(path)
		return content{sum: sum, size: size}, err
	}
	data, err := textfile.ReadBytes(path)
	if err != nil {
		return content{}, err
	}
	return contentOf(data), nil
}

func contentOf(data []byte) content {
	text, _, err := textfile.Decode(data)
	if err != nil {
		text = data
	}
	c := content{text: bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))}
	c.isClean = utf8.Valid(text) && bytes.IndexByte(text, 0) < 0
	if c.isClean {
		data = c.text
	}
	c.sum, c.size = fmt.Sprintf("%x", sha256.Sum256(data)), int64(len(data))
	return c
}

func sumOf(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// fits reports whether a definition is of exactly this content. Its text must be that too, since a reviewer reads that.
func (c content) fits(def catalog.Definition) bool {
	pinned := def.FileContent()
	switch {
	case pinned.SHA256 == "":
		return pinned.Text != nil && c.isClean && *pinned.Text == string(c.text)
	case pinned.SHA256 != c.sum || pinned.Files > 0:
		return false
	}
	return pinned.Text == nil || *pinned.Text == c.shown()
}

// shown is the text as a definition holds it.
func (c content) shown() string { return secret.InFile(strings.ToValidUTF8(string(c.text), "\uFFFD")) }

func (c content) describe(name string, likely []catalog.Definition, how disclosure) (catalog.Definition, error) {
	for _, def := range likely {
		if c.fits(def) {
			return def, nil
		}
	}
	isShortAndClean := c.isClean && c.size <= longestCleanText
	isShown := how == alwaysText && c.size <= longestText || how == textIfClean && isShortAndClean
	if !isShown {
		return catalog.FileContent{Name: name, SHA256: c.sum, Size: c.size}.Definition()
	}
	described := catalog.FileContent{Name: name, Text: new(c.shown())}
	if !c.isClean || *described.Text != string(c.text) {
		described.SHA256 = c.sum
	}
	return described.Definition()
}

// dependencies reads a folder of packages as one file. Links within it count by their targets' names.
func (r *reader) dependencies(name string, info fs.FileInfo) error {
	root := store.RealPath(r.place.at(name))
	described := catalog.FileContent{Name: name}
	hash := sha256.New()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && storefile.IsRuntimeCache(filepath.ToSlash(path)) {
			return fs.SkipDir
		}
		inner, err := entry.Info()
		if err != nil {
			return err
		}
		if err := r.count(path, inner); err != nil || entry.IsDir() {
			return err
		}
		what, _ := os.Readlink(path)
		if inner.Mode().IsRegular() {
			what, err = sumOf(path)
			described.Size += inner.Size()
		}
		described.Files++
		fmt.Fprintf(hash, "%q %t %q\n", filepath.ToSlash(path[len(root):]), inner.Mode().IsRegular(), what)
		return err
	})
	if err != nil || described.Files == 0 {
		return err
	}
	described.SHA256 = hex.EncodeToString(hash.Sum(nil))
	def, err := described.Definition()
	r.files[name] = file{Definition: def, source: root, modified: info.ModTime().UnixNano()}
	return err
}
