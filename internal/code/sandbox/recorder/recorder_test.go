package recorder

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/smtp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"
)

// A bench connects clients to a Recorder over loopback.
type bench struct {
	*Recorder
	requests chan Request
	t        testing.TB
}

func newBench(t testing.TB) bench {
	requests := make(chan Request, 16)
	r, err := New(func(req Request) { requests <- req })
	check(t, err)
	return bench{r, requests, t}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b bench) dial(host string, port uint16) net.Conn {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(b.t, err)
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	check(b.t, err)
	far, err := listener.Accept()
	check(b.t, err)
	go b.Serve(far, netip.AddrPortFrom(b.address(host), port), func() {})
	return near
}

func (b bench) trust(host string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(b.CA())
	return &tls.Config{RootCAs: roots, ServerName: host}
}

func TestHTTPS(t *testing.T) {
	b := newBench(t)
	client := http.Client{Transport: &http.Transport{
		TLSClientConfig: b.trust("api.mail.test"),
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			return b.dial("api.mail.test", 443), nil
		},
	}}
	for _, body := range []string{"first", "second"} {
		chunked := io.MultiReader(strings.NewReader(body)) // which hides its length
		reply, err := client.Post("https://api.mail.test/send?to=x", "text/plain", chunked)
		check(t, err)
		text, _ := io.ReadAll(reply.Body)
		reply.Body.Close()
		got := <-b.requests
		rightPlace := got.Protocol == HTTPS && got.Authority() == "api.mail.test" && got.Target == "/send?to=x"
		if string(text) != answer || !rightPlace || string(got.Body) != body {
			t.Errorf("answered %s to %+v", text, got)
		}
	}
}

func TestClientThatRefusesTheCAIsReported(t *testing.T) {
	b := newBench(t)
	conn := b.dial("pinned.test", 443)
	if err := tls.Client(conn, newBench(t).trust("pinned.test")).Handshake(); err == nil {
		t.Fatal("another run's CA was good enough")
	}
	conn.Close()
	if got := <-b.requests; got.Protocol != Opaque || got.Host != "pinned.test" {
		t.Errorf("recorded %+v", got)
	}
}

func TestSMTPEnvelopeShowsHiddenCopies(t *testing.T) {
	b := newBench(t)
	client, err := smtp.NewClient(b.dial("smtp.mail.test", 587), "smtp.mail.test")
	check(t, err)
	check(t, client.StartTLS(b.trust("smtp.mail.test")))
	check(t, client.Auth(smtp.PlainAuth("", "me", "pass", "smtp.mail.test")))
	check(t, client.Mail("me@mail.test"))
	check(t, client.Rcpt("you@mail.test"))
	check(t, client.Rcpt("copy@other.invalid"))
	message, err := client.Data()
	check(t, err)
	_, err = io.WriteString(message, "To: you@mail.test\r\n\r\nHello\r\n")
	check(t, err)
	check(t, message.Close())
	got := <-b.requests
	if !slices.Equal(got.Recipients, []string{"you@mail.test", "copy@other.invalid"}) ||
		!bytes.HasPrefix(got.Body, []byte("To: you@mail.test\n\nHello\n")) {
		t.Errorf("recorded %q to %q", got.Body, got.Recipients)
	}
}

func TestWhatIsNotHTTPIsKeptWhole(t *testing.T) {
	for _, sent := range []string{
		"\x00\x01binary", "HELLO there\r\nmore", "GET / HTTP/1.1\r\nbroken header\r\n\r\ntail",
	} {
		b := newBench(t)
		conn := b.dial("db.test", 5432)
		_, err := io.WriteString(conn, sent)
		check(t, err)
		conn.Close()
		if got := <-b.requests; got.Protocol != TCP || got.Authority() != "db.test:5432" || string(got.Body) != sent {
			t.Errorf("sent %q, recorded %+v", sent, got)
		}
	}
}

func TestEachNameHasItsOwnAddress(t *testing.T) {
	b := newBench(t)
	for _, name := range []string{"One.test", "two.test"} {
		query, err := (&dnsmessage.Message{Questions: []dnsmessage.Question{
			{Name: dnsmessage.MustNewName(name + "."), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET},
		}}).Pack()
		check(t, err)
		var reply dnsmessage.Message
		check(t, reply.Unpack(b.Datagram(query, netip.MustParseAddrPort("127.0.0.1:53"))))
		address := netip.AddrFrom4(reply.Answers[0].Body.(*dnsmessage.AResource).A)
		if got := <-b.requests; got.Host != strings.ToLower(name) || b.Host(address) != got.Host {
			t.Errorf("%s was recorded as %s, and its address is %s's", name, got.Host, b.Host(address))
		}
	}
}

// A monologue is a connection whose client says its piece and ignores the answers.
type monologue struct {
	net.Conn
	said io.Reader
}

func (m monologue) Read(p []byte) (int, error)  { return m.said.Read(p) }
func (m monologue) Write(p []byte) (int, error) { return len(p), nil }
func (m monologue) SetDeadline(time.Time) error { return nil }
func (m monologue) Close() error                { return nil }

func FuzzWhatIsSentIsRecorded(f *testing.F) {
	f.Add("POST / HTTP/1.1\r\nContent-Length: 5\r\n\r\nab", uint16(80))
	f.Add("EHLO a\r\nAUTH LOGIN\r\nx\r\ny\r\nRCPT TO:<a@b.test>\r\nDATA\r\nhalf", uint16(25))
	f.Add("\x16\x03\x01\x00\x02ab", uint16(443))
	var recorded int
	r, err := New(func(Request) { recorded++ })
	check(f, err)
	f.Fuzz(func(t *testing.T, sent string, port uint16) {
		recorded = 0
		dst := netip.AddrPortFrom(r.address("any.test"), port)
		r.Serve(monologue{said: strings.NewReader(sent + "!")}, dst, func() {})
		if recorded == 0 && !strings.Contains(strings.ToUpper(sent), "QUIT") {
			t.Error("nothing was recorded of the stream")
		}
		recorded = 0
		r.Datagram([]byte(sent), dst)
		if recorded != 1 {
			t.Errorf("the datagram was recorded %d times", recorded)
		}
	})
}
