package serverdata

import (
	"path"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

const sitePackages = "site-packages/"

// savedName returns the name under which a folder's file is saved, which is the same for every release.
func savedName(name string) string {
	if name == oldMemoryFile {
		return memoryFile
	}
	return strings.TrimPrefix(name, pythonFolder(name))
}

// nameIn is the reverse of savedName.
func (s *Sync) nameIn(folder Folder, savedAs string) string {
	if savedAs == memoryFile {
		return s.memoryFileOf(folder.Version)
	}
	if strings.HasPrefix(savedAs, sitePackages) {
		for shipped := range folder.Shipped {
			if prefix := pythonFolder(shipped); prefix != "" {
				return prefix + savedAs
			}
		}
	}
	return savedAs
}

// pythonFolder returns the start of a name that depends on the version of Python, such as "lib/python3.13/", or "".
func pythonFolder(name string) string {
	folder, _, isInPython := strings.Cut(name, "/"+sitePackages)
	if !isInPython || strings.HasPrefix(name, "node_modules/") {
		return ""
	}
	return folder + "/"
}

// server-memory gave its file a new name, in the same format. It opens the file anew for each call, so the file may be
// replaced while it runs.
const (
	oldMemoryFile = "node_modules/@modelcontextprotocol/server-memory/dist/memory.json"
	memoryFile    = oldMemoryFile + "l"
)

// versionWithOldMemoryFile matches the versions before 2025.11.25.
var versionWithOldMemoryFile = lazy.Regexp(`^(0|2025\.\d)\.`)

// memoryFileOf returns the name that a version looks for.
func (s *Sync) memoryFileOf(version string) string {
	chosen := path.Join(path.Dir(memoryFile), s.getenv("MEMORY_FILE_PATH"))
	switch {
	case chosen == memoryFile, chosen == oldMemoryFile:
		return chosen
	case versionWithOldMemoryFile().MatchString(version):
		return oldMemoryFile
	}
	return memoryFile
}
