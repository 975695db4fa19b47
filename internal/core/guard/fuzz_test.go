package guard_test

import (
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
