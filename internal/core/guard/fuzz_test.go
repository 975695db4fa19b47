package guard_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
)

func FuzzServerLine(f *testing.F) {
	f.Add(message(`"id":1,` + badList))
	f.Add(message(`"id":1,"result":{"tools":[` + uptime + `],"nextCursor":"a"}`))
	f.Add("[" + message(`"id":2,"result":{"instructions":"x","capabilities":{"tools":{}}}`) + "]")
	f.Add(message(listChanged))
	f.Fuzz(func(t *testing.T, line string) {
		w := newWire(t, guard.Hold, time.Minute)
		w.client(`"id":1,"method":"tools/list"`)
		w.client(`"id":2,"method":"initialize"`)
		w.FromServer([]byte(line))
		checkOnlyPinsAreShown(w)
		for _, sent := range w.toClient {
			if _, err := jsonrpc.Parse([]byte(sent)); err != nil || strings.ContainsAny(sent, "\r\n") {
				t.Errorf("the client got %q: %v", sent, err)
			}
		}
	})
}

// Whatever ids a client uses, the server gets none twice, and each answer comes back under the client's.
func FuzzRequestIDs(f *testing.F) {
	f.Add(`0`, `1`, `2`)
	f.Add(`"a-09"`, `"a-10"`, `1e3`)
	f.Add(`"13e4567e-89b1-42d3-a456-426614174000"`, `"\ud800"`, `-0`)
	f.Fuzz(func(t *testing.T, first, second, third string) {
		w := newWire(t, guard.Block, 0)
		var ids []jsonrpc.ID
		for i, raw := range []string{first, second, third} {
			method := []string{"ping", "ping", "tools/call"}[i]
			line := []byte(message(`"id":` + raw + `,"method":"` + method + `","params":{"name":"uptime"}`))
			m, err := jsonrpc.Parse(line)
			if err != nil || !json.Valid([]byte(raw)) || !m.IsRequest() || slices.Contains(ids, m.ID) {
				return
			}
			ids = append(ids, m.ID)
			w.FromClient(line)
		}
		sent := []jsonrpc.ID{w.serverGets("ping").ID, w.serverGets("ping").ID}
		list := w.serverGets("tools/list").ID
		w.server(`"id":` + string(list) + `,"result":{"tools":[` + uptime + `]}`)
		sent = append(sent, w.serverGets("tools/call").ID)
		if slices.Contains(sent, list) || slices.Contains(sent[:2], sent[2]) {
			t.Fatalf("the server got %q, and a list as %q", sent, list)
		}
		for i, id := range sent {
			w.server(`"id":` + string(id) + `,"result":{}`)
			if answer, _ := jsonrpc.Parse([]byte(w.clientGets())); answer.ID != ids[i] {
				t.Errorf("the answer to %s came back as %s", ids[i], answer.ID)
			}
		}
	})
}
