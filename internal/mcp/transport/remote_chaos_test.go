package transport_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

// Whatever goes wrong, and when: each request is answered exactly once, and no call arrives twice.
func TestRemoteUnderRandomFaults(t *testing.T) {
	eachMode(t, func(t *testing.T, mode mockweb.Mode) {
		server, client, remote := opened(t, mode)
		var mu sync.Mutex
		random := rand.New(rand.NewPCG(1, 2))
		server.SetFault(func(w http.ResponseWriter, _ *http.Request, _ jsonrpc.Message) bool {
			mu.Lock()
			roll := random.IntN(40)
			mu.Unlock()
			switch roll {
			case 0:
				server.Restart()
			case 1:
				panic(http.ErrAbortHandler)
			case 2:
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			return roll == 2
		})
		var all []jsonrpc.ID
		for range 30 {
			first := len(all)
			for range 5 {
				all = append(all, client.Send(protocol.CallTool, `{"name":"uptime"}`), client.Send("tools/list", `{}`))
			}
			for _, id := range all[first:] {
				client.Answer(id)
			}
		}
		server.SetFault(nil)
		testkit.Eventually(t, "a call to run", func() bool {
			_, ok := client.Call("uptime")
			return ok
		})
		testkit.Check(t, remote.Close())

		transcript, arrived := client.Transcript.String(), map[jsonrpc.ID]bool{}
		for _, id := range all {
			if count := strings.Count(transcript, fmt.Sprintf(`"id":%s,`, id)); count != 1 {
				t.Errorf("request %s was answered %d times", id, count)
			}
		}
		for _, call := range server.Received(protocol.CallTool) {
			if arrived[call.ID] {
				t.Errorf("call %s arrived twice", call.ID)
			}
			arrived[call.ID] = true
		}
	})
}
