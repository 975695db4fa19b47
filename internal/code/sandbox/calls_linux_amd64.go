package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// olderCalls are the forms without a folder argument, which arm64 never had.
func olderCalls() map[int32]handler {
	return map[int32]handler{
		unix.SYS_OPEN:    opens(cwd(0), 1),
		unix.SYS_CREAT:   does(Write, cwd(0)),
		unix.SYS_MKDIR:   creates(cwd(0)),
		unix.SYS_MKNOD:   creates(cwd(0)),
		unix.SYS_LINK:    creates(cwd(1)),
		unix.SYS_SYMLINK: creates(cwd(1)),
		unix.SYS_CHMOD:   does(Write, cwd(0)),
		unix.SYS_UNLINK:  does(Remove, cwd(0)),
		unix.SYS_RMDIR:   does(Remove, cwd(0)),
		unix.SYS_RENAME:  renames(cwd(0), cwd(1)),
	}
}
