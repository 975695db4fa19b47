package proxy_test

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/protect/proxy"
	"github.com/mcptack/mcptack/internal/testkit"
)

// side is one end of a relay, played by the test.
type side struct {
	says  chan string
	hears func(m jsonrpc.Message) error
	end   func()
	ended chan struct{}
}

func newSide(hears func(jsonrpc.Message) error) *side {
	s := &side{says: make(chan string), hears: hears, ended: make(chan struct{})}
	s.end = sync.OnceFunc(func() { close(s.ended) })
	return s
}

func (s *side) Read() ([]byte, error) {
	select {
	case line := <-s.says:
		return []byte(line), nil
	case <-s.ended:
		return nil, io.EOF
	}
}

func (s *side) Write(line []byte) error {
	m, _ := jsonrpc.Parse(line)
	return s.hears(m)
}

func (s *side) Close() error {
	s.end()
	return nil
}

// ask sends requests with the ids from 1 to count.
func (s *side) ask(count int, method, params string) {
	for id := 1; id <= count; id++ {
		s.says <- fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params)
	}
}

type notesOnly struct{ testkit.Buffer }

func (*notesOnly) Saw(string, catalog.Catalog) {}
func (*notesOnly) Called(guard.Call)           {}
func (*notesOnly) Tolerated(protocol.Quirk)    {}
func (*notesOnly) Dropped([]byte)              {}
func (n *notesOnly) Noted(text string)         { fmt.Fprintln(n, text) }

// relayWhile runs a relay until the client has done its work and left, and returns what was noted.
func relayWhile(t *testing.T, client, server *side, work func()) (notes string) {
	recorder := &notesOnly{}
	pins := &lock.Server{}
	config := guard.Config{
		Server:   "ops",
		Policy:   guard.Warn,
		Fresh:    time.Minute,
		Pins:     func() (*lock.Server, error) { return pins, nil },
		Recorder: recorder,
		Now:      time.Now,
	}
	go func() {
		defer client.end()
		work()
	}()
	proxy.NewRelay(config, client, server).Run(t.Context())
	time.Sleep(time.Second) // for the goroutines that poll to see the end
	return recorder.String()
}

func ignore(jsonrpc.Message) error { return nil }

var megabyte = strings.Repeat("x", 1<<20)

func TestOurOwnAnswersAreBoundedWhileTheClientDoesNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads := make(chan struct{})
		var answers atomic.Int64
		client := newSide(func(jsonrpc.Message) error {
			<-reads
			answers.Add(1)
			return nil
		})
		refused := `{"jsonrpc":"2.0","id":"` + megabyte + `","method":"TOOLS/CALL"}`
		notes := relayWhile(t, client, newSide(ignore), func() {
			for range 50 {
				client.says <- refused
			}
			time.Sleep(time.Second)
			close(reads)
			time.Sleep(time.Second)
			client.says <- refused
		})
		if answers.Load() != 32+1 || strings.Count(notes, "the client has stopped reading") != 1 {
			t.Errorf("%d answers, want the 32 that fit and the later one; notes: %s", answers.Load(), notes)
		}
	})
}

func TestCallsThatWaitForAListAreBounded(t *testing.T) {
	for name, c := range map[string]struct {
		listAfter  time.Duration
		ran, fails int64
	}{
		"a busy server loses none":    {8 * time.Second, 40, 0},
		"a stuck one gets the oldest": {12 * time.Second, 32, 8},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var ran, fails atomic.Int64
				client := newSide(func(m jsonrpc.Message) error {
					if m.IsError && strings.Contains(m.Err().Message, "too many calls are waiting") {
						fails.Add(1)
					}
					return nil
				})
				server := newSide(nil)
				server.hears = func(m jsonrpc.Message) error {
					if m.Method == "tools/call" {
						ran.Add(1)
						return nil
					}
					list := `{"jsonrpc":"2.0","id":` + string(m.ID) + `,"result":{"tools":[` + uptime + `]}}`
					time.AfterFunc(c.listAfter, func() { server.says <- list })
					return nil
				}
				relayWhile(t, client, server, func() {
					client.ask(40, "tools/call", `{"name":"get_uptime","arguments":{"text":"`+megabyte+`"}}`)
				})
				if ran.Load() != c.ran || fails.Load() != c.fails {
					t.Errorf("%d calls ran and %d failed, want %d and %d", ran.Load(), fails.Load(), c.ran, c.fails)
				}
			})
		})
	}
}

func TestRequestsThatTheServerWillNotTakeAreAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var answers testkit.Buffer
		client := newSide(func(m jsonrpc.Message) error {
			_, err := fmt.Fprintln(&answers, m.ID, m.Err().Message)
			return err
		})
		server := newSide(func(jsonrpc.Message) error { return transport.ErrNotReading })
		notes := relayWhile(t, client, server, func() { client.ask(3, "ping", `{}`) })
		if strings.Count(answers.String(), "stopped taking messages") != 3 || strings.Count(notes, "\n") != 1 {
			t.Errorf("want three failures and one note, got:\n%s%s", answers.String(), notes)
		}
	})
}

func TestAServerThatIsStillReadingOutlastsTheClientsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ran atomic.Int64
		client, server := newSide(ignore), newSide(nil)
		server.hears = func(m jsonrpc.Message) error {
			if m.Method == "tools/list" {
				list := `{"jsonrpc":"2.0","id":` + string(m.ID) + `,"result":{"tools":[` + uptime + `]}}`
				time.AfterFunc(time.Second, func() { server.says <- list })
				return nil
			}
			select {
			case <-time.After(time.Second):
				ran.Add(1)
			case <-server.ended:
			}
			return nil
		}
		relayWhile(t, client, server, func() { client.ask(20, "tools/call", `{"name":"get_uptime"}`) })
		if ran.Load() != 20 {
			t.Errorf("the server got %d calls of 20", ran.Load())
		}
	})
}

func TestAClientThatHasClosedItsEndGetsAnswersForAsLongAsTheyKeepComing(t *testing.T) {
	for name, pause := range map[string]struct{ client, server time.Duration }{
		"it reads slowly":           {client: time.Second},
		"the server answers slowly": {server: 3 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			const requests = 15
			var answers atomic.Int64
			client := newSide(func(m jsonrpc.Message) error {
				time.Sleep(pause.client)
				if !m.IsError {
					answers.Add(1)
				}
				return nil
			})
			server := newSide(ignore)
			relayWhile(t, client, server, func() {
				client.ask(requests, "ping", "{}")
				client.end()
				for id := 1; id <= requests; id++ {
					time.Sleep(pause.server)
					select {
					case server.says <- fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":{}}`, id):
					case <-server.ended:
						return
					}
				}
			})
			if got := answers.Load(); got != requests {
				t.Errorf("%s: the client got %d answers of %d", name, got, requests)
			}
		})
	}
}
