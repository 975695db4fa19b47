package store

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// KeepText saves a definition that the log refers to, so that its history can be shown after the server and the
// lock have moved on.
func (h Home) KeepText(def *catalog.Definition) error {
	if def == nil {
		return nil
	}
	path := h.textPath(def.Digest)
	now := time.Now()
	if err := os.Chtimes(path, now, now); err == nil { // its time says how long the log needs it
		return nil
	}
	return writeDerived(path, def.JSON)
}

// Text returns a definition that a log entry refers to by its digest, or nil if it is no longer kept.
func (h Home) Text(kind catalog.Kind, digest catalog.Digest) *catalog.Definition {
	data, err := os.ReadFile(h.textPath(digest))
	if err != nil {
		return nil
	}
	def, err := catalog.Parse(kind, data)
	if err != nil {
		return nil
	}
	return &def
}

// textPath is in hexadecimal, since some file systems ignore case.
func (h Home) textPath(digest catalog.Digest) string {
	sum, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(string(digest), "sha256-"))
	return h.Path("definitions", fmt.Sprintf("%x.json", sum))
}
