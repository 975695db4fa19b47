package store

import (
	"io/fs"
	"os"
)

func stampOf(path string) (stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return stamp{}, err
	}
	return stamp{Size: info.Size(), Modified: info.ModTime().UnixNano(), Changed: info.ModTime().UnixNano()}, nil
}

func keepOwner(*os.File, fs.FileInfo) {}
