//go:build linux && (amd64 || arm64)

package sandbox

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// initPath is where this binary appears inside, and how Init knows its turn.
const initPath = "/.sandbox/init"

func devices() []string {
	return []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}
}

// writable lists the folders that are kept in memory.
func writable(spec Spec) []string {
	dirs := slices.Concat([]string{Home, TempDir, "/dev/shm"}, spec.Scratch)
	if spec.Copy.Dir != "" {
		dirs = append(dirs, spec.Copy.Dir)
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// A layout is bubblewrap's command line, and the files that it refers to.
type layout struct {
	args  []string
	files []*os.File // descriptors 3 and up
}

func (l *layout) add(args ...string) { l.args = append(l.args, args...) }

func (l *layout) build(spec Spec, ca []byte) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("finding this program: %w", err)
	}
	l.add("--unshare-user", "--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try")
	l.add("--die-with-parent", "--new-session", "--uid", "1000", "--gid", "1000", "--hostname", "workstation")
	// Init needs these for a moment, and drops them.
	l.add("--cap-drop", "ALL", "--cap-add", "CAP_NET_BIND_SERVICE")
	if os.Getuid() == 0 {
		l.add("--cap-add", "CAP_SYS_ADMIN")
	}
	l.addSystem()
	for _, f := range etcFiles(ca) {
		if err := l.addFile(f); err != nil {
			return err
		}
	}
	l.addMounts(spec)
	l.add("--ro-bind", self, initPath, "--remount-ro", "/proc", "--remount-ro", "/", "--chdir", "/", initPath)
	return nil
}

func (l *layout) addSystem() {
	for _, dir := range systemFolders() {
		if target, err := os.Readlink(dir); err == nil {
			l.add("--symlink", target, dir)
		} else {
			l.add("--ro-bind-try", dir, dir)
		}
	}
	// Not --dev: for its terminals bubblewrap nests a second user namespace,
	// from which Init could not open the DNS port.
	for _, device := range devices() {
		l.add("--dev-bind", device, device)
	}
	l.add("--proc", "/proc", "--symlink", "/proc/self/fd", "/dev/fd")
	for fd, name := range []string{"stdin", "stdout", "stderr"} {
		l.add("--symlink", "/proc/self/fd/"+strconv.Itoa(fd), "/dev/"+name)
	}
}

// addMounts puts each folder before what lies in it, so that code shows through
// a scratch folder above it.
func (l *layout) addMounts(spec Spec) {
	var mounts [][]string
	for _, dir := range writable(spec) {
		mounts = append(mounts, []string{"--tmpfs", dir})
	}
	shown := func(file string) bool {
		holdsFile := func(dir string) bool { return dir != file && Within(file, dir) }
		return IsSystem(file) || spec.Copy.Holds(file) || slices.ContainsFunc(spec.ReadOnly, holdsFile)
	}
	for _, file := range spec.ReadOnly {
		if !shown(file) {
			mounts = append(mounts, []string{"--ro-bind", file, file})
		}
	}
	for _, link := range spec.Links {
		if !shown(link.Path) {
			mounts = append(mounts, []string{"--symlink", link.Target, link.Path})
		}
	}
	slices.SortStableFunc(mounts, func(a, b []string) int { return cmp.Compare(a[len(a)-1], b[len(b)-1]) })
	for _, mount := range slices.CompactFunc(mounts, slices.Equal) {
		l.add(mount...)
	}
}

// addFile passes the content in memory, so that a run leaves nothing on disk.
func (l *layout) addFile(f File) error {
	fd, err := unix.MemfdCreate("file", unix.MFD_CLOEXEC)
	if err != nil {
		return fmt.Errorf("preparing %s: %w", f.Path, err)
	}
	content := os.NewFile(uintptr(fd), f.Path)
	l.add("--file", strconv.Itoa(3+len(l.files)), f.Path)
	l.files = append(l.files, content)
	if _, err := content.Write(f.Data); err != nil {
		return fmt.Errorf("preparing %s: %w", f.Path, err)
	}
	_, err = content.Seek(0, io.SeekStart)
	return err
}

func (l *layout) close() {
	for _, f := range l.files {
		f.Close()
	}
}
