package store

import (
	"fmt"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// parentOf returns a process's parent, or 0.
func parentOf(pid int) int {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return 0
	}
	defer func() { _ = windows.CloseHandle(process) }()
	var info windows.PROCESS_BASIC_INFORMATION
	size := uint32(unsafe.Sizeof(info))
	err = windows.NtQueryInformationProcess(process, windows.ProcessBasicInformation, unsafe.Pointer(&info), size, nil)
	if err != nil {
		return 0
	}
	return int(info.InheritedFromUniqueProcessId)
}

func describeProcess(pid int) (process Process, isKnown bool) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return Process{}, false
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	var created, unused windows.Filetime
	var path [windows.MAX_PATH]uint16
	size := uint32(len(path))
	_ = windows.QueryFullProcessImageName(handle, 0, &path[0], &size) // a program with a longer path is no shell
	err = windows.GetProcessTimes(handle, &created, &unused, &unused, &unused)
	started, name := created.Nanoseconds(), windows.UTF16ToString(path[:])
	return Process{ID: fmt.Sprint(pid, "-", started), Started: time.Unix(0, started), program: name}, err == nil
}
