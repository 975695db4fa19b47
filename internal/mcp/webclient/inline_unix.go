//go:build unix

package webclient

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// maxInlineBody fits a socket's buffer, so that writing it all before reading cannot deadlock.
const maxInlineBody = 16 << 10

// Inline has a client from New reach one plain-HTTP server without goroutines of its own. net/http keeps two
// for each connection, which is most of what a gateway's thousands of streams cost. With TLS, HTTP/2 shares a connection.
func Inline(client *http.Client, server *url.URL) {
	general := client.Transport.(*http.Transport)
	if proxy, err := general.Proxy(&http.Request{URL: server}); server.Scheme == "http" && proxy == nil && err == nil {
		client.Transport = &inline{general: general, host: server.Host, address: net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "80"))}
	}
}

// inline writes a request and reads its response on the caller's goroutine. The formats are left to net/http.
type inline struct {
	general       *http.Transport // has the settings, and takes all other requests
	host, address string

	mu      sync.Mutex
	idle    []*wire // the longest idle first
	reaping bool
}

// A wire is a connection, with the limit on what may be read from it.
type wire struct {
	conn   net.Conn
	limit  io.LimitedReader
	in     *bufio.Reader
	rested time.Time
}

var writers = sync.Pool{New: func() any { return bufio.NewWriter(nil) }}

func (t *inline) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "http" || request.URL.Host != t.host || request.ContentLength > maxInlineBody {
		return t.general.RoundTrip(request)
	}
	w, err := t.take(request.Context())
	if err != nil {
		return nil, err
	}
	body := &inlineBody{owner: t, wire: w, unwatch: context.AfterFunc(request.Context(), w.close)}
	response, err := w.exchange(request, t.general.MaxResponseHeaderBytes)
	if err != nil {
		body.finish(false)
		return nil, cmp.Or(request.Context().Err(), err)
	}
	body.reusable = !response.Close && !request.Close && response.StatusCode != http.StatusSwitchingProtocols
	if response.Body == http.NoBody {
		body.finish(true)
	} else {
		body.content, response.Body = response.Body, body
	}
	return response, nil
}

func (w *wire) exchange(request *http.Request, maxHeader int64) (*http.Response, error) {
	out := writers.Get().(*bufio.Writer)
	out.Reset(w.conn)
	err := cmp.Or(request.Write(out), out.Flush())
	out.Reset(nil)
	if writers.Put(out); err != nil {
		return nil, err
	}
	for w.limit.N = maxHeader; ; {
		response, err := http.ReadResponse(w.in, request)
		if err != nil || response.StatusCode/100 != 1 || response.StatusCode == http.StatusSwitchingProtocols {
			w.limit.N = math.MaxInt64
			return response, err
		}
	}
}

func (w *wire) close() { _ = w.conn.Close() }

// isQuiet reports whether the server has neither closed an idle connection nor sent anything on it.
func (w *wire) isQuiet() (quiet bool) {
	if raw, err := w.conn.(syscall.Conn).SyscallConn(); err == nil && w.in.Buffered() == 0 {
		_ = raw.Control(func(fd uintptr) {
			_, err := syscall.Read(int(fd), make([]byte, 1))
			quiet = errors.Is(err, syscall.EAGAIN)
		})
	}
	return quiet
}

func (t *inline) take(ctx context.Context) (*wire, error) {
	for w := t.newestIdle(); w != nil; w = t.newestIdle() {
		if time.Since(w.rested) < t.general.IdleConnTimeout && w.isQuiet() {
			return w, nil
		}
		w.close()
	}
	conn, err := t.general.DialContext(ctx, "tcp", t.address)
	if err != nil {
		return nil, err
	}
	w := &wire{conn: conn, limit: io.LimitedReader{R: conn}}
	w.in = bufio.NewReaderSize(&w.limit, 2<<10) // larger reads go around it
	return w, nil
}

func (t *inline) newestIdle() (w *wire) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := len(t.idle) - 1; last >= 0 {
		w = t.idle[last]
		t.idle = slices.Delete(t.idle, last, last+1)
	}
	return w
}

func (t *inline) rest(w *wire) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.idle) >= t.general.MaxIdleConnsPerHost {
		w.close()
		return
	}
	w.rested, t.idle = time.Now(), append(t.idle, w)
	if !t.reaping {
		t.reaping = true
		time.AfterFunc(t.general.IdleConnTimeout, t.reap)
	}
}

func (t *inline) reap() {
	t.mu.Lock()
	defer t.mu.Unlock()
	stale := 0
	for ; stale < len(t.idle) && time.Since(t.idle[stale].rested) >= t.general.IdleConnTimeout; stale++ {
		t.idle[stale].close()
	}
	t.idle = slices.Delete(t.idle, 0, stale)
	if t.reaping = len(t.idle) > 0; t.reaping {
		time.AfterFunc(t.general.IdleConnTimeout, t.reap)
	}
}

// inlineBody hands its connection back once it has been read to the end. Any other end closes the connection.
type inlineBody struct {
	owner    *inline
	wire     *wire
	content  io.Reader
	reusable bool
	unwatch  func() (stillOpen bool)
	finished atomic.Bool
}

func (b *inlineBody) Read(buffer []byte) (int, error) {
	n, err := b.content.Read(buffer)
	if err != nil {
		b.finish(err == io.EOF) //nolint:errorlint // a reader's contract is this very value
	}
	return n, err
}

func (b *inlineBody) Close() error {
	b.finish(false)
	return nil
}

func (b *inlineBody) finish(whole bool) {
	switch {
	case b.finished.Swap(true):
	case b.unwatch() && whole && b.reusable:
		b.owner.rest(b.wire)
	default:
		b.wire.close()
	}
}
