package agent

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/windows"
)

// shortPath puts its 8.3 name in place of each folder that cmd would misread, if the volume keeps such names.
func shortPath(path string) string {
	dir, name := filepath.Dir(path), filepath.Base(path)
	long, err := windows.UTF16PtrFromString(path)
	if err != nil || dir == path {
		return path
	}
	if strings.ContainsAny(name, cmdSpecials) {
		short := make([]uint16, windows.MAX_LONG_PATH)
		if _, err := windows.GetShortPathName(long, &short[0], uint32(len(short))); err == nil {
			name = filepath.Base(windows.UTF16ToString(short))
		}
	}
	return filepath.Join(shortPath(dir), name)
}
