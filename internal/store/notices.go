package store

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// A change that a channel has been told of has a mark: an empty file, named by NoticePrefix, a dot and the channel.

// NoticeDir holds the marks of one lock's changes.
func (h Home) NoticeDir(lockID string) string { return h.Path("notified", FileName(lockID)) }

// NoticePrefix starts the names of a change's marks. It begins with the server's ShortHash, so that a server's marks
// can be found.
func NoticePrefix(server string, def *catalog.Definition) string {
	return ShortHash(server) + "-" + ShortHash(string(def.Kind), string(def.Digest))
}

// ShortHash stands for some words in a file's name.
func ShortHash(parts ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// ForgetNotices does its best to make the changes with these prefixes news again.
func (h Home) ForgetNotices(lockID string, prefixes map[string]bool) {
	marks, _ := os.ReadDir(h.NoticeDir(lockID))
	for _, mark := range marks {
		if prefix, _, _ := strings.Cut(mark.Name(), "."); prefixes[prefix] {
			_ = os.Remove(filepath.Join(h.NoticeDir(lockID), mark.Name()))
		}
	}
}
