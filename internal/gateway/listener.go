package gateway

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"
)

// Address says where and how a gateway listens.
type Address struct {
	HostPort string // a bare port is one on 127.0.0.1
	// Cert and Key are PEM files, or both "" for plain HTTP.
	Cert, Key string
	// PlainAnywhere allows plain HTTP off loopback.
	PlainAnywhere bool
}

// listen opens the address, and returns its URL too.
func (a Address) listen(log *slog.Logger) (net.Listener, string, error) {
	if _, _, err := net.SplitHostPort(a.HostPort); err != nil {
		a.HostPort = net.JoinHostPort("127.0.0.1", a.HostPort)
	}
	address, err := net.ResolveTCPAddr("tcp", a.HostPort)
	if err != nil {
		return nil, "", fmt.Errorf("expected an address such as 127.0.0.1:8080: %w", err)
	}
	cert := &certificate{Address: a, log: log}
	switch {
	case (a.Cert == "") != (a.Key == ""):
		return nil, "", errors.New("--tls-cert and --tls-key go together")
	case a.Cert != "":
		if err := cert.load(); err != nil {
			return nil, "", err
		}
	case !address.IP.IsLoopback() && !a.PlainAnywhere:
		return nil, "", fmt.Errorf("%s can be reached from other machines, "+
			"and keys would cross the network in the clear: "+
			"give --tls-cert and --tls-key, or --allow-plain-http if a proxy in front does TLS", a.HostPort)
	}
	listener, err := net.ListenTCP("tcp", address)
	switch {
	case err != nil:
		return nil, "", err
	case a.Cert == "":
		return listener, "http://" + listener.Addr().String(), nil
	}
	config := &tls.Config{
		GetCertificate: cert.get,
		MinVersion:     tls.VersionTLS12,
		NextProtos:     []string{"h2", "http/1.1"},
	}
	return tls.NewListener(listener, config), "https://" + listener.Addr().String(), nil
}

func isLoopback(listener net.Listener) bool {
	address, ok := listener.Addr().(*net.TCPAddr)
	return ok && address.IP.IsLoopback()
}

// certificate follows its files, so that a renewal needs no restart.
type certificate struct {
	Address
	log *slog.Logger

	mu     sync.Mutex
	loaded *tls.Certificate
	tried  time.Time
}

const certificateInterval = 2 * time.Second

func (c *certificate) load() error {
	c.tried = time.Now()
	pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
	if err != nil {
		return fmt.Errorf("cannot use the certificate %s and its key %s: %w", c.Cert, c.Key, err)
	}
	c.loaded = &pair
	return nil
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.tried) > certificateInterval {
		if err := c.load(); err != nil {
			c.log.Warn("keeping the earlier certificate", "error", err)
		}
	}
	return c.loaded, nil
}
