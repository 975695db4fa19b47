package orders

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/mcp/sse"
)

const (
	maxMessage = 1 << 20
	// pollInterval is how soon a process notices a change made by another.
	pollInterval = 20 * time.Millisecond
)

// An announcer tells one connection of each change, once.
type announcer struct {
	server       *Server
	send         func([]byte) error
	announced    int
	listening    bool
	subscription jsontext.Value
}

func (a *announcer) write(m *message) error {
	data, err := a.server.encode(m)
	if err != nil {
		return err
	}
	return a.send(data)
}

func (a *announcer) announce() error {
	revision := a.server.Revision()
	if revision == a.announced {
		return nil
	}
	a.announced = revision
	if !a.listening || a.server.Change == Handler {
		return nil
	}
	return a.write(notice(ListChanged, a.subscription))
}

// watch announces changes until ctx ends or the connection fails.
func (a *announcer) watch(ctx context.Context, lock sync.Locker) {
	tick := time.NewTicker(pollInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		lock.Lock()
		err := a.announce()
		lock.Unlock()
		if err != nil {
			return
		}
	}
}

// ServeStdio serves one client, a message a line, until its input ends.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	a := &announcer{server: s, announced: s.Revision(), send: func(data []byte) error {
		_, err := out.Write(append(data, '\n'))
		return err
	}}
	var (
		mu      sync.Mutex
		watcher sync.WaitGroup
	)
	ctx, cancel := context.WithCancel(ctx)
	watcher.Go(func() { a.watch(ctx, &mu) })
	defer watcher.Wait()
	defer cancel()

	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxMessage)
	for lines.Scan() {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		mu.Lock()
		err := a.serveLine(lines.Bytes())
		mu.Unlock()
		if err != nil {
			return err
		}
	}
	return lines.Err()
}

func (a *announcer) serveLine(line []byte) error {
	req, reply, err := a.server.handle(line)
	if err != nil || reply == nil {
		return err
	}
	switch {
	case req.Method == "initialize":
		a.listening = true
	case req.Method == listen && reply.Error == nil:
		a.listening = true
		a.subscription = req.ID
	}
	if err := a.write(reply); err != nil {
		return err
	}
	return a.announce()
}

// ServeHTTP serves Streamable HTTP. Changes are announced on the GET stream,
// or in the stateless era on the stream of subscriptions/listen.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodGet:
		s.stream(w, r, nil, nil)
	case http.MethodPost:
		s.post(w, r)
	default:
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
}

func (s *Server) post(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessage))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	req, reply, err := s.handle(body)
	switch {
	case err != nil:
	case reply == nil:
		w.WriteHeader(http.StatusAccepted)
	case req.Method == listen && reply.Error == nil:
		s.stream(w, r, reply, req.ID)
	default:
		if body, err = s.encode(reply); err == nil {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body)
		}
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func (s *Server) stream(w http.ResponseWriter, r *http.Request, first *message, subscription jsontext.Value) {
	control := http.NewResponseController(w)
	a := &announcer{
		server:       s,
		announced:    s.Revision(),
		listening:    true,
		subscription: subscription,
		send:         func(data []byte) error { return errors.Join(sse.Write(w, data), control.Flush()) },
	}
	w.Header().Set("Content-Type", sse.ContentType)
	if control.Flush() != nil {
		return
	}
	if first != nil && a.write(first) != nil {
		return
	}
	a.watch(r.Context(), new(sync.Mutex))
}
