package signing

import (
	"cmp"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// MachineSigners returns the path of the machine-wide signers file, which need not exist.
// The system is asked for the folder, since whoever starts a program chooses its environment.
func MachineSigners() string {
	folder, _ := windows.KnownFolderPath(windows.FOLDERID_ProgramData, 0)
	return filepath.Join(cmp.Or(folder, `C:\ProgramData`), "mcptack", "allowed_signers")
}

// OnlyAdminWrites reports whether the administrators or the system own a file.
func OnlyAdminWrites(path string) bool {
	descriptor, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return false
	}
	owner, _, err := descriptor.Owner()
	if err != nil {
		return false
	}
	return owner.IsWellKnown(windows.WinBuiltinAdministratorsSid) || owner.IsWellKnown(windows.WinLocalSystemSid)
}

func dialAgent() (io.ReadWriteCloser, error) {
	return os.OpenFile(cmp.Or(os.Getenv("SSH_AUTH_SOCK"), `\\.\pipe\openssh-ssh-agent`), os.O_RDWR, 0)
}
