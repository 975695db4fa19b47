//go:build unix

package signing

import (
	"io"
	"net"
	"os"
	"syscall"
)

// MachineSigners returns the path of the machine-wide signers file, which need not exist.
func MachineSigners() string { return "/etc/mcptack/allowed_signers" }

// OnlyAdminWrites reports whether root owns a file, and nobody else may write to it.
func OnlyAdminWrites(path string) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Uid == 0 && info.Mode().Perm()&0o022 == 0
}

func dialAgent() (io.ReadWriteCloser, error) { return net.Dial("unix", os.Getenv("SSH_AUTH_SOCK")) }
