// Package webclient makes the HTTP client with which mcptack reaches remote servers, their authorization servers
// and every other service. It also puts failures into words that hold no URL and no text from the peer.
package webclient

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/mcptack/mcptack/internal/text/textfile"
)

// caVariables name files of PEM certificates that agents trust besides the system's. They are honoured
// here too, so that a server which worked for the agent still works behind the guard.
var caVariables = []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"}

// New returns a client that honours HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY, also trusts the certificates
// in caFile (which may be empty) and in caVariables, and follows redirects only within one origin.
// A caller with another rule for redirects replaces CheckRedirect.
func New(caFile string) (*http.Client, error) { return NewIn(os.Getenv, caFile) }

// NewIn is New in another environment than our own, such as the one that an agent gives a server.
func NewIn(getenv func(string) string, caFile string) (*http.Client, error) {
	roots, err := trustedRoots(getenv, caFile)
	if err != nil {
		return nil, err
	}
	dialer := &net.Dialer{Timeout: 15 * time.Second, KeepAlive: 30 * time.Second}
	transport := &http.Transport{
		Proxy:       proxyIn(getenv),
		DialContext: dialer.DialContext,
		TLSClientConfig: &tls.Config{
			RootCAs:            roots,
			MinVersion:         tls.VersionTLS12,
			ClientSessionCache: tls.NewLRUClientSessionCache(4),
		},
		TLSHandshakeTimeout: 15 * time.Second,
		ForceAttemptHTTP2:   true,
		// The ping notices a link that died in a laptop's sleep.
		HTTP2:               &http.HTTP2Config{SendPingTimeout: time.Minute},
		MaxIdleConnsPerHost: 256,
		// Node and uvicorn close an idle connection after 5 s. A call sent at that moment would fail,
		// and cannot be repeated.
		IdleConnTimeout:        4 * time.Second,
		MaxResponseHeaderBytes: 1 << 20,
	}
	return &http.Client{Transport: transport, CheckRedirect: checkRedirect}, nil
}

func proxyIn(getenv func(string) string) func(*http.Request) (*url.URL, error) {
	get := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	config := httpproxy.Config{
		HTTPProxy:  cmp.Or(get("HTTP_PROXY"), get("ALL_PROXY")),
		HTTPSProxy: cmp.Or(get("HTTPS_PROXY"), get("ALL_PROXY")),
		NoProxy:    get("NO_PROXY"),
	}
	proxyFor := config.ProxyFunc()
	return func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) }
}

// trustedRoots returns nil, which stands for the system's roots, unless more are named.
func trustedRoots(getenv func(string) string, caFile string) (*x509.CertPool, error) {
	var pool *x509.CertPool
	add := func(path string) error {
		pem, err := textfile.Read(path)
		if err != nil {
			return err
		}
		if pool == nil {
			if pool, err = x509.SystemCertPool(); err != nil {
				pool = x509.NewCertPool()
			}
		}
		if !pool.AppendCertsFromPEM(pem) {
			return fmt.Errorf("%s holds no PEM certificate", path)
		}
		return nil
	}
	for _, name := range caVariables {
		if path := getenv(name); path != "" {
			_ = add(path) // agents carry on past a stale variable, so the guard must too
		}
	}
	if caFile != "" {
		if err := add(caFile); err != nil {
			return nil, fmt.Errorf("--ca-file: %w", err)
		}
	}
	return pool, nil
}

// A RedirectError reports a redirect that was not followed.
type RedirectError struct {
	Reason string // in our own words
	Origin string // where it led, as the server wrote it
}

func (e *RedirectError) Error() string { return e.Reason + ": " + e.Origin }

// checkRedirect keeps headers, tokens and call arguments on the origin that they were meant for.
func checkRedirect(req *http.Request, via []*http.Request) error {
	first := via[0]
	refuse := func(reason string) error { return &RedirectError{Reason: reason, Origin: Origin(req.URL)} }
	if first.URL.Scheme == "https" && req.URL.Scheme == "http" && strings.EqualFold(req.URL.Host, first.URL.Host) {
		req.URL.Scheme = "https" // a server behind a proxy that ends TLS doesn't know that it has any
	}
	switch {
	case Origin(req.URL) != Origin(first.URL):
		return refuse("the server redirects to another origin, which mcptack does not follow; configure the final URL")
	case req.Method != first.Method:
		return refuse("the server redirects in a way that drops the request; " +
			"check the URL, or whether a sign-in page is in the way")
	case len(via) >= 10:
		return refuse("the server redirects in a loop")
	}
	req.Header.Del("Referer") // the first URL may hold a key
	return nil
}

// Origin returns the scheme, host and port of u in a form that can be compared.
func Origin(u *url.URL) string {
	scheme, host := strings.ToLower(u.Scheme), strings.ToLower(u.Host)
	defaultPort := ":80"
	if scheme == "https" {
		defaultPort = ":443"
	}
	return scheme + "://" + strings.TrimSuffix(host, defaultPort)
}

// IsLoopback reports whether a host name or address, without a port, stands for this machine.
func IsLoopback(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().IsLoopback()
	}
	return strings.EqualFold(host, "localhost")
}

// ParseURL checks the URL of a server. Its errors don't repeat the URL, which may hold a key.
func ParseURL(raw string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil {
		return nil, errors.New("the server's URL is malformed")
	}
	if (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil, errors.New("the server's URL must start with https:// or http:// and name a host")
	}
	u.Fragment, u.RawFragment = "", ""
	u.Path = cmp.Or(u.Path, "/")
	return u, nil
}
