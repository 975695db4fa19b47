package agent

import (
	"path/filepath"

	"golang.org/x/sys/windows"
)

// shortPath spells a file's folders by their 8.3 names, as far as they exist and their volume keeps such names.
func shortPath(path string) string {
	dir := filepath.Dir(path)
	long, err := windows.UTF16PtrFromString(dir)
	if err != nil || dir == path {
		return path
	}
	short := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetShortPathName(long, &short[0], uint32(len(short))); err != nil {
		return filepath.Join(shortPath(dir), filepath.Base(path))
	}
	return filepath.Join(windows.UTF16ToString(short), filepath.Base(path))
}
