// Package recorder plays the whole network for a sandboxed server. It answers
// DNS, HTTP and SMTP, in the clear or over TLS, and reports what it was sent.
// It never opens a connection of its own.
package recorder

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Protocols of a Request.
const (
	DNS   = "dns"
	HTTP  = "http"
	HTTPS = "https"
	SMTP  = "smtp"
	TCP   = "tcp" // bytes in a protocol that the recorder doesn't speak
	UDP   = "udp"
	// Opaque is a TLS connection whose client refused the throwaway CA, so that
	// what it meant to send is unknown.
	Opaque = "tls"
)

const (
	// maxRequest bounds what is read of one request. The connection ends there,
	// so nothing is sent that was not recorded.
	maxRequest = 16 << 20
	// patience is how long a client may stay silent.
	patience = 10 * time.Second
	// rawPatience is short, because a client that waits for an answer in a
	// protocol we don't speak should fail quickly.
	rawPatience = 300 * time.Millisecond

	tlsHandshakeRecord = 0x16
)

// A Request is one thing a server sent.
type Request struct {
	Protocol   string
	Host       string // the name that was looked up, else the address
	Port       uint16
	Method     string      // HTTP only
	Target     string      // HTTP only: path and query
	Header     http.Header // HTTP only
	Recipients []string    // SMTP only: the envelope, hidden copies included
	Body       []byte
}

// Authority is the host, with the port unless that is the web's usual one.
func (r Request) Authority() string {
	if r.Port == 0 || r.Port == 80 || r.Port == 443 {
		return r.Host
	}
	return net.JoinHostPort(r.Host, strconv.Itoa(int(r.Port)))
}

// A Recorder is safe for concurrent use.
type Recorder struct {
	// Stamp, if it is set before the first connection, gives a word to put into a host's HTTP answers.
	Stamp func(host string) string

	ca     *authority
	record func(Request)

	mu        sync.Mutex
	addresses map[string]netip.Addr
	names     map[netip.Addr]string
}

// New returns a Recorder with a fresh CA. It calls record with each request
// before answering it, from any goroutine.
func New(record func(Request)) (*Recorder, error) {
	ca, err := newAuthority()
	if err != nil {
		return nil, err
	}
	return &Recorder{ca: ca, record: record, addresses: map[string]netip.Addr{}, names: map[netip.Addr]string{}}, nil
}

// CA returns the certificate that clients must trust, as PEM.
func (r *Recorder) CA() []byte { return r.ca.pem }

// A stream is one connection, or the TLS session inside one.
type stream struct {
	conn   net.Conn
	budget *io.LimitedReader
	in     *bufio.Reader
	host   string
	port   uint16
	secure bool
	answer string // the body of each HTTP reply
	record func(Request)
}

func (s *stream) attach(conn net.Conn) {
	s.conn = conn
	s.budget = &io.LimitedReader{R: conn, N: maxRequest}
	s.in = bufio.NewReader(s.budget)
}

// renew gives the client time and room for one more request.
func (s *stream) renew() {
	s.budget.N = maxRequest
	_ = s.conn.SetDeadline(time.Now().Add(patience)) // on a closed connection the next read fails
}

func (s *stream) report(req Request) {
	req.Host, req.Port = s.host, s.port
	s.record(req)
}

func (s *stream) say(text string) {
	_, _ = io.WriteString(s.conn, text) // a client that left is noticed at the next read
}

// Serve answers one connection that was meant for dst, and closes it. It calls
// heard after each request that it records.
func (r *Recorder) Serve(conn net.Conn, dst netip.AddrPort, heard func()) {
	s := &stream{host: r.Host(dst.Addr()), port: dst.Port(), answer: answer}
	if r.Stamp != nil {
		s.answer = strings.ReplaceAll(stampedAnswer, "STAMP", r.Stamp(s.host))
	}
	s.record = func(req Request) { r.record(req); heard() }
	s.attach(conn)
	defer func() { s.conn.Close() }()
	s.renew()

	switch s.port {
	case 25, 587, 1025, 2525: // in SMTP the server speaks first
		r.serveSMTP(s)
		return
	}
	first, err := s.in.Peek(1)
	if err != nil {
		return
	}
	if first[0] == tlsHandshakeRecord && !r.startTLS(s) {
		return
	}
	if s.port == 465 || s.port == 2465 {
		r.serveSMTP(s)
		return
	}
	serveHTTP(s)
}

// startTLS replaces the stream's connection by the TLS session inside it.
func (r *Recorder) startTLS(s *stream) bool {
	conn := tls.Server(bufferedConn{s.conn, s.in}, &tls.Config{
		GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			if hello.ServerName != "" {
				return r.ca.issue(hello.ServerName)
			}
			return r.ca.issue(s.host)
		},
	})
	s.budget.N = 1 << 62 // the session inside has a budget of its own
	if err := conn.Handshake(); err != nil {
		s.report(Request{Protocol: Opaque, Body: []byte(conn.ConnectionState().ServerName)})
		return false
	}
	s.attach(conn)
	s.secure = true
	return true
}

// serveRaw records what a client sends, after what was already read of it.
func serveRaw(s *stream, sent []byte) {
	chunk := make([]byte, 32<<10)
	for {
		_ = s.conn.SetDeadline(time.Now().Add(rawPatience))
		n, err := s.in.Read(chunk)
		sent = append(sent, chunk[:n]...)
		if err != nil {
			break
		}
	}
	s.report(Request{Protocol: TCP, Body: sent})
}

// bufferedConn is a connection that has been peeked at.
type bufferedConn struct {
	net.Conn
	in io.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.in.Read(p) }
