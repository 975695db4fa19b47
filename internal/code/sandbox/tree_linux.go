//go:build linux && (amd64 || arm64)

package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// copyIn fills the tree's folder before the program starts. It works from outside, so that the real folder, with
// whatever else it holds, is never mounted.
func (h *handles) copyIn(tree Tree) error {
	for _, file := range tree.Paths {
		if err := h.copyOne(file); err != nil {
			return fmt.Errorf("copying %s into the sandbox: %w", tree.Dir, err)
		}
	}
	return nil
}

func (h *handles) copyOne(file string) error {
	info, err := os.Lstat(file)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		h.makeFolder(file)
	case info.Mode().IsRegular():
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		return h.create(File{Path: file, Data: data, Mode: info.Mode().Perm() | 0o600})
	case info.Mode()&fs.ModeSymlink != 0:
		return h.copyLink(file)
	}
	return nil
}

func (h *handles) copyLink(link string) error {
	target, err := os.Readlink(link)
	if err != nil {
		return err
	}
	parent, err := h.open(path.Dir(link), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	return unix.Symlinkat(target, parent, path.Base(link))
}
