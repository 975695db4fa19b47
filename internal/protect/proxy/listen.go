package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/listen"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// listenPath is where a listening guard serves MCP.
const listenPath = "/mcp"

// listenLocally opens a loopback address. A bare port stands for one on 127.0.0.1.
func listenLocally(address string) (net.Listener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "", address
	}
	if host == "" {
		host = "127.0.0.1"
	}
	if !webclient.IsLoopback(host) {
		return nil, errors.New("--listen takes only a loopback address such as 127.0.0.1:8080, " +
			"since it asks callers for no credentials; to serve other machines, use mcptack gateway")
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("--listen needs a free address such as 127.0.0.1:8080: %w", err)
	}
	return listener, nil
}

// serveHTTP guards the server for clients that come by URL, until ctx ends. Each session gets a connection of its own.
func (g Guard) serveHTTP(ctx context.Context, config guard.Config) error {
	listener, err := listenLocally(g.Listen)
	if err != nil {
		return err
	}
	fmt.Fprintf(g.Stderr, "mcptack: guarding %s at http://%s%s\n", escape.Line(g.Server), listener.Addr(), listenPath)

	handler := listen.New(listen.Options{Origins: g.Origins})
	mux := http.NewServeMux()
	route := handler.Route(listen.Route{
		Params: PinnedParams(config.Policy, config.Pins),
		Run: func(ctx context.Context, client transport.Conn) error {
			_, err := g.relay(ctx, config, client)
			if err == nil {
				return nil
			}
			config.Recorder.Noted(err.Error())
			return errors.New(quote.Ours(err))
		},
	})
	mux.Handle(listenPath, route)
	mux.Handle(listenPath+"/{$}", route)
	web := &http.Server{Handler: mux, ReadHeaderTimeout: 30 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	handler.Close()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = web.Shutdown(last) // lets the answers to what was cut short go out
	return err
}
