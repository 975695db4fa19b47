package store

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

func stampOf(path string) (stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}, err
	}
	return stamp{Size: info.Size(), Modified: info.ModTime().UnixNano(), Changed: info.ModTime().UnixNano()}, nil
}

func keepOwner(*os.File, fs.FileInfo) {}

// mayBeInUse is not sure, because Windows reports a rename over an open file as it does a lack of permission.
func mayBeInUse(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED) ||
		errors.Is(err, windows.ERROR_DELETE_PENDING)
}
