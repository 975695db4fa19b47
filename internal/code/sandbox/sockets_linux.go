//go:build linux && (amd64 || arm64)

package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/mcptack/mcptack/internal/code/sandbox/recorder"
)

const maxDatagram = 1 << 16

// connect leads a connection to the recorder, whatever its address and port.
// It borrows the caller's socket, which stays in the sandbox's network, and
// connects it. That needs no routes, and so no privilege.
func (o *observer) connect(c *call) error {
	dst, err := c.address(c.Args[1], c.Args[2])
	if err != nil || !dst.IsValid() {
		return err
	}
	socket, err := o.borrow(c, int(int32(c.Args[0])))
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	kind, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_TYPE)
	if err != nil {
		return err
	}
	if kind == unix.SOCK_STREAM && isLocal(dst) && o.inside.listening(dst.Port()) {
		return nil // the program talks to itself
	}
	return o.network.redirect(socket, kind, dst)
}

func isLocal(dst netip.AddrPort) bool { return dst.Addr().IsLoopback() || dst.Addr().IsUnspecified() }

// borrow returns a copy of one of the caller's descriptors.
func (o *observer) borrow(c *call, fd int) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.Thread))
	if err != nil {
		return -1, err
	}
	process, err := unix.PidfdOpen(statusField(string(status), "Tgid"), 0)
	if err != nil {
		return -1, err
	}
	defer unix.Close(process)
	if !o.waiting(c) {
		return -1, unix.ESRCH
	}
	return unix.PidfdGetfd(process, fd, 0)
}

// sendTo notes a datagram with an address of its own. The kernel then finds no
// route for it, unless it is for the recorder's DNS port.
func (o *observer) sendTo(c *call) error {
	dst, err := c.address(c.Args[4], c.Args[5])
	if err != nil || !o.network.misses(dst) {
		return err
	}
	payload, err := c.bytes(c.Args[1], min(c.Args[2], maxDatagram))
	if err == nil {
		o.network.recorder.Datagram(payload, dst)
	}
	return err
}

// sendMessages is sendTo for sendmsg and sendmmsg.
func (o *observer) sendMessages(c *call) error {
	const maxMessages, sizeofMmsghdr = 1024, unix.SizeofMsghdr + 8
	count := uint64(1)
	if c.Number == unix.SYS_SENDMMSG {
		count = min(c.Args[2], maxMessages)
	}
	for i := range count {
		header, err := c.bytes(c.Args[1]+i*sizeofMmsghdr, unix.SizeofMsghdr)
		if err != nil {
			return err
		}
		dst, err := c.address(word(header, 0), word(header, 1))
		if err != nil {
			return err
		}
		if !o.network.misses(dst) {
			continue
		}
		payload, err := c.gather(word(header, 2), word(header, 3))
		if err != nil {
			return err
		}
		o.network.recorder.Datagram(payload, dst)
	}
	return nil
}

// gather joins the buffers of an iovec array.
func (c *call) gather(address, count uint64) ([]byte, error) {
	const maxBuffers = 1024
	vectors, err := c.bytes(address, min(count, maxBuffers)*unix.SizeofIovec)
	var payload []byte
	for ; err == nil && len(vectors) > 0; vectors = vectors[unix.SizeofIovec:] {
		var part []byte
		part, err = c.bytes(word(vectors, 0), min(word(vectors, 1), uint64(maxDatagram-len(payload))))
		payload = append(payload, part...)
	}
	return payload, err
}

// address reads a socket address. The result is invalid if it is not an IP one.
func (c *call) address(pointer, length uint64) (netip.AddrPort, error) {
	length = uint64(uint32(length))
	if pointer == 0 || length < unix.SizeofSockaddrInet4 {
		return netip.AddrPort{}, nil
	}
	raw, err := c.bytes(pointer, min(length, unix.SizeofSockaddrInet6))
	if err != nil {
		return netip.AddrPort{}, err
	}
	port := binary.BigEndian.Uint16(raw[2:])
	switch family := binary.NativeEndian.Uint16(raw); {
	case family == unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(raw[4:])), port), nil
	case family == unix.AF_INET6 && len(raw) >= 24:
		return netip.AddrPortFrom(netip.AddrFrom16([16]byte(raw[8:])).Unmap(), port), nil
	}
	return netip.AddrPort{}, nil
}

// redirect connects socket to the recorder, and remembers where it meant to go.
func (n *network) redirect(socket, kind int, dst netip.AddrPort) error {
	target := n.udpPort
	if kind == unix.SOCK_STREAM {
		target = n.tcpPort
	}
	n.mu.Lock() // the recorder must not look the connection up before it is noted
	defer n.mu.Unlock()
	result := connectLoopback(socket, target)
	if errors.Is(result, unix.EISCONN) || errors.Is(result, unix.EALREADY) {
		return carriedOut // a signal made the caller repeat a call that we had made
	}
	if result != nil && !errors.Is(result, unix.EINPROGRESS) {
		return result
	}
	n.meant[origin{kind, localPort(socket)}] = dst
	// Resolvers connect UDP sockets just to compare routes, so that is no contact yet.
	if kind == unix.SOCK_STREAM {
		n.unheard.Add(1)
		contact := recorder.Request{Host: n.recorder.Host(dst.Addr()), Port: dst.Port()}
		n.journal.add(Event{Op: Connect, Request: contact})
	}
	if result == nil {
		return carriedOut
	}
	return result
}

func connectLoopback(socket int, port uint16) error {
	loopback := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	family, err := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN)
	if err != nil {
		return err
	}
	if family == unix.AF_INET6 {
		_ = unix.SetsockoptInt(socket, unix.IPPROTO_IPV6, unix.IPV6_V6ONLY, 0) // if it stays, connect says so
		return unix.Connect(socket, &unix.SockaddrInet6{Addr: loopback.As16(), Port: int(port)})
	}
	return unix.Connect(socket, &unix.SockaddrInet4{Addr: loopback.As4(), Port: int(port)})
}

func localPort(socket int) uint16 {
	name, _ := unix.Getsockname(socket)
	switch name := name.(type) {
	case *unix.SockaddrInet4:
		return uint16(name.Port)
	case *unix.SockaddrInet6:
		return uint16(name.Port)
	}
	return 0
}
