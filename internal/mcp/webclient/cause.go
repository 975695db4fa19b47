package webclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// Cause says why a request got no response. The words are fixed: Go's own errors quote the URL,
// which may hold a key, and what the peer sent, which must not reach a model.
func Cause(err error) string {
	if redirect, ok := errors.AsType[*RedirectError](err); ok {
		return redirect.Reason
	}
	if cause := tlsCause(err); cause != "" {
		return cause
	}
	op, _ := errors.AsType[*net.OpError](err)
	timeout, _ := errors.AsType[net.Error](err)
	_, dns := errors.AsType[*net.DNSError](err)
	switch {
	case op != nil && op.Op == "proxyconnect":
		return "the proxy could not be reached; check HTTPS_PROXY and HTTP_PROXY"
	case strings.HasSuffix(err.Error(), http.StatusText(http.StatusProxyAuthRequired)):
		return "the proxy asks for credentials (HTTP 407); check HTTPS_PROXY"
	case dns:
		return "the host name could not be resolved"
	case errors.Is(err, context.DeadlineExceeded), timeout != nil && timeout.Timeout():
		return "the connection timed out"
	case op != nil && op.Op == "dial":
		return fmt.Sprintf("the server could not be reached (%v)", innermost(op))
	case op != nil, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "the connection was cut before the answer arrived"
	}
	return "the connection failed before an HTTP answer arrived"
}

// IsPermanent reports whether trying again soon is pointless.
func IsPermanent(err error) bool {
	_, redirect := errors.AsType[*RedirectError](err)
	return redirect || tlsCause(err) != ""
}

func tlsCause(err error) string {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return "the TLS certificate is from an unknown authority; " +
			"name the authority's certificate in SSL_CERT_FILE or with --ca-file"
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return "the TLS certificate is for another host"
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return "the TLS certificate has expired or is not valid"
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok || errors.Is(err, http.ErrSchemeMismatch) {
		return "the server does not speak TLS; check whether the URL should start with http://"
	}
	return ""
}

func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// Status names an HTTP status by its standard phrase, not the one that the server sent.
func Status(code int) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", code, http.StatusText(code)))
}
