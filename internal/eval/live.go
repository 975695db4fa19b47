package eval

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/eval/llm"
	"github.com/mcptack/mcptack/internal/mcp/probe"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// liveServers runs real tools. A server is started on its first call, shared
// by all cases, and given one call at a time.
type liveServers struct {
	// ctx outlasts the case that happens to start a server.
	ctx     context.Context
	options transport.Options
	byName  map[string]*liveServer
}

type liveServer struct {
	endpoint transport.Endpoint
	done     func()
	busy     chan struct{}
	client   *probe.Client
	stderr   probe.Tail
}

func newLiveServers(ctx context.Context, servers *source.Set, options transport.Options) *liveServers {
	l := &liveServers{ctx: ctx, options: options, byName: map[string]*liveServer{}}
	for _, t := range servers.Targets {
		s := &liveServer{busy: make(chan struct{}, 1), done: func() {}}
		if t.Listed {
			s.endpoint, s.done, _ = servers.Runnable(ctx, t) // this has just worked for its probe
		} else {
			s.endpoint, _ = servers.Endpoint(t) // no case will run, so only its secrets are needed
		}
		l.byName[t.Key] = s
	}
	return l
}

// secrets returns those that the servers are given.
func (l *liveServers) secrets() (all secret.Known) {
	for _, s := range l.byName {
		all = append(all, s.endpoint.Secrets()...)
	}
	return all
}

func (l *liveServers) close() {
	for _, s := range l.byName {
		s.disconnect()
		s.done()
	}
}

func (s *liveServer) disconnect() {
	if s.client != nil {
		_ = s.client.Close()
		s.client = nil
	}
}

// call runs a tool. An error in the server's answer is a result like any other; having no answer is not.
func (l *liveServers) call(ctx context.Context, call toolCall) (llm.Result, error) {
	s := l.byName[call.server]
	select {
	case s.busy <- struct{}{}:
		defer func() { <-s.busy }()
	case <-ctx.Done():
		return llm.Result{}, context.Cause(ctx)
	}
	params := jsonrpc.Fields{}.WithString("name", call.name).With("arguments", call.arguments.JSON())
	result, err := l.request(ctx, s, params)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && s.client != nil {
		return llm.Result{Text: refusal.Message, IsError: true}, nil
	}
	if err == nil && cmp.Or(result.String("resultType"), "complete") != "complete" {
		err = errors.New("the tool asked for further input, which eval cannot give")
	}
	if err != nil {
		s.disconnect()
		err = quote.Errorf("calling %s/%s: %w", call.server, quote.Words(call.name), err)
		return llm.Result{}, s.stderr.Explain(err)
	}
	return llm.Result{Text: resultText(result), IsError: result.IsTrue("isError")}, nil
}

func (l *liveServers) request(ctx context.Context, s *liveServer, params jsonrpc.Fields) (jsonrpc.Fields, error) {
	if s.client == nil {
		options := l.options
		options.Stderr = &s.stderr
		open := func(context.Context) (transport.Conn, error) { return transport.Open(l.ctx, s.endpoint, options) }
		var err error
		s.client, err = probe.Connect(ctx, open)
		if err != nil {
			return nil, err
		}
	}
	return s.client.Request(ctx, protocol.CallTool, params)
}

// resultText is a tool's result as text. Content of other kinds is only named.
func resultText(result jsonrpc.Fields) string {
	var parts []string
	for item := range jsontree.Read(result.Get("content")).Items() {
		text := cmp.Or(item.Get("text").Str(), item.Get("resource").Get("text").Str())
		parts = append(parts, cmp.Or(text, "["+item.Get("type").Str()+"]"))
	}
	return cmp.Or(strings.Join(parts, "\n"), string(result.Get("structuredContent")))
}
