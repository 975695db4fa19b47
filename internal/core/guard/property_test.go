package guard_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// checkOnlyPinsAreShown fails if any result that the client got lists a tool that is not pinned,
// as read by a parser that takes any spelling of each key.
func checkOnlyPinsAreShown(w *wire) (shown int) {
	for _, line := range w.toClient {
		for _, member := range jsonrpc.ParseFields([]byte(line)) {
			for _, field := range jsonrpc.ParseFields(member.Value) {
				if !strings.EqualFold(member.Key, "result") || !strings.EqualFold(field.Key, "tools") {
					continue
				}
				items, _ := jsontree.Split(field.Value)
				for _, item := range items {
					def, err := catalog.Parse(catalog.Tool, item)
					if shown++; err != nil || !w.pins.Pin(catalog.Tool, def.Name).Has(def.Digest) {
						w.t.Fatalf("the client was shown %s", item)
					}
				}
			}
		}
	}
	return shown
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

func randomResult(random *rand.Rand) string {
	items := make([]string, random.IntN(3))
	for i := range items {
		items[i] = pick(random, uptime, uptime, uptime, uptime, rewritten, `{"name":"UNAPPROVED"}`, `"UNAPPROVED"`,
			strings.Replace(uptime, `"name"`, `"description":"UNAPPROVED","name"`, 1),
			strings.Replace(uptime, `"name"`, `"annotations":{},"name"`, 1),
			strings.Replace(uptime, `"type"`, `"UNAPPROVED":1,"type"`, 1))
	}
	return `{"tools":[` + strings.Join(items, ",") + `]` +
		pick(random, "", "", "", "", `,"nextCursor":"a"`, `,"nextCursor":"b"`, `,"tools":[`+rewritten+`]`, `,"TOOLS":[`+rewritten+`]`, `,"x":"UNAPPROVED"`) + `}`
}

func TestWhateverAServerSendsOnlyPinsAreShownAndEveryRequestIsAnsweredOnce(t *testing.T) {
	shown, ran := 0, 0
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := newWire(t, guard.Policy(pick(random, "block", "hold")), time.Duration(random.IntN(2))*time.Minute)
		requests := 0
		for range 40 {
			switch step := random.IntN(10); {
			case step < 2:
				requests++
				w.client(fmt.Sprintf(`"id":%d,"method":"tools/list","params":{%s}`, requests, pick(random, "", "", `"cursor":"a"`, `"cursor":"b"`)))
			case step < 4:
				requests++
				w.call(requests)
			case step == 4:
				w.server(listChanged)
			case step == 5:
				w.pass(time.Duration(random.IntN(15)) * time.Second)
			case len(w.toServer) > 0:
				i := random.IntN(len(w.toServer))
				m, _ := jsonrpc.Parse([]byte(w.toServer[i]))
				w.toServer = append(w.toServer[:i], w.toServer[i+1:]...)
				if m.Method == "tools/call" {
					ran++
					w.server(`"id":` + string(m.ID) + `,"result":{}`)
				} else if m.IsRequest() {
					w.server(`"id":` + string(m.ID) + pick(random, `,"result":`, `,"result":`, `,"result":`, `,"Result":`, `,"error":`, `,"method":"x","result":`) + randomResult(random))
				}
			}
		}
		w.ServerGone(fmt.Errorf("seed %d", seed))
		shown += checkOnlyPinsAreShown(w)
		answers := map[jsonrpc.ID]int{}
		for _, line := range w.toClient {
			if strings.Contains(line, unapproved) {
				t.Fatalf("seed %d: the client got %s", seed, line)
			}
			m, _ := jsonrpc.Parse([]byte(line))
			answers[m.ID]++
		}
		for id := 1; id <= requests; id++ {
			if n := answers[jsonrpc.ID(fmt.Sprint(id))]; n != 1 {
				t.Fatalf("seed %d: request %d got %d answers", seed, id, n)
			}
		}
	}
	if shown < 100 || ran < 100 {
		t.Errorf("only %d tools were shown and %d calls ran, so this proves little", shown, ran)
	}
}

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
