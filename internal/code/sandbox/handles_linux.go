//go:build linux && (amd64 || arm64)

package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"

	"golang.org/x/sys/unix"
)

// handles are descriptors that Init opens inside and passes out.
type handles struct {
	root    int // the sandbox's "/"
	first   int // a pidfd of its first process
	tcp     int // the recorder's listener
	udp     int // the recorder's DNS socket
	inotify int // reads of watched files
	notify  int // the seccomp filter's listener
}

func (h *handles) all() []*int {
	return []*int{&h.root, &h.first, &h.tcp, &h.udp, &h.inotify, &h.notify}
}

// openHandles opens all but notify. Init exits on failure, which closes them.
func openHandles(files []File) (h *handles, err error) {
	h = &handles{}
	if h.root, err = unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
		return nil, fmt.Errorf("opening the root: %w", err)
	}
	if h.first, err = unix.PidfdOpen(1, 0); err != nil {
		return nil, fmt.Errorf("pidfd_open: %w", err)
	}
	if h.tcp, err = bindLoopback(unix.SOCK_STREAM, 0); err == nil {
		err = unix.Listen(h.tcp, unix.SOMAXCONN)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the recorder's port: %w", err)
	}
	// AppArmor may withhold port 53. Most resolvers connect their socket, and
	// the observer leads those to any port.
	if h.udp, err = bindLoopback(unix.SOCK_DGRAM, 53); err != nil {
		h.udp, err = bindLoopback(unix.SOCK_DGRAM, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the recorder's DNS port: %w", err)
	}
	if h.inotify, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err != nil {
		return nil, fmt.Errorf("watching the decoys (is fs.inotify.max_user_instances used up?): %w", err)
	}
	for _, f := range files {
		if !f.Watched {
			continue
		}
		if _, err := unix.InotifyAddWatch(h.inotify, f.Path, unix.IN_ACCESS); err != nil {
			return nil, fmt.Errorf("watching %s: %w", f.Path, err)
		}
	}
	return h, nil
}

func bindLoopback(kind, port int) (int, error) {
	fd, err := unix.Socket(unix.AF_INET, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	return fd, unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
}

func (h *handles) send(control int) error {
	var fds []int
	for _, fd := range h.all() {
		fds = append(fds, *fd)
	}
	return unix.Sendmsg(control, []byte{0}, unix.UnixRights(fds...), nil, 0)
}

func receiveHandles(control *os.File) (*handles, error) {
	h := &handles{}
	rights := make([]byte, unix.CmsgSpace(4*len(h.all())))
	_, n, _, _, err := unix.Recvmsg(int(control.Fd()), make([]byte, 1), rights, unix.MSG_CMSG_CLOEXEC)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(rights[:n])
	if err != nil || len(messages) != 1 {
		return nil, errors.New("bubblewrap ended before the sandbox was ready")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) != len(h.all()) {
		return nil, errors.New("too many open files to take over the sandbox")
	}
	for i, fd := range h.all() {
		*fd = fds[i]
	}
	return h, nil
}

// killAll returns when the sandbox is empty: the first process of a PID
// namespace is the last to end.
func (h *handles) killAll() {
	const patience = 30_000                                 // milliseconds
	_ = unix.PidfdSendSignal(h.first, unix.SIGKILL, nil, 0) // it may have ended already
	for {
		ended := []unix.PollFd{{Fd: int32(h.first), Events: unix.POLLIN}}
		if _, err := unix.Poll(ended, patience); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// terminate sends SIGTERM to each process, by its folder in the sandbox's own /proc.
func (h *handles) terminate() {
	for _, pid := range h.numbered("/proc") {
		if fd, err := h.open("/proc/"+pid, unix.O_RDONLY|unix.O_DIRECTORY); err == nil {
			_ = unix.PidfdSendSignal(fd, unix.SIGTERM, nil, 0) // it may have ended already
			unix.Close(fd)
		}
	}
}

// accessed returns the numbers of the watches whose files were read.
func (h *handles) accessed() []int {
	var watches []int
	buffer := make([]byte, 64*unix.SizeofInotifyEvent)
	for range 1024 { // the kernel's queue holds no more, and a busy reader must not keep us here
		n, _ := unix.Read(h.inotify, buffer)
		if n <= 0 {
			break
		}
		// Events on a file carry no name, so all have one size.
		for event := buffer[:n]; len(event) >= unix.SizeofInotifyEvent; event = event[unix.SizeofInotifyEvent:] {
			if binary.NativeEndian.Uint32(event[4:])&unix.IN_ACCESS != 0 {
				watches = append(watches, int(binary.NativeEndian.Uint32(event)))
			}
		}
	}
	return watches
}

// open opens file as the sandbox sees it: no link or ".." leads out.
func (h *handles) open(file string, flags int) (int, error) {
	for {
		fd, err := unix.Openat2(h.root, file, &unix.OpenHow{
			Flags:   uint64(flags | unix.O_CLOEXEC),
			Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS,
		})
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

// makeFolder leaves it to create to report a failure.
func (h *handles) makeFolder(dir string) {
	if _, exists := h.resolve(dir); exists || dir == "/" {
		return
	}
	h.makeFolder(path.Dir(dir))
	if parent, err := h.open(path.Dir(dir), unix.O_PATH|unix.O_DIRECTORY); err == nil {
		_ = unix.Mkdirat(parent, path.Base(dir), 0o755)
		unix.Close(parent)
	}
}

// create follows no link at the last step, and opens nothing that the program made.
func (h *handles) create(f File) error {
	parent, err := h.open(path.Dir(f.Path), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	const newFile = unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL | unix.O_CLOEXEC
	fd, err := unix.Openat(parent, path.Base(f.Path), newFile, uint32(f.Mode))
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	_, err = unix.Write(fd, f.Data)
	return err
}

// resolve follows the links in file, and reports whether something is there.
func (h *handles) resolve(file string) (string, bool) {
	fd, err := h.open(file, unix.O_PATH)
	if err != nil {
		return "", false
	}
	defer unix.Close(fd)
	resolved, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
	return resolved, err == nil
}

func (h *handles) close() {
	for _, fd := range h.all() {
		unix.Close(*fd)
		*fd = -1
	}
}
