package store

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// The folder definitions holds the texts that the log refers to, so that history can be shown after the server and
// the lock have moved on. Those of changes share a budget. Those of decisions are in the folder decided, and stay.

func (h Home) textsDir() string   { return h.Path("definitions") }
func (h Home) decidedDir() string { return h.Path("definitions", "decided") }

// textName is in hexadecimal, since some file systems ignore case.
func textName(digest catalog.Digest) string {
	sum, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(string(digest), "sha256-"))
	return fmt.Sprintf("%x.json", sum)
}

func (h Home) textPath(digest catalog.Digest) string {
	return filepath.Join(h.textsDir(), textName(digest))
}

func (h Home) decidedPath(digest catalog.Digest) string {
	return filepath.Join(h.decidedDir(), textName(digest))
}

// KeepTexts saves definitions that a server's entries in the log refer to, for as long as the budget allows.
// It passes over those that are nil, or larger than MaxKeptText.
func (h Home) KeepTexts(lockID, server string, defs ...*catalog.Definition) error {
	for _, def := range defs {
		if def == nil || len(def.JSON) > MaxKeptText || h.touchText(def.Digest) {
			continue
		}
		err := Exclusively(h.textsDir(), func() error {
			if err := h.chargeText(lockID, server, def); err != nil {
				return err
			}
			return writeDerived(h.textPath(def.Digest), def.JSON)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// touchText reports whether a text is kept, and marks it as needed now.
func (h Home) touchText(digest catalog.Digest) bool {
	now := time.Now()
	return os.Chtimes(h.textPath(digest), now, now) == nil || os.Chtimes(h.decidedPath(digest), now, now) == nil
}

// KeepDecided saves the definitions that a decision is about for good, whatever their size. Any may be nil.
func (h Home) KeepDecided(defs ...*catalog.Definition) error {
	for _, def := range defs {
		if def == nil {
			continue
		}
		if err := h.setTextAside(def.Digest); err != nil {
			return err
		}
		if _, err := os.Stat(h.decidedPath(def.Digest)); err == nil {
			continue
		}
		if err := writeDerived(h.decidedPath(def.Digest), def.JSON); err != nil {
			return err
		}
	}
	return nil
}

// setTextAside takes a text out of the budget, if it is there.
func (h Home) setTextAside(digest catalog.Digest) error {
	if _, err := os.Stat(h.textPath(digest)); err != nil {
		return nil //nolint:nilerr // there is nothing to move
	}
	if err := os.MkdirAll(h.decidedDir(), PrivateDir); err != nil {
		return err
	}
	if err := Rename(h.textPath(digest), h.decidedPath(digest)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil // another process has just moved or dropped it
}

// Text returns a definition that a log entry refers to by its digest, or nil if it is no longer kept.
func (h Home) Text(kind catalog.Kind, digest catalog.Digest) *catalog.Definition {
	data, err := os.ReadFile(h.textPath(digest))
	if err != nil {
		data, err = os.ReadFile(h.decidedPath(digest))
	}
	if err != nil {
		return nil
	}
	def, err := catalog.Parse(kind, data)
	if err != nil {
		return nil
	}
	def = secret.MaskOldPin(def)
	if h.Censor != nil {
		def = h.Censor.Mask("", "", def)
	}
	return &def
}

// budgetedTexts lists the texts of changes, with what is left of any write that was cut short.
func (h Home) budgetedTexts() []fs.FileInfo {
	var texts []fs.FileInfo
	files, _ := os.ReadDir(h.textsDir())
	for _, file := range files {
		extension := filepath.Ext(file.Name())
		if extension != ".json" && extension != ".tmp" {
			continue
		}
		if info, err := file.Info(); err == nil {
			texts = append(texts, info)
		}
	}
	return texts
}

// dropTextsBefore deletes the texts of changes that were last needed before a time.
func (h Home) dropTextsBefore(limit time.Time) {
	for _, text := range h.budgetedTexts() {
		if text.ModTime().Before(limit) {
			_ = os.Remove(filepath.Join(h.textsDir(), text.Name()))
		}
	}
}
