package transport_test

import (
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

// busyServer is a stateless server in memory, so that a test of it can run on synctest's fake clock.
// It answers its first requests with HTTP 429.
type busyServer struct {
	refusals   int
	retryAfter string
	began      time.Time

	mu       sync.Mutex
	arrivals []time.Duration // of each request, since began
}

const always = math.MaxInt

func dialBusy(t *testing.T, refusals int, retryAfter string) (*busyServer, *testkit.Client) {
	server := &busyServer{refusals: refusals, retryAfter: retryAfter, began: time.Now()}
	endpoint := transport.Endpoint{URL: "http://" + mockweb.TLSName, Client: &http.Client{Transport: server}}
	client, _ := dial(t, mock.Stateless, endpoint)
	return server, client
}

func (s *busyServer) RoundTrip(r *http.Request) (*http.Response, error) {
	defer r.Body.Close()
	body, _ := io.ReadAll(r.Body)
	m, err := jsonrpc.Parse(body)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrivals = append(s.arrivals, time.Since(s.began))
	w := httptest.NewRecorder()
	if len(s.arrivals) <= s.refusals {
		w.Header().Set("Retry-After", s.retryAfter)
		w.WriteHeader(http.StatusTooManyRequests)
		return w.Result(), nil
	}
	script := mock.Script{Era: mock.Stateless, Tools: webScript.Tools}
	server := mock.Server{Script: func() mock.Script { return script }}
	server.Handle(m, func(line []byte) { mockweb.Stream(w, mockweb.Event(line)) })
	return w.Result(), nil
}

// allArrivals first lets a day pass, so that it also sees a request that is repeated late.
func (s *busyServer) allArrivals() []time.Duration {
	time.Sleep(24 * time.Hour)
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.arrivals)
}

func (s *busyServer) wantArrivals(t *testing.T, want ...time.Duration) {
	t.Helper()
	if got := s.allArrivals(); !slices.Equal(got, want) {
		t.Errorf("requests arrived at %v, want %v", got, want)
	}
}

func TestRemoteRepeatsAListWhenTheServerAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := dialBusy(t, 1, "1")
		if tools := client.List("tools/list"); len(tools) != 1 {
			t.Errorf("listed %v", tools)
		}
		server.wantArrivals(t, 0, time.Second)
	})
}

func TestRemoteReportsALongWaitAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := dialBusy(t, always, "3600")
		wantFailure(t, client.Request("tools/list", `{}`), "asks to wait 1h0m0s")
		if waited := time.Since(server.began); waited > 0 {
			t.Errorf("the failure took %v", waited)
		}
		server.wantArrivals(t, 0)
	})
}

func TestRemoteRepeatsAListThreeTimesWithLongerPauses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := dialBusy(t, always, "soon")
		wantFailure(t, client.Request("tools/list", `{}`), "HTTP 429")
		arrivals := server.allArrivals()
		if len(arrivals) != 4 {
			t.Fatalf("requests arrived at %v", arrivals)
		}
		for i, least := range []time.Duration{firstPause, 2 * firstPause, 4 * firstPause} {
			most := least + least/4 // with jitter
			if pause := arrivals[i+1] - arrivals[i]; pause < least || pause > most {
				t.Errorf("pause %d took %v, want %v to %v", i+1, pause, least, most)
			}
		}
	})
}

func TestRemoteNeverRepeatsACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, client := dialBusy(t, 1, "0")
		wantFailure(t, client.Request(protocol.CallTool, `{"name":"uptime"}`), "HTTP 429")
		server.wantArrivals(t, 0)
	})
}
