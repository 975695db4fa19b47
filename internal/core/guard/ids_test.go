package guard_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
)

// idsAtServer has a client send a handshake, a call, a call that is refused, a list and a call that needs a list.
// It returns the ids that the server gets, and checks that the client's answers carry its own.
func idsAtServer(t *testing.T, ids ...string) []string {
	w := newWire(t, guard.Block, time.Minute)
	var got []string
	serve := func(method, result string) {
		t.Helper()
		id := string(w.serverGets(method).ID)
		got = append(got, id)
		w.server(`"result":` + result + `,"id":` + id)
	}
	call := func(id, tool string) {
		w.client(`"id":` + id + `,"method":"tools/call","params":{"name":"` + tool + `"}`)
	}
	const list = `{"tools":[` + uptime + `,{"name":"new"}]}`

	w.client(`"id":` + ids[0] + `,"method":"initialize"`)
	serve("initialize", "{}")
	call(ids[1], "uptime")
	serve("tools/list", list)
	serve("tools/call", "{}")
	call(ids[2], "new")
	w.client(`"id":` + ids[3] + `,"method":"tools/list"`)
	serve("tools/list", list)
	w.pass(time.Minute)
	call(ids[4], "uptime")
	serve("tools/list", list)
	serve("tools/call", "{}")
	for _, id := range ids {
		if answer := readJSON(t, w.clientGets()); answer.get("id") != id {
			t.Errorf("the client got %s, want the id %s", answer, id)
		}
	}
	w.wantQuiet()
	return got
}

func TestTheServerSeesOneUnbrokenSeriesOfIDs(t *testing.T) {
	for client, want := range map[string]string{
		`0 1 2 3 4`:                     `0 1 2 3 4 5`,
		`7 20 31 32 50`:                 `7 8 9 10 11 12`,
		`1 1 1 1 1`:                     `1 2 3 4 5 6`,
		`"1" "2" "3" "4" "5"`:           `"1" "2" "3" "4" "5" "6"`,
		`"r-08" "r-09" "r-10" "x" "y"`:  `"r-08" "r-09" "r-10" "r-11" "r-12" "r-13"`,
		`9007199254740993 1.5 -1 "a" 2`: `9007199254740993 1 2 3 4 5`,
	} {
		if got := strings.Join(idsAtServer(t, strings.Fields(client)...), " "); got != want {
			t.Errorf("the client used %s, and the server got %s, want %s", client, got, want)
		}
	}
}

func TestAClientThatUsesUUIDsIsFollowedWithUUIDs(t *testing.T) {
	var ids []string
	for i := range 5 {
		ids = append(ids, fmt.Sprintf(`"%d3e4567e-89b1-42d3-a456-426614174000"`, i))
	}
	got := idsAtServer(t, ids...)
	uuid := regexp.MustCompile(`^"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"$`)
	endings := map[string]bool{}
	for _, id := range got {
		endings[id[20:34]] = true
	}
	if slices.ContainsFunc(got, func(id string) bool { return !uuid.MatchString(id) }) || len(endings) < len(got) {
		t.Errorf("the server got %q", got)
	}
}

// renumbered returns a wire on which the server's ids are one ahead of the client's, from 3 on.
func renumbered(t *testing.T, policy guard.Policy) *wire {
	w := newWire(t, policy, time.Minute)
	w.call(1)
	w.answerList(uptime)
	w.answer("tools/call", `"result":{}`)
	w.clientGets(`"id":1`)
	return w
}

func TestRenumberingChangesNothingButTheID(t *testing.T) {
	w := renumbered(t, guard.Block)
	const request = `{ "params":{"id":2, "name":"uptime"}, "id" : %d ,"method":"tools/call","jsonrpc":"2.0"}`
	const answer = `{"result":{"id":3,"x":1.0} , "jsonrpc":"2.0","id": %d}`
	w.FromClient(fmt.Appendf(nil, request, 2))
	if got := string(w.serverGets("tools/call").Raw); got != fmt.Sprintf(request, 3) {
		t.Errorf("the server got %s", got)
	}
	w.FromServer(fmt.Appendf(nil, answer, 3))
	w.clientGets(fmt.Sprintf(answer, 2))
}

func TestEveryKindOfAnswerGetsTheClientsID(t *testing.T) {
	for _, policy := range []guard.Policy{guard.Block, guard.Warn} {
		for _, method := range []string{"initialize", "tools/list", "ping", "subscriptions/listen"} {
			for _, answer := range []string{
				`"result":{"tools":[]}`,
				`"result":{"tools":0}`,
				`"result":NaN`,
				`"error":{"code":-32601}`,
				`"error":{"code":1}`,
			} {
				w := renumbered(t, policy)
				w.client(`"id":2,"method":"` + method + `"`)
				w.answer(method, answer)
				w.clientGets(`"id":2,`)
			}
		}
	}
}

func TestACancellationNamesTheRequestAsTheServerKnowsIt(t *testing.T) {
	w := renumbered(t, guard.Block)
	w.call(2)
	w.call(3)
	w.toServer = nil
	w.client(`"method":"notifications/cancelled","params":{"requestId":2,"reason":"Enough."}`)
	params := w.serverGets("notifications/cancelled").Body
	if string(params.Get("requestId")) != "3" || params.String("reason") != "Enough." {
		t.Errorf("the server got %s", params.JSON())
	}

	// To the server, 4 is the call that is still running.
	w.cancel(4)
	w.server(`"id":3,"result":{}`)
	w.wantQuiet()
	w.server(`"id":4,"result":{}`)
	w.clientGets(`"id":3`)
}

func TestASubscriptionKeepsTheClientsID(t *testing.T) {
	on := func(id int) string { return fmt.Sprintf(`"_meta":{"io.modelcontextprotocol/subscriptionId":%d}`, id) }
	for _, end := range []string{
		`"id":3,"result":{` + on(3) + `}`,
		`"method":"notifications/cancelled","params":{"requestId":3,` + on(3) + `}`,
	} {
		w := renumbered(t, guard.Block)
		w.client(`"id":2,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true}}`)
		w.serverGets("subscriptions/listen")
		for _, method := range []string{"subscriptions/acknowledged", "resources/updated", "tools/list_changed"} {
			w.server(`"method":"notifications/` + method + `","params":{` + on(3) + `}`)
			w.clientGets(method, on(2))
		}
		w.server(`"method":"notifications/resources/updated","params":{` + on(2) + `}`)
		w.server(end)
		if line := w.clientGets(on(2)); strings.Contains(line, "3") {
			t.Errorf("the client got %s", line)
		}
	}
}

func TestAnIDThatIsUsedAgainDoesNotGetTheEarlierRequestsAnswer(t *testing.T) {
	for _, ids := range []string{`1 2 2`, `1 2 3 2`, `"open" "r" "r"`, `"r-1" "r-2" "r-3" "r-2"`, `"a" "b" "a"`} {
		w := newWire(t, guard.Block, time.Minute)
		all := strings.Fields(ids)
		var earlier []string
		for _, id := range all[:len(all)-1] {
			w.client(`"id":` + id + `,"method":"ping"`)
			earlier = append(earlier, string(w.serverGets("ping").ID))
			w.client(`"method":"notifications/cancelled","params":{"requestId":` + id + `}`)
			w.serverGets("notifications/cancelled")
		}
		again := all[len(all)-1]
		w.client(`"id":` + again + `,"method":"resources/read"`)
		for _, id := range earlier {
			w.server(`"id":` + id + `,"result":{}`)
		}
		w.answer("resources/read", `"result":{"contents":[]}`)
		w.clientGets(`"id":`+again, "contents")
		w.wantQuiet()
	}
}
