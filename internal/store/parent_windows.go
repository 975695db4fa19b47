package store

import (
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
