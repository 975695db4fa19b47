package store

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// processStat returns a process's name, and the fields that follow it in /proc.
func processStat(pid int) (name string, fields []string) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	_, rest, _ := strings.Cut(string(stat), "(")
	end := strings.LastIndexByte(rest, ')') // the name may hold anything
	if end < 0 {
		return "", nil
	}
	return rest[:end], strings.Fields(rest[end+1:])
}

// parentOf returns a process's parent, or 0.
func parentOf(pid int) int {
	_, fields := processStat(pid)
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(fields[1])
	return parent
}

func describeProcess(pid int) (process Process, isKnown bool) {
	const startField, tick = 19, 10 * time.Millisecond
	name, fields := processStat(pid)
	var sinceBoot unix.Timespec
	if len(fields) <= startField || unix.ClockGettime(unix.CLOCK_BOOTTIME, &sinceBoot) != nil {
		return Process{}, false
	}
	ticks, err := strconv.ParseInt(fields[startField], 10, 64)
	age := time.Duration(sinceBoot.Nano()) - time.Duration(ticks+1)*tick
	return Process{ID: fmt.Sprint(pid, "-", ticks), Started: time.Now().Add(-age), program: name}, err == nil
}
