package transport

import (
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// AdoptOrphans makes this process the parent of descendants that leave their server's process group,
// such as daemons. The returned function kills them. Call it when every server has been closed.
func AdoptOrphans() (killAll func()) {
	if unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != nil {
		return func() {}
	}
	go func() {
		exits := make(chan os.Signal, 1)
		signal.Notify(exits, syscall.SIGCHLD)
		for range exits {
			visitOrphans(func(pid int) { _, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil) })
		}
	}()
	return killOrphans
}

// killOrphans goes a generation at a time: the children of each orphan become ours when it dies.
func killOrphans() {
	for deadline := time.Now().Add(exitGrace); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		found := false
		visitOrphans(func(pid int) {
			found = true
			_ = unix.Kill(pid, unix.SIGKILL)
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
		})
		if !found {
			return
		}
	}
}

func visitOrphans(visit func(pid int)) {
	children.Lock()
	defer children.Unlock()
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		pids, _ := os.ReadFile(list)
		for _, field := range strings.Fields(string(pids)) {
			pid, err := strconv.Atoi(field)
			if err != nil || children.started[pid] {
				continue
			}
			// A child in our own group is one that we started for ourselves.
			if group, err := unix.Getpgid(pid); err == nil && group != unix.Getpgrp() {
				visit(pid)
			}
		}
	}
}
