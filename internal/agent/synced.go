package agent

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// SyncedBy names what carries one of the person's own settings files to other machines, or is "". It goes by traces
// that are there only while the file is synced, and starts no program.
func (m *Machine) SyncedBy(file string) string {
	real, err := filepath.EvalSymlinks(file)
	if err != nil { // it is yet to be written
		folder, _ := filepath.EvalSymlinks(filepath.Dir(file))
		real = filepath.Join(cmp.Or(folder, filepath.Dir(file)), filepath.Base(file))
	}
	switch {
	case isInSettingsSync(file):
		return "VS Code's Settings Sync"
	case m.isInChezmoi(file):
		return "chezmoi"
	}
	return cmp.Or(m.cloudDriveOf(real), m.dotfilesOf(real))
}

// isInSettingsSync looks for the editor's copy of what it last synced, which it deletes when syncing is turned off.
func isInSettingsSync(file string) bool {
	folder, profile := filepath.Dir(file), ""
	if filepath.Base(filepath.Dir(folder)) == "profiles" {
		folder, profile = filepath.Dir(filepath.Dir(folder)), "*" // it has another id in the sync folder
	}
	resource := strings.TrimSuffix(filepath.Base(file), ".json")
	copies := filepath.Join(folder, "sync", profile, resource, "lastSync"+resource+".json")
	return slices.ContainsFunc((&search{}).glob(copies), isFile)
}

// chezmoiAttributes matches what chezmoi puts around a name in its source folder.
var chezmoiAttributes = lazy.Regexp(`^(?:(?:encrypted|exact|private|readonly|empty|executable)_)+|(?:\.tmpl|\.age)+$`)

func (m *Machine) isInChezmoi(file string) bool {
	if !Within(file, m.Home) {
		return false
	}
	source := join(m.folder("XDG_DATA_HOME", ".local/share"), "chezmoi")
	root, _ := readRegular(join(source, ".chezmoiroot")) // most have none
	source = join(source, strings.TrimSpace(string(root)))
	relative, _ := filepath.Rel(m.Home, file)
	for name := range strings.SplitSeq(relative, string(filepath.Separator)) {
		if rest, isHidden := strings.CutPrefix(name, "."); isHidden {
			name = "dot_" + rest
		}
		entries, _ := os.ReadDir(source)
		i := slices.IndexFunc(entries, func(entry os.DirEntry) bool {
			return chezmoiAttributes().ReplaceAllString(entry.Name(), "") == name
		})
		if i < 0 {
			return false
		}
		source = filepath.Join(source, entries[i].Name())
	}
	return true
}

func (m *Machine) cloudDriveOf(real string) string {
	for _, folder := range ancestors(filepath.Dir(real)) {
		switch {
		case exists(join(folder, ".dropbox.cache")):
			return "Dropbox"
		case exists(join(folder, ".stfolder")):
			return "Syncthing"
		case isSameFolder(folder, m.Getenv("OneDrive")):
			return "OneDrive"
		case isSameFolder(folder, m.home("Library/Mobile Documents")):
			return "iCloud Drive"
		case isSameFolder(folder, m.home("Library/CloudStorage")), filepath.Base(folder) == "My Drive":
			return "a cloud drive"
		}
	}
	return ""
}

// dotfilesOf covers a repository that the file is in or is linked into, as with Stow, and one that is kept apart from
// the home folder that it tracks, as with yadm.
func (m *Machine) dotfilesOf(real string) string {
	if repository := Repository(filepath.Dir(real)); isPushed(join(repository, ".git"), repository, real) {
		return "the git repository " + m.Short(repository)
	}
	home, _ := filepath.EvalSymlinks(m.Home)
	apart := []string{
		m.home(".dotfiles"), m.home(".dotfiles.git"), m.home(".cfg"),
		join(m.folder("XDG_DATA_HOME", ".local/share"), "yadm/repo.git"),
	}
	for _, gitDir := range append(apart, (&search{}).glob(m.xdg("vcsh/repo.d/*.git"))...) {
		if isPushed(gitDir, home, real) {
			return "the git repository " + m.Short(gitDir)
		}
	}
	return ""
}

// isPushed reports whether a repository has a remote, and tracks the file. In git's index, the low byte of a path's
// length stands before the path, and a zero byte after it.
func isPushed(gitDir, workTree, file string) bool {
	if !Within(file, workTree) {
		return false
	}
	config, _ := readRegular(join(gitDir, "config"))
	if !bytes.Contains(config, []byte(`[remote "`)) || !isFile(join(gitDir, "index")) {
		return false
	}
	index, _ := os.ReadFile(join(gitDir, "index"))
	path, _ := filepath.Rel(workTree, file)
	return bytes.Contains(index, append([]byte{byte(len(path))}, filepath.ToSlash(path)+"\x00"...))
}
