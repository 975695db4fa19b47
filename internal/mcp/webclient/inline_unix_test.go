//go:build unix

package webclient

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const hello = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"

// rawServer answers each request with the bytes that its body holds, and hangs up after those that end in "|".
type rawServer struct {
	client      *http.Client
	url         string
	connections atomic.Int64
	ended       chan struct{} // one for each connection
}

func newRawServer(t *testing.T) *rawServer {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	s := &rawServer{url: "http://" + listener.Addr().String(), ended: make(chan struct{}, 10)}
	if s.client, err = New(""); err != nil {
		t.Fatal(err)
	}
	Inline(s.client, &url.URL{Scheme: "http", Host: listener.Addr().String()})
	s.client.Timeout, s.client.Transport.(*inline).general.IdleConnTimeout = time.Minute, time.Hour
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			s.connections.Add(1)
			go s.serve(conn)
		}
	}()
	return s
}

func (s *rawServer) serve(conn net.Conn) {
	for in, last := bufio.NewReader(conn), false; !last; {
		request, err := http.ReadRequest(in)
		if err != nil {
			break
		}
		body, _ := io.ReadAll(request.Body)
		var reply string
		reply, last = strings.CutSuffix(string(body), "|")
		_, _ = io.WriteString(conn, reply)
	}
	_ = conn.Close()
	s.ended <- struct{}{}
}

func (s *rawServer) post(ctx context.Context, reply string) (*http.Response, error) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, s.url, strings.NewReader(reply))
	return s.client.Do(request)
}

func (s *rawServer) fetch(reply string) string {
	response, err := s.post(context.Background(), reply)
	if err != nil {
		return Cause(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return Cause(err)
	}
	return string(body)
}

func TestAConnectionIsReusedOnlyWhenItIsClean(t *testing.T) {
	const cut = "the connection was cut before the answer arrived"
	long := strings.Repeat("x", 2*maxInlineBody)
	for name, c := range map[string]struct {
		reply, want string
		connections int64
	}{
		"a length":          {hello, "hello", 1},
		"chunks":            {"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n1\r\ny\r\n0\r\n\r\n", "hey", 1},
		"no body":           {"HTTP/1.1 204 No Content\r\n\r\n", "", 1},
		"early hints":       {"HTTP/1.1 103 Early Hints\r\n\r\n" + hello, "hello", 1},
		"a stated close":    {"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhi", "hi", 2},
		"an unstated close": {hello + "|", "hello", 2},
		"no length":         {"HTTP/1.0 200 OK\r\n\r\nhi|", "hi", 2},
		"an unasked answer": {hello + strings.Replace(hello, "hello", "stale", 1), "hello", 2},
		"a short body":      {hello[:len(hello)-1] + "|", cut, 2},
		"no answer":         {"|", cut, 2},
		"a large request":   {"HTTP/1.0 200 OK\r\n\r\n" + long + "|", long, 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newRawServer(t)
			if got := s.fetch(c.reply); got != c.want {
				t.Errorf("got %.80q", got)
			}
			if strings.HasSuffix(c.reply, "|") {
				<-s.ended
			}
			if next := s.fetch(hello); next != "hello" || s.connections.Load() != c.connections {
				t.Errorf("the next request got %q, and there were %d connections", next, s.connections.Load())
			}
		})
	}
}

func TestAStreamThatIsGivenUpIsClosed(t *testing.T) {
	s := newRawServer(t)
	for _, cancelled := range []bool{true, false} {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		response, err := s.post(ctx, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
		if err != nil {
			t.Fatal(err)
		}
		if cancelled {
			go cancel()
			if _, err := io.ReadAll(response.Body); err == nil {
				t.Error("the stream ended as if it were whole")
			}
		}
		_ = response.Body.Close()
		<-s.ended
	}
}

func TestHeadersAndIdleTimeAreLimited(t *testing.T) {
	s := newRawServer(t)
	general := s.client.Transport.(*inline).general
	general.MaxResponseHeaderBytes, general.IdleConnTimeout = 1000, time.Millisecond
	if got := s.fetch(strings.Repeat("HTTP/1.1 100 Continue\r\n\r\n", 50) + hello); got == "hello" {
		t.Error("headers past the limit were read")
	}
	<-s.ended
	if got := s.fetch(hello); got != "hello" {
		t.Fatalf("got %q", got)
	}
	<-s.ended
}
