package guard_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
)

const (
	refusedAsChanged = "changed since it was approved"
	rewrittenAgain   = `{"description":"UNAPPROVED again","inputSchema":{"type":"object"},"name":"uptime"}`
)

func (w *wire) list(id int, params string) {
	w.client(fmt.Sprintf(`"id":%d,"method":"tools/list","params":{%s}`, id, params))
}

func (w *wire) answerFirstPage(tool string) {
	w.t.Helper()
	w.answer("tools/list", `"result":{"tools":[`+tool+`],"nextCursor":"more"}`)
}

// toldTheClientOnly returns a wire whose server has listed the changed tool to the client, and the pinned one to us.
func toldTheClientOnly(t *testing.T) *wire {
	w := newWire(t, guard.Block, time.Minute)
	w.client(`"method":"notifications/initialized"`)
	w.serverGets("notifications/initialized")
	w.list(1, "")
	w.answerList(rewritten)
	w.server(listChanged)
	w.answerList(uptime)
	w.toClient = nil
	return w
}

func TestTheLastPageOfAnOlderListDoesNotReplaceANewerList(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.list(1, "")
	w.answerFirstPage(uptime)
	w.clientGets("Uptime.")
	w.call(2)
	w.answerList(rewritten)
	w.clientGets(refusedAsChanged)

	w.list(3, `"cursor":"more"`)
	w.answerList()
	w.clientGets(`"tools":[]`)
	w.call(4)
	w.clientGets(refusedAsChanged)
	w.wantOnRecord(rewritten)
	w.wantQuiet()
}

func TestAChangeOnAPageOfAnUnfinishedListOutranksAnOlderList(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.list(1, "")
	older := w.serverGets("tools/list")
	w.call(2)
	w.answerFirstPage(rewritten)
	w.cancel(2)
	w.server(`"id":` + string(older.ID) + `,"result":{"tools":[` + uptime + `]}`)
	w.wantOnRecord(rewritten)
	w.call(3)
	w.answerList()
	w.clientGets("Uptime.")
	w.clientGets(`"id":3`, refusedAsChanged)
}

func TestOurOwnListDoesNotEraseWhatTheClientWasSent(t *testing.T) {
	w := toldTheClientOnly(t)
	w.wantOnRecord(rewritten)
	w.call(2)
	w.clientGets(refusedAsChanged)
	w.clientGets("list_changed")

	// Nor does a list that has it changed in another way, and then one that has it pinned.
	for id, tool := range []string{rewrittenAgain, uptime} {
		w.pass(time.Minute)
		w.call(3 + id)
		w.answerList(tool)
		w.clientGets(refusedAsChanged)
	}
	w.wantOnRecord(rewritten)
	w.wantQuiet()
}

func TestAToolThatOnlyTheClientWasSentStaysOnRecord(t *testing.T) {
	const added = `{"name":"added"}`
	w := newWire(t, guard.Block, time.Minute)
	w.list(1, "")
	w.answerList(uptime, added)
	w.server(listChanged)
	w.answerList(uptime)
	w.wantOnRecord(added)

	w.list(2, "")
	w.answerList(uptime)
	if tools := w.seen[len(w.seen)-1][catalog.Tool]; len(tools) != 1 {
		t.Errorf("the client has listed again, and on record are %+v", tools)
	}
}

func TestAServerThatGoesBackIsBelievedWhenTheClientListsAgain(t *testing.T) {
	w := toldTheClientOnly(t)
	w.list(2, "")
	w.answerList(uptime)
	w.wantOnRecord(uptime)
	w.call(3)
	w.serverGets("tools/call")
}

func TestApprovingWhatIsListedNowSettlesWhatTheClientWasSent(t *testing.T) {
	w := toldTheClientOnly(t)
	w.pass(time.Second)
	w.server(listChanged)
	w.answerList(rewrittenAgain)
	w.wantOnRecord(rewrittenAgain)
	w.pins = pinsOf(t, rewrittenAgain)
	w.call(2)
	w.serverGets("tools/call")
	w.wantOnRecord(rewrittenAgain)
}

func TestWhatAnApprovalSettledDoesNotComeBack(t *testing.T) {
	const (
		second   = `{"inputSchema":{"required":["a"]},"name":"uptime"}`
		third    = `{"inputSchema":{"required":["b"]},"name":"uptime"}`
		reworded = `{"description":"New.","inputSchema":{"required":["b"]},"name":"uptime"}`
		respelt  = `{"annotations":{},"inputSchema":{"required":["b"]},"name":"uptime"}`
		added    = `{"name":"added"}`
	)
	for _, last := range []string{reworded, respelt} {
		// The client lists once, and the server is updated three times.
		w := newWire(t, guard.Hold, time.Minute)
		w.list(1, "")
		w.answerList(second, added)
		w.pins = pinsOf(t, second, added)
		update := func(tool string) {
			w.pass(time.Second)
			w.server(listChanged)
			w.answerList(tool)
		}
		update(third)
		w.pins = pinsOf(t, third)
		update(last)

		w.wantOnRecord(last)
		if tools := w.seen[len(w.seen)-1][catalog.Tool]; len(tools) != 1 {
			t.Errorf("on record are %d tools, and the server has one", len(tools))
		}
		w.call(2)
		w.serverGets("tools/call")
	}
}

func TestALockThatComesBackSettlesNothing(t *testing.T) {
	w := listed(t)
	w.pinsErr = errors.New("the lock is damaged")
	w.list(1, "")
	w.answerList(rewritten)
	w.server(listChanged)
	w.answerList(uptime)

	w.pinsErr = nil
	w.Tick()
	w.toClient = nil
	w.call(2)
	w.clientGets(refusedAsChanged)
	w.wantOnRecord(rewritten)
}

func TestTrustingWhatOnlyTheClientWasSentMakesTheOtherFormWait(t *testing.T) {
	w := toldTheClientOnly(t)
	w.pins = pinsOf(t, rewritten)
	w.Tick()
	w.wantOnRecord(uptime)

	w.pins = pinsOf(t, rewritten, uptime)
	w.call(2)
	w.serverGets("tools/call")
}

func TestEvidenceBeyondItsLimitStillStopsTheCall(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	// Each list starts at a cursor, so none is whole and none overrules another.
	for id := range 2 {
		names := make([]string, catalog.MaxDefinitions)
		for i := range names {
			names[i] = fmt.Sprintf(`{"name":"%d-%d"}`, id, i)
		}
		w.list(id, `"cursor":"x"`)
		w.answerList(names...)
	}
	followUp := w.serverGets("tools/list")
	w.list(2, `"cursor":"x"`)
	w.answerList(rewritten)
	w.server(`"id":` + string(followUp.ID) + `,"result":{"tools":[` + uptime + `]}`)
	w.toClient = nil
	w.call(3)
	w.answerList(uptime)
	w.clientGets(refusedAsChanged, "ambiguously")
}

func TestAChangeThatAnotherViewerRecordedMakesTheGuardListAgain(t *testing.T) {
	w := listed(t)
	w.record(uptime)
	w.call(1)
	w.serverGets("tools/call")

	w.record(rewritten)
	w.call(2)
	w.answerList(rewritten)
	w.clientGets(`"id":2`, refusedAsChanged)
	w.wantQuiet()
}

func TestAnotherViewersRecordCostsOneList(t *testing.T) {
	w := listed(t)
	w.record(rewritten)
	w.call(1)
	w.answerList(uptime)
	w.serverGets("tools/call")
	w.call(2)
	w.serverGets("tools/call")
}

func TestACallDoesNotRelyOnAListThatBeganBeforeARecord(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.call(1)
	w.record(rewritten)
	w.call(2)
	w.answerList(uptime)
	w.serverGets("tools/call")
	w.answerList(rewritten)
	w.clientGets(`"id":2`, refusedAsChanged)
}

func TestTheLastPageOfAnOlderListDoesNotBringBackAToolThatIsGone(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.list(1, "")
	w.answerFirstPage(uptime)
	w.call(2)
	w.answerList()
	w.list(3, `"cursor":"more"`)
	w.answerList()
	w.toClient = nil
	w.call(4)
	w.answerList()
	w.clientGets(`"id":4`, "no longer listed")
}
