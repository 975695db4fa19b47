package addon

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"os"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
)

// Most approved files can be written back from their text in the lock. The home folder has a copy of each of the
// others.

func approvedCopy(home store.Home, digest catalog.Digest) string {
	return home.Path("approved", fileNameOf(digest))
}

// fileNameOf is distinct on a file system that ignores case too.
func fileNameOf(digest catalog.Digest) string {
	sum, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(string(digest), "sha256-"))
	return hex.EncodeToString(sum)
}

// approvedVersion returns the pins as a version.
func approvedVersion(home store.Home, pins *lock.Server) *version {
	v := newVersion()
	for _, name := range pins.Names(catalog.File) {
		def := *pins.Pin(catalog.File, name).Approved()
		v.files[name] = file{Definition: def, source: approvedCopy(home, def.Digest)}
	}
	return v
}

// keepApproved copies those files of a version that are approved, and that their text would not bring back exactly.
func keepApproved(home store.Home, v *version, pins *lock.Server) error {
	for name, f := range v.files {
		if !pins.Pin(catalog.File, name).Has(f.Digest) || !f.needsCopy() {
			continue
		}
		if err := writeWhole(approvedCopy(home, f.Digest), f.copyTo); err != nil {
			return fmt.Errorf("cannot keep a copy of %s: %w", f.source, err)
		}
	}
	return nil
}

// needsCopy is false for a file whose bytes are not at hand.
func (f file) needsCopy() bool {
	content := f.FileContent()
	info, err := os.Stat(f.source)
	if err != nil {
		return f.data != nil && content.SHA256 != ""
	}
	isPlain := content.SHA256 == "" && content.Text != nil && int64(len(*content.Text)) == info.Size()
	isPrivate := info.Mode()&0o044 == 0
	return !isPlain || isPrivate || info.Mode()&0o111 != 0 || strings.HasPrefix(*content.Text, "#!")
}
