package serverdata

import (
	"io/fs"
	"path/filepath"

	"github.com/mcptack/mcptack/internal/code/release/storefile"
)

// A Dir is a package's folder in the home folder's data/.
type Dir string

// What a Dir holds.
const (
	identityFile    = "data.json"
	savedFolder     = "files"
	incomingFile    = "incoming"  // the file that is being collected
	conflictsFolder = "conflicts" // for good: each version that lost a conflict
	replacedFolder  = "replaced"  // the last version of each file that was deleted, merged or handed back over
	editedFolder    = "edited"    // the last version of each file that was an edit of the store
)

func (d Dir) path(names ...string) string { return filepath.Join(string(d), filepath.Join(names...)) }

// SavedFolder returns the folder that has the server's data.
func (d Dir) SavedFolder() string { return d.path(savedFolder) }

// EditedFolder returns the folder that SaveEdit writes to.
func (d Dir) EditedFolder() string { return d.path(editedFolder) }

// SaveEdit keeps a file that is not data, for the person to look at.
func (d Dir) SaveEdit(file, name string) error { return copyData(file, d.path(editedFolder, name)) }

// Conflicts returns the path of each file that has lost a conflict.
func (d Dir) Conflicts() (paths []string) {
	for _, name := range d.filesIn(conflictsFolder) {
		paths = append(paths, d.path(conflictsFolder, name))
	}
	return paths
}

func (d Dir) filesIn(folder string) (names []string) {
	storefile.Walk(d.path(folder), func(name string, _ fs.FileMode) {
		if isDataFile(d.path(folder, name)) {
			names = append(names, name)
		}
	})
	return names
}
