//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A call is struct seccomp_notif: a system call that waits for our answer.
type call struct {
	ID      uint64
	Thread  uint32
	Flags   uint32
	Number  int32
	Arch    uint32
	Pointer uint64
	Args    [6]uint64
}

// A reply is struct seccomp_notif_resp.
type reply struct {
	ID    uint64
	Value int64
	Error int32
	Flags uint32
}

// carriedOut is a handler's answer for a call that it made itself, with success.
const carriedOut = unix.Errno(0)

// An observer turns the filter's notifications into events. It is no part of
// the confinement: the namespaces hold whatever it answers.
type observer struct {
	inside  *handles
	network *network
	journal *journal
}

func (o *observer) run(exited <-chan struct{}) {
	const wake = 100 // milliseconds; older kernels don't say when the last process is gone
	handlers := observed()
	for {
		ready := []unix.PollFd{{Fd: int32(o.inside.notify), Events: unix.POLLIN}}
		_, _ = unix.Poll(ready, wake) // interrupted means not ready
		if ready[0].Revents&unix.POLLIN != 0 {
			o.answerOne(handlers)
			continue
		}
		select {
		case <-exited:
			return
		default:
			if ready[0].Revents != 0 {
				return
			}
		}
	}
}

func (o *observer) answerOne(handlers map[int32]handler) {
	var c call
	if errno := o.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c)); errno != 0 {
		return // the caller was interrupted, and will ask again
	}
	r := reply{ID: c.ID, Flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
	if err := handlers[c.Number](o, &c); err != nil {
		errno := unix.EPERM // what cannot be noted doesn't happen
		errors.As(err, &errno)
		r = reply{ID: c.ID, Error: -int32(errno)}
	}
	for errno := unix.EINTR; errno == unix.EINTR; {
		errno = o.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r))
	}
}

// ioctl makes a request of the filter's listener.
func (o *observer) ioctl(request uintptr, arg unsafe.Pointer) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(o.inside.notify), request, uintptr(arg))
	return errno
}

// waiting reports whether c's thread still waits, so that its id is still its own.
func (o *observer) waiting(c *call) bool {
	for {
		errno := o.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.ID))
		if errno != unix.EINTR {
			return errno == 0
		}
	}
}

// locate finds the file that a call names, through any links.
func (o *observer) locate(c *call, file pathArg) (Event, error) {
	named, err := c.path(file)
	if err != nil {
		return Event{}, err
	}
	if resolved, ok := o.inside.resolve(named); ok {
		return Event{Path: resolved}, nil
	}
	dir, base := path.Split(named)
	if resolved, ok := o.inside.resolve(dir); ok {
		dir = resolved
	}
	return Event{Path: path.Join(dir, base), Missing: true}, nil
}

// path returns the absolute path that a call names. It is not cleaned, since
// ".." after a link is not a matter of spelling.
func (c *call) path(file pathArg) (string, error) {
	name, err := c.string(c.Args[file.name], unix.PathMax)
	if err != nil {
		return "", err
	}
	if path.IsAbs(name) {
		return c.throughProc(name), nil
	}
	link := "cwd"
	if file.dir != noDir && int32(c.Args[file.dir]) != unix.AT_FDCWD {
		link = fmt.Sprintf("fd/%d", int32(c.Args[file.dir]))
	}
	dir, err := c.readLink(link)
	if err != nil {
		return "", unix.EBADF
	}
	return strings.TrimSuffix(dir+"/"+name, "/"), nil
}

// throughProc follows the links under /proc/self, which mean nothing to us.
func (c *call) throughProc(name string) string {
	for _, link := range []string{"root", "cwd"} {
		if rest, ok := strings.CutPrefix(name, "/proc/self/"+link+"/"); ok {
			if dir, err := c.readLink(link); err == nil {
				return dir + "/" + rest
			}
		}
	}
	return name
}

func (c *call) readLink(name string) (string, error) {
	return os.Readlink(fmt.Sprintf("/proc/%d/%s", c.Thread, name))
}

// bytes reads the caller's memory.
func (c *call) bytes(address, length uint64) ([]byte, error) {
	data := make([]byte, length)
	if length == 0 {
		return data, nil
	}
	local := []unix.Iovec{{Base: &data[0], Len: length}}
	remote := []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}
	n, err := unix.ProcessVMReadv(int(c.Thread), local, remote, 0)
	if err == nil && n < len(data) {
		err = unix.EFAULT
	}
	return data, err
}

// string reads a C string in aligned pieces, as the page after it may be unmapped.
func (c *call) string(address uint64, limit int) (string, error) {
	const piece = 512
	var text []byte
	for len(text) <= limit {
		data, err := c.bytes(address, piece-address%piece)
		if err != nil {
			return "", err
		}
		before, _, ended := bytes.Cut(data, []byte{0})
		text = append(text, before...)
		if ended {
			return string(text), nil
		}
		address += uint64(len(data))
	}
	return "", unix.ENAMETOOLONG
}

// strings reads an argument vector.
func (c *call) strings(address uint64) ([]string, error) {
	var list []string
	for room := 2 << 20; address != 0; address += 8 {
		pointer, err := c.bytes(address, 8)
		if err != nil {
			return nil, err
		}
		if word(pointer, 0) == 0 {
			break
		}
		text, err := c.string(word(pointer, 0), room)
		if err != nil {
			return nil, err
		}
		list = append(list, text)
		room -= len(text) + 8
	}
	return list, nil
}

// word returns the nth 64-bit field of a struct.
func word(data []byte, n int) uint64 { return binary.NativeEndian.Uint64(data[8*n:]) }
