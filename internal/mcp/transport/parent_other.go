//go:build !linux

package transport

import "os"

// hungUp cannot tell here, so the end of the input is seen only by reading up to it.
func hungUp(*os.File) bool { return false }
