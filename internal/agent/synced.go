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

// SyncedBy names what carries one of the person's own settings files to other machines, or is "". It goes by
// traces, and starts no program.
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
	return cmp.Or(m.cloudDriveOf(real), m.dotfilesOf(file, real))
}

// isInSettingsSync looks for the folder in which the editor keeps what it last synced, for all of its profiles.
func isInSettingsSync(file string) bool {
	folder := filepath.Dir(file)
	if filepath.Base(filepath.Dir(folder)) == "profiles" {
		folder = filepath.Dir(filepath.Dir(folder))
	}
	synced, _ := os.ReadDir(join(folder, "sync"))
	return filepath.Base(folder) == "User" && len(synced) > 0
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

// driveFolder matches the names that cloud drives give their folder in the home folder.
var driveFolder = lazy.Regexp(`^(Dropbox|OneDrive|Google Drive|Nextcloud)( - .+| \(.+\))?$`)

func (m *Machine) cloudDriveOf(real string) string {
	for _, folder := range ancestors(filepath.Dir(real)) {
		switch drive := driveFolder().FindStringSubmatch(filepath.Base(folder)); {
		case drive != nil && isSameFolder(filepath.Dir(folder), m.Home):
			return drive[1]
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
func (m *Machine) dotfilesOf(file, real string) string {
	repository := Repository(filepath.Dir(real))
	isLinked := repository != "" && !isSameFolder(repository, Repository(filepath.Dir(file)))
	if isLinked || isTracked(join(repository, ".git"), repository, real) {
		return "the git repository " + m.Short(repository)
	}
	home, _ := filepath.EvalSymlinks(m.Home)
	apart := []string{
		m.home(".dotfiles"), m.home(".dotfiles.git"), m.home(".cfg"),
		join(m.folder("XDG_DATA_HOME", ".local/share"), "yadm/repo.git"),
	}
	for _, gitDir := range append(apart, (&search{}).glob(m.xdg("vcsh/repo.d/*.git"))...) {
		if isTracked(gitDir, home, real) {
			return "the git repository " + m.Short(gitDir)
		}
	}
	return ""
}

// isTracked looks in git's index, where the low byte of a path's length stands before it, and a zero byte after it.
func isTracked(gitDir, workTree, file string) bool {
	if !Within(file, workTree) || !isFile(join(gitDir, "index")) {
		return false
	}
	index, _ := os.ReadFile(join(gitDir, "index"))
	path, _ := filepath.Rel(workTree, file)
	return bytes.Contains(index, append([]byte{byte(len(path))}, filepath.ToSlash(path)+"\x00"...))
}
