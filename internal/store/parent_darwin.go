package store

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// parentOf returns a process's parent, or 0.
func parentOf(pid int) int {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0
	}
	return int(process.Eproc.Ppid)
}

func describeProcess(pid int) (process Process, isKnown bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, false
	}
	started := info.Proc.P_starttime.Nano()
	name := unix.ByteSliceToString(info.Proc.P_comm[:])
	return Process{ID: fmt.Sprint(pid, "-", started), Started: time.Unix(0, started), program: name}, true
}
