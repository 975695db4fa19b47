// Package mockproxy puts a scripted remote server behind a proxy, as in a company's network.
package mockproxy

import (
	"encoding/base64"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

// Proxy is the only way to a server with TLS. It leads nowhere else.
type Proxy struct {
	URL       string // with its password
	ServerURL string // under a name that only the proxy knows
	Authority string // the server's certificate, as PEM
}

// New starts a proxy that stops when the test ends.
func New(t testing.TB, server *mockweb.Server, password string) Proxy {
	login := "me:" + password
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isKnown := r.Header.Get("Proxy-Authorization") == "Basic "+base64.StdEncoding.EncodeToString([]byte(login))
		if !isKnown || !strings.HasPrefix(r.Host, mockweb.TLSName) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		tunnel(w, server.Web.Listener.Addr().String())
	}))
	t.Cleanup(web.Close)
	return Proxy{
		URL:       strings.Replace(web.URL, "//", "//"+login+"@", 1),
		ServerURL: strings.Replace(server.URL, "127.0.0.1", mockweb.TLSName, 1),
		Authority: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Web.Certificate().Raw})),
	}
}

func tunnel(w http.ResponseWriter, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		defer client.Close()
		_, _ = io.Copy(client, server)
	}()
	_, _ = io.Copy(server, client)
}
