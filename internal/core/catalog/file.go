package catalog

import (
	"io/fs"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// FileContent is what a definition of the kind File says.
type FileContent struct {
	// Name is the file's path within its skill or plugin, with slashes.
	Name string `json:"name"`
	// Text is nil for a file that is pinned by its digest alone.
	Text *string `json:"text,omitzero"`
	// SHA256 is in hexadecimal. Beside a text, it is set only if a secret in that text is masked.
	SHA256 string `json:"sha256,omitzero"`
	Size   int64  `json:"size,omitzero"`
	// Files is set for a folder of dependencies, which has one digest for that many files.
	Files int `json:"files,omitzero"`
}

// Definition returns the content as a definition.
func (f FileContent) Definition() (Definition, error) {
	text, err := jsontree.Marshal(f)
	if err != nil {
		return Definition{}, err
	}
	return Parse(File, text)
}

// FileContent undoes FileContent.Definition. A definition of another shape has no content that a file could match.
func (d Definition) FileContent() FileContent {
	var content FileContent
	if jsontree.Unmarshal(d.JSON, &content) != nil {
		return FileContent{Name: d.Name}
	}
	return content
}

// IsFileName reports whether a name stays within its folder on every system. A lock may come from a pull request, and
// approved files are written back under their names.
func IsFileName(name string) bool {
	return name != "." && fs.ValidPath(strings.ReplaceAll(name, `\`, "/"))
}
