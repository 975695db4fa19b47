//go:build linux && (amd64 || arm64)

package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// enforce ends the sandbox at its limits. It measures from outside, because
// control groups are not open to most users, root is exempt from the limit on
// processes, and a limit on address space breaks Node and Java.
func (b *Box) enforce(ctx context.Context, spec Spec) {
	limits, folders := spec.Limits, writable(spec)
	deadline := time.NewTimer(limits.Time)
	defer deadline.Stop()
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-b.exited:
			return
		case <-ctx.Done():
			b.stop(ctx.Err())
			return
		case <-deadline.C:
			b.stop(&LimitError{limits.Time.String() + " of running time"})
		case <-tick.C:
			tasks, memory := b.inside.usage(limits.Tasks)
			if tasks > limits.Tasks {
				b.stop(&LimitError{fmt.Sprintf("%d processes and threads", limits.Tasks)})
			} else if memory+b.inside.stored(folders) > limits.Memory {
				b.stop(&LimitError{fmt.Sprintf("%d MiB of memory", limits.Memory>>20)})
			}
		}
	}
}

// usage sums over all processes, and stops early past maxTasks.
func (h *handles) usage(maxTasks int) (tasks int, memory int64) {
	processes := h.numbered("/proc")
	if len(processes) > maxTasks {
		return len(processes), 0
	}
	for _, pid := range processes {
		status := h.read("/proc/" + pid + "/status")
		tasks += statusField(status, "Threads")
		for _, kibibytes := range []string{"RssAnon", "RssShmem", "VmSwap"} {
			memory += int64(statusField(status, kibibytes)) << 10
		}
	}
	return tasks, memory
}

// stored is the memory taken by the files in folders.
func (h *handles) stored(folders []string) (bytes int64) {
	const perFile = 1024
	for _, dir := range folders {
		fd, err := h.open(dir, unix.O_PATH)
		if err != nil {
			continue
		}
		var fs unix.Statfs_t
		if unix.Fstatfs(fd, &fs) == nil && fs.Type == unix.TMPFS_MAGIC {
			bytes += int64(fs.Blocks-fs.Bfree)*fs.Bsize + int64(fs.Files-fs.Ffree)*perFile
		}
		unix.Close(fd)
	}
	return bytes
}

// anyRunning reports whether a thread is running, or waiting for a processor or a disk.
func (h *handles) anyRunning() bool {
	for _, pid := range h.numbered("/proc") {
		for _, tid := range h.numbered("/proc/" + pid + "/task") {
			stat := h.read("/proc/" + pid + "/task/" + tid + "/stat")
			state := stat[strings.LastIndexByte(stat, ')')+1:]
			if strings.HasPrefix(state, " R") || strings.HasPrefix(state, " D") {
				return true
			}
		}
	}
	return false
}

// listening reports whether a TCP socket inside listens on port.
func (h *handles) listening(port uint16) bool {
	const listen = "0A"
	suffix := fmt.Sprintf(":%04X", port)
	for line := range strings.Lines(h.read("/proc/1/net/tcp") + h.read("/proc/1/net/tcp6")) {
		fields := strings.Fields(line)
		if len(fields) > 3 && strings.HasSuffix(fields[1], suffix) && fields[3] == listen {
			return true
		}
	}
	return false
}

// read returns a file under /proc, or nothing if its process has ended.
func (h *handles) read(file string) string {
	fd, err := h.open(file, unix.O_RDONLY)
	if err != nil {
		return ""
	}
	f := os.NewFile(uintptr(fd), file)
	defer f.Close()
	data, _ := io.ReadAll(f)
	return string(data)
}

// numbered lists the processes or threads in a folder under /proc.
func (h *handles) numbered(dir string) []string {
	fd, err := h.open(dir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return nil
	}
	f := os.NewFile(uintptr(fd), dir)
	defer f.Close()
	names, _ := f.Readdirnames(-1)
	var ids []string
	for _, name := range names {
		if atoi(name) > 0 {
			ids = append(ids, name)
		}
	}
	return ids
}

// statusField returns the number after "name:" in a /proc/PID/status file.
func statusField(status, name string) int {
	_, rest, _ := strings.Cut(status, "\n"+name+":")
	line, _, _ := strings.Cut(rest, "\n")
	return atoi(strings.TrimSuffix(strings.TrimSpace(line), " kB"))
}

// atoi returns 0 for what is not a number.
func atoi(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}
