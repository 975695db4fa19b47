package addon

import (
	"encoding/binary"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// This file says which files are pinned in which way, by their names.

// isIgnored reports whether an entry is one that git, an agent, an editor or the system keeps for itself.
func isIgnored(name, at string, info fs.FileInfo) bool {
	atTop := []string{
		".git", ".in_use", ".orphaned_at", ".gemini-extension-install.json", ".codex-marketplace-install.json",
	}
	base := path.Base(name)
	switch {
	case slices.Contains(atTop, name), info.Mode()&fs.ModeSocket != 0:
		return true
	case info.IsDir():
		return false
	case path.Base(path.Dir(name)) == "__pycache__" && path.Ext(name) == ".pyc":
		return info.Mode().IsRegular() && isCheckedBytecode(at)
	}
	isSwapFile := strings.HasPrefix(base, ".") && path.Ext(base) == ".swp"
	return isSwapFile || base == ".DS_Store" || base == "Thumbs.db"
}

// isCheckedBytecode reports whether Python runs a cached file only while the source has the time and size that it
// notes.
// That is the kind which Python writes by itself (PEP 552). The other kind could run in place of an approved source.
func isCheckedBytecode(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var header [8]byte // a magic number, and flags
	_, err = io.ReadFull(file, header[:])
	return err == nil && binary.LittleEndian.Uint32(header[4:]) == 0
}

// isDependencyFolder reports whether a folder holds installed packages, which nobody reads file by file.
func isDependencyFolder(name, at string) bool {
	has := func(file string) bool {
		_, err := os.Stat(filepath.Join(at, file))
		return err == nil
	}
	top, _, _ := strings.Cut(name, "/")
	if name == "" || top == "commands" || top == "agents" { // an agent reads every document in those
		return false
	}
	return (path.Base(name) == "node_modules" || has("pyvenv.cfg")) && !has("SKILL.md")
}

// isDocument reports whether a file is meant to be read or run as text.
func isDocument(path string) bool {
	extensions := []string{
		".md", ".mdc", ".mdx", ".markdown", ".sh", ".bash", ".ps1", ".py", ".js", ".mjs", ".cjs", ".ts",
	}
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) || isInstructionFile(path)
}

// isInstructionFile reports whether a file is a command, a subagent or a rule, going by its name and its folders.
func isInstructionFile(path string) bool {
	if name := filepath.Base(path); strings.HasPrefix(name, ".") && strings.HasSuffix(name, "rules") {
		return true
	}
	isForAgents := func(folder string) bool {
		return slices.Contains([]string{"commands", "agents", "prompts", "rules", "output-styles"}, folder)
	}
	folders := strings.Split(filepath.ToSlash(filepath.Dir(path)), "/")
	isText := slices.Contains([]string{".md", ".mdc", ".toml", ".txt"}, filepath.Ext(path))
	return isText && slices.ContainsFunc(folders[max(0, len(folders)-2):], isForAgents)
}

// holdsSettings reports whether a file is one in which people keep credentials.
func holdsSettings(path string) bool {
	name := filepath.Base(path)
	isSample := slices.Contains([]string{".example", ".sample", ".template"}, filepath.Ext(name))
	return !isSample && (strings.HasPrefix(name, ".env") || name == ".npmrc" || name == ".netrc")
}
