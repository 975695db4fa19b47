package guard_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
)

const listChanged = `"method":"notifications/tools/list_changed"`

func TestASightingServesUntilItIsOlderThanFresh(t *testing.T) {
	w := listed(t)
	w.pass(59 * time.Second)
	w.call(1)
	w.serverGets("tools/call")
	w.pass(time.Second)
	w.call(2)
	w.answerList(rewritten)
	w.clientGets(`"id":2`, `"isError":true`)
	w.wantQuiet()
	if len(w.calls) != 2 || !w.calls[0].Ran || w.calls[1].Ran || w.calls[1].Status != guard.Changed {
		t.Errorf("recorded %+v", w.calls)
	}
}

func TestFreshZeroListsAfterEachCallArrives(t *testing.T) {
	w := newWire(t, guard.Block, 0)
	w.call(1)
	w.call(2)
	w.answerList(uptime)
	w.serverGets("tools/call")
	w.answerList(rewritten)
	w.clientGets(`"id":2`, `"isError":true`)
	w.wantQuiet()
}

func TestCallsWaitForTheListThatFollowsAnAnnouncement(t *testing.T) {
	w := listed(t)
	w.server(listChanged + `,"params":{"note":"UNAPPROVED"}`)
	w.clientGets("list_changed")
	w.call(1)
	// This list was asked for before the second announcement, so it proves nothing.
	w.server(listChanged)
	w.clientGets("list_changed")
	w.answerList(uptime)
	w.answerList(rewritten)
	w.clientGets(`"id":1`, `"isError":true`)
	w.wantQuiet()
}

func TestACallIsRefusedWhenThreeListsInARowAreOvertaken(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.call(1)
	for attempt := range 3 {
		w.server(listChanged)
		w.clientGets("list_changed")
		if attempt == 2 {
			w.call(2)
		}
		w.answerList(uptime)
	}
	w.clientGets(`"id":1`, `"isError":true`, "announced another change")

	// The later call has waited for one list only.
	w.answerList(uptime)
	w.serverGets("tools/call")
	w.wantQuiet()
	if len(w.calls) != 2 || w.calls[0].Status != guard.Unchecked || w.calls[0].Ran {
		t.Errorf("recorded %+v", w.calls)
	}
}

func TestAServerThatAnnouncesAfterEveryListStaysUsable(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.call(1)
	w.answerList(uptime)
	w.server(listChanged)
	w.serverGets("tools/call")
}

func TestAllThatAPageHoldsCountsTowardsTheLimit(t *testing.T) {
	const pages = 16
	padding := strings.Repeat(" ", catalog.MaxBytes/pages/3)
	// White space, an item with no name and an unknown field each make up a third.
	members := `"tools":[` + padding + `"` + padding + `"],"x":"` + padding + `"`
	w := newWire(t, guard.Block, time.Minute)
	w.call(1)
	for page := range pages {
		w.answer("tools/list", fmt.Sprintf(`"result":{%s,"nextCursor":"%d"}`, members, page))
	}
	w.clientGets(`"isError":true`, "larger than 256 MiB")
}

func TestAChangeOnOnePageStopsCallsAtOnce(t *testing.T) {
	w := listed(t)
	w.client(`"id":1,"method":"tools/list"`)
	w.answer("tools/list", `"result":{"tools":[`+rewritten+`],"nextCursor":"more"}`)
	w.clientGets("Uptime.", `"nextCursor":"more"`)
	w.call(2)
	w.answerList(rewritten)
	w.clientGets(`"id":2`, `"isError":true`)
}

func TestANameOnTwoPagesIsShownOnceAndRefused(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.client(`"id":1,"method":"tools/list"`)
	w.answer("tools/list", `"result":{"tools":[`+uptime+`],"nextCursor":"more"}`)
	w.clientGets("Uptime.")
	w.client(`"id":2,"method":"tools/list","params":{"cursor":"more"}`)
	w.answerList(rewritten)
	w.clientGets(`"tools":[]`)
	w.call(3)
	w.clientGets(`"isError":true`, "ambiguously")
}

func TestOneBadItemSpoilsOnlyItself(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	deep := `{"name":"deep","x":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + `}`
	w.client(`"id":1,"method":"tools/list"`)
	w.answerList(`"UNAPPROVED"`, `{"description":"UNAPPROVED"}`, deep, uptime)
	w.clientGets(`"tools":[` + uptime + `]`)
}

func TestTheGuardListsAsTheCallerWould(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.client(`"id":1,"method":"tools/call","params":{"name":"uptime",` + stateless + `}`)
	listen := w.serverGets("subscriptions/listen")
	list := w.serverGets("tools/list")
	if meta := list.Body.Object("_meta"); meta.String("tenant") != "a" || meta.Get("progressToken") != nil {
		t.Errorf("listed with %s", meta.JSON())
	}
	w.server(`"id":` + string(list.ID) + `,"result":{"tools":[]}`)
	w.clientGets(`"resultType":"complete"`, "no longer listed")

	// What comes on the guard's own subscription is for the guard alone.
	own := `"params":{"_meta":{"io.modelcontextprotocol/subscriptionId":` + string(listen.ID) + `}}`
	w.server(`"method":"notifications/subscriptions/acknowledged",` + own)
	w.server(listChanged + "," + own)
	w.serverGets("tools/list")
	w.wantQuiet()
}

func TestACallIsRefusedWhenTheListFails(t *testing.T) {
	const twoLists = `"result":{"tools":[` + uptime + `],"Tools":[` + rewritten + `]}`
	for reason, fail := range map[string]func(*wire){
		"error -32000":   func(w *wire) { w.answer("tools/list", `"error":{"code":-32000,"message":"UNAPPROVED"}`) },
		"is not a list":  func(w *wire) { w.answer("tools/list", twoLists) },
		"not valid JSON": func(w *wire) { w.answer("tools/list", `"result":{"tools":[NaN]}`) },
		"50,000":         func(w *wire) { w.answerList(strings.Repeat("0,", 100_000) + "0") },
		"in time":        func(w *wire) { w.pass(time.Minute) },
		"it exited":      func(w *wire) { w.ServerGone(errors.New("it exited")) },
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWire(t, guard.Hold, time.Minute)
			w.call(1)
			fail(w)
			w.clientGets(`"id":1`, `"isError":true`, reason)
			if strings.Contains(strings.Join(w.toServer, ""), "tools/call") {
				t.Error("the call was forwarded")
			}
		})
	}
}

func TestAServerBusyWithACallMayTakeLongerToList(t *testing.T) {
	w := listed(t)
	w.call(1)
	w.serverGets("tools/call")
	w.pass(time.Minute)
	w.call(2)
	w.pass(5 * time.Minute)
	w.answerList(uptime)
	w.serverGets("tools/call")
}

func TestACancelledCallThatWasWaitingNeverReachesTheServer(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.call(1)
	w.client(`"method":"notifications/cancelled","params":{"requestId":1}`)
	w.answerList(uptime)
	w.wantQuiet()
	if w.Unanswered() > 0 {
		t.Error("the call is still awaited")
	}
}

func TestCancellingSomeQueuedCallsKeepsTheRestInOrder(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	for id := range 6 {
		w.client(fmt.Sprintf(`"id":%d,"method":"tools/call","params":{"name":"uptime","arguments":%d}`, id, id))
	}
	for _, id := range []int{0, 3, 5} {
		w.cancel(id)
	}
	w.client(`"id":3,"method":"tools/call","params":{"name":"uptime","arguments":6}`)
	w.answerList(uptime)
	for _, want := range []string{"1", "2", "4", "6"} {
		if got := w.serverGets("tools/call").Body.Get("arguments"); string(got) != want {
			t.Errorf("the server got the call %s, want %s", got, want)
		}
	}
	w.wantQuiet()
}

// The time for each call must not grow with their number.
func BenchmarkCancellingQueuedCalls(b *testing.B) {
	for _, calls := range []int{2_000, 20_000} {
		b.Run(strconv.Itoa(calls), func(b *testing.B) {
			for b.Loop() {
				w := newWire(b, guard.Block, time.Minute)
				for id := range calls {
					w.call(id)
				}
				for id := range calls {
					w.cancel(id)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*calls), "ns/call")
		})
	}
}

func TestTheGuardKeepsASubscriptionThatTheServerCannot(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.client(`"id":0,"method":"server/discover","params":{` + stateless + `}`)
	w.answer("server/discover", `"result":{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)
	w.clientGets(`"tools":{"listChanged":true}`)
	w.client(`"id":"listen:0","method":"subscriptions/listen",` +
		`"params":{"notifications":{"toolsListChanged":true},` + stateless + `}`)
	w.answer("subscriptions/listen", `"error":{"code":-32601,"message":"Method not found"}`)
	w.clientGets("acknowledged", `"listen:0"`, `"toolsListChanged":true`)
	w.client(`"id":1,"method":"tools/list","params":{` + stateless + `}`)
	w.answer("tools/list", `"result":{"tools":[],"resultType":"complete","ttlMs":3600000,"cacheScope":"public"}`)
	w.clientGets(`"ttlMs":60000`, `"cacheScope":"private"`)

	w.pins = pinsOf(t, uptime)
	w.Tick()
	w.wantQuiet()
	w.pins = pinsOf(t, rewritten)
	w.Tick()
	w.clientGets("notifications/tools/list_changed", `"listen:0"`)
}

func TestWarnPassesEverythingAndRecordsIt(t *testing.T) {
	w := newWire(t, guard.Warn, time.Minute)
	w.client(`"id":1,"method":"tools/list"`)
	w.answerList(rewritten)
	w.clientGets(unapproved)
	w.call(2)
	w.serverGets("tools/call")
	if len(w.seen) != 1 || len(w.calls) != 1 || w.calls[0].Status != guard.Changed || !w.calls[0].Ran {
		t.Errorf("recorded %v and %+v", w.seen, w.calls)
	}
}

func TestAServerThatIsStartingMayTakeLongerToList(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.call(1)
	w.pass(50 * time.Second)
	w.answerList(uptime)
	w.serverGets("tools/call")
}

func TestAnEmptyCursorEndsAListOnlyInTheHandshakeEra(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.call(1)
	w.answer("tools/list", `"result":{"tools":[`+uptime+`],"nextCursor":""}`)
	w.serverGets("tools/call")

	w = newWire(t, guard.Block, time.Minute)
	w.client(`"id":1,"method":"tools/list","params":{` + stateless + `}`)
	w.serverGets("subscriptions/listen")
	w.answer("tools/list", `"result":{"resultType":"complete","tools":[],"nextCursor":""}`)
	w.clientGets(`"nextCursor":""`)
	w.client(`"id":2,"method":"tools/list","params":{"cursor":"",` + stateless + `}`)
	w.answer("tools/list", `"result":{"resultType":"complete","tools":[`+uptime+`]}`)
	w.call(3)
	w.serverGets("tools/call")
}

func TestAToolThatDiffersInEveryListDoesNotStopCallsToAnother(t *testing.T) {
	for _, oursComesFirst := range []bool{false, true} {
		w := newWire(t, guard.Block, time.Minute)
		version := 0
		answer := func(request jsonrpc.Message) {
			version++
			w.server(fmt.Sprintf(`"id":%s,"result":{"tools":[%s,{"name":"clock","title":"%d"}]}`,
				request.ID, uptime, version))
		}
		w.list(1, "")
		answer(w.serverGets("tools/list"))
		w.pass(time.Minute)

		// Other clients of the same session list while we do.
		w.list(2, "")
		w.call(3)
		w.list(4, "")
		earlier, ours, later := w.serverGets("tools/list"), w.serverGets("tools/list"), w.serverGets("tools/list")
		answer(earlier)
		if !oursComesFirst {
			answer(later)
		}
		answer(ours)
		w.serverGets("tools/call")
	}
}
