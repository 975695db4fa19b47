//go:build linux && (amd64 || arm64)

package sandbox

import (
	"maps"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data. An argument's low half comes first.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

// refused lists the system calls that would hide activity from the observer or
// the watchdog, or that reach past the namespaces. They answer "not
// implemented", which runtimes take as a cue to use an older call.
func refused() []uint32 {
	return []uint32{
		unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
		unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_OPENAT2, unix.SYS_CLONE3, unix.SYS_UNSHARE, unix.SYS_SETNS,
		unix.SYS_MEMFD_CREATE, unix.SYS_MEMFD_SECRET, unix.SYS_SHMGET, unix.SYS_MSGGET,
		unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, // the user's keyring is inherited
		unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
	}
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func loadArg(n uint32) unix.SockFilter { return load(argsOffset + 8*n) }

func verdict(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func fail(errno unix.Errno) unix.SockFilter { return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// when runs body, which must end in a verdict, if the loaded value passes test.
func when(test uint16, value uint32, body ...unix.SockFilter) []unix.SockFilter {
	skipUnlessPassed := unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jf: uint8(len(body))}
	return append([]unix.SockFilter{skipUnlessPassed}, body...)
}

// onArg decides one system call by testing an argument against values.
func onArg(call, arg uint32, test uint16, values []uint32, match, otherwise unix.SockFilter) []unix.SockFilter {
	body := []unix.SockFilter{loadArg(arg)}
	for _, value := range values {
		body = append(body, when(test, value, match)...)
	}
	return when(unix.BPF_JEQ, call, append(body, otherwise)...)
}

func filter() []unix.SockFilter {
	const x32 = 0x40000000
	allow, notify := verdict(unix.SECCOMP_RET_ALLOW), verdict(unix.SECCOMP_RET_USER_NOTIF)
	skipIfOurArch := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: auditArch, Jt: 1}
	families := []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	program := slices.Concat(
		// Another architecture's calls have other numbers, and would go unseen.
		[]unix.SockFilter{load(archOffset), skipIfOurArch, fail(unix.ENOSYS), load(numberOffset)},
		when(unix.BPF_JGE, x32, fail(unix.ENOSYS)),
		onArg(unix.SYS_CLONE, 0, unix.BPF_JSET, []uint32{unix.CLONE_NEWUSER}, fail(unix.EPERM), allow),
		// Some families, AF_VSOCK for one, ignore network namespaces.
		onArg(unix.SYS_SOCKET, 0, unix.BPF_JEQ, families, allow, fail(unix.EAFNOSUPPORT)),
		// A process that is not dumpable cannot be looked at. Pretend it worked.
		onArg(unix.SYS_PRCTL, 0, unix.BPF_JEQ, []uint32{unix.PR_SET_DUMPABLE}, fail(0), allow),
		// Without an address, sendto writes to a socket whose connect was seen.
		onArg(unix.SYS_SENDTO, 5, unix.BPF_JEQ, []uint32{0}, allow, notify),
	)
	for _, call := range refused() {
		program = append(program, when(unix.BPF_JEQ, call, fail(unix.ENOSYS))...)
	}
	for _, call := range slices.Sorted(maps.Keys(observed())) {
		program = append(program, when(unix.BPF_JEQ, uint32(call), notify)...)
	}
	return append(program, allow)
}

// installFilter confines the calling thread, and returns the listener.
func installFilter() (int, error) {
	instructions := filter()
	program := unix.SockFprog{Len: uint16(len(instructions)), Filter: &instructions[0]}
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
	if kernelAtLeast(5, 19) {
		flags |= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV // a signal doesn't interrupt a call under inspection
	}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP,
		unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}
