//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcptack/mcptack/internal/code/sandbox/recorder"
)

// maxConnections bounds what the recorder serves at once; more wait their turn.
const maxConnections = 64

// A network serves the recorder on the sockets that Init opened inside.
type network struct {
	recorder *recorder.Recorder
	journal  *journal

	tcp              net.Listener
	udp              *net.UDPConn
	tcpPort, udpPort uint16
	serving          sync.WaitGroup
	unheard          atomic.Int64 // connections that have not sent a request yet

	mu    sync.Mutex
	meant map[origin]netip.AddrPort // where the program wanted each socket to go
}

// An origin is the near end of a redirected socket.
type origin struct {
	kind int
	port uint16
}

func newNetwork(inside *handles, rec *recorder.Recorder, j *journal) (*network, error) {
	n := &network{
		recorder: rec,
		journal:  j,
		meant:    map[origin]netip.AddrPort{},
		tcpPort:  localPort(inside.tcp),
		udpPort:  localPort(inside.udp),
	}
	tcp, udp := os.NewFile(uintptr(inside.tcp), "tcp"), os.NewFile(uintptr(inside.udp), "udp")
	inside.tcp, inside.udp = -1, -1
	defer tcp.Close()
	defer udp.Close()
	packets, err := net.FilePacketConn(udp)
	if err != nil {
		return nil, fmt.Errorf("taking over the DNS port: %w", err)
	}
	if n.tcp, err = net.FileListener(tcp); err != nil {
		packets.Close()
		return nil, fmt.Errorf("taking over the recorder's port: %w", err)
	}
	n.udp = packets.(*net.UDPConn)
	n.serving.Go(n.serveStreams)
	n.serving.Go(n.serveDatagrams)
	return n, nil
}

func (n *network) serveStreams() {
	slots := make(chan struct{}, maxConnections)
	for {
		slots <- struct{}{}
		conn, err := n.tcp.Accept()
		if err != nil {
			return
		}
		heard := sync.OnceFunc(func() { n.unheard.Add(-1) })
		dst, redirected := n.destination(unix.SOCK_STREAM, conn.RemoteAddr().(*net.TCPAddr).AddrPort())
		if !redirected {
			dst = conn.LocalAddr().(*net.TCPAddr).AddrPort()
			heard = func() {} // it was never counted as unheard
		}
		n.serving.Go(func() {
			n.recorder.Serve(conn, dst, heard)
			heard()
			<-slots
		})
	}
}

func (n *network) serveDatagrams() {
	buffer := make([]byte, maxDatagram)
	for {
		size, from, err := n.udp.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		dst, redirected := n.destination(unix.SOCK_DGRAM, from)
		if !redirected {
			dst = netip.AddrPortFrom(from.Addr(), 53)
		}
		if reply := n.recorder.Datagram(bytes.Clone(buffer[:size]), dst); reply != nil {
			_, _ = n.udp.WriteToUDPAddrPort(reply, from) // the asker may be gone
		}
	}
}

func (n *network) destination(kind int, from netip.AddrPort) (netip.AddrPort, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	dst, ok := n.meant[origin{kind, from.Port()}]
	return dst, ok
}

// misses reports whether a datagram for dst would not arrive at the recorder.
func (n *network) misses(dst netip.AddrPort) bool {
	return dst.IsValid() && dst != netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), n.udpPort)
}

// expecting reports whether a request is on its way.
func (n *network) expecting() bool { return n.unheard.Load() > 0 }

// close records what the program sent just before it ended, and then stops.
func (n *network) close() {
	for deadline := time.Now().Add(2 * time.Second); n.expecting() && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	n.tcp.Close()
	n.udp.Close()
	n.serving.Wait()
}
