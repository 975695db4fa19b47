//go:build !linux && !darwin

package recall

import "os"

func identity(info os.FileInfo) (inode uint64, changed int64) { return 0, info.ModTime().UnixNano() }
