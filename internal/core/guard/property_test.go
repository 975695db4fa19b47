package guard_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
)

// checkOnlyPinsAreShown fails if a result that the client got lists any tool but uptime, which is the one pin.
// It returns how many tools were shown.
func checkOnlyPinsAreShown(w *wire) (shown int) {
	approved := readJSON(w.t, uptime).String()
	for _, line := range w.toClient {
		for _, tool := range toolsShown(readJSON(w.t, line)) {
			if tool.String() != approved {
				w.t.Fatalf("the client was shown %s in %s", tool, line)
			}
			shown++
		}
	}
	return shown
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// listItems are what a server may list. Some lack the marker, so that only a comparison with the pin finds them out.
var listItems = []string{
	uptime, uptime, uptime, uptime,
	`{ "name": "uptime", "inputSchema": {"type": "object"}, "description": "\u0055ptime." }`, // the pin, respelled
	rewritten,
	`{"name":"UNAPPROVED"}`,
	`"UNAPPROVED"`,
	strings.Replace(uptime, `"name"`, `"description":"UNAPPROVED","name"`, 1),
	strings.Replace(uptime, `"description"`, `"description":"Other.","description"`, 1),
	strings.Replace(uptime, `"name"`, `"annotations":{},"name"`, 1),
	strings.Replace(uptime, `"type"`, `"UNAPPROVED":1,"type"`, 1),
}

// randomPage returns the members of an answer to a list request, without its id.
func randomPage(random *rand.Rand) string {
	key := pick(random, `"result"`, `"result"`, `"result"`, `"Result"`, `"error"`, `"method":"x","result"`)
	items := make([]string, random.IntN(3))
	for i := range items {
		items[i] = pick(random, listItems...)
	}
	extra := pick(random, "", "", "", "",
		`,"nextCursor":"a"`, `,"nextCursor":"b"`,
		`,"tools":[`+rewritten+`]`, `,"TOOLS":[`+rewritten+`]`, `,"x":"UNAPPROVED"`)
	return key + `:{"tools":[` + strings.Join(items, ",") + `]` + extra + `}`
}

// randomSession plays a client and a hostile server, one random step at a time.
type randomSession struct {
	*wire
	random   *rand.Rand
	requests int // how many the client made; their ids count from 1
	ran      int // how many calls the server ran
}

func (s *randomSession) step() {
	switch roll := s.random.IntN(10); {
	case roll < 2:
		s.requests++
		params := pick(s.random, "", "", `"cursor":"a"`, `"cursor":"b"`)
		s.client(fmt.Sprintf(`"id":%d,"method":"tools/list","params":{%s}`, s.requests, params))
	case roll < 4:
		s.requests++
		s.call(s.requests)
	case roll == 4:
		s.server(listChanged)
	case roll == 5:
		s.pass(time.Duration(s.random.IntN(15)) * time.Second)
	case len(s.toServer) > 0:
		s.answerAny()
	}
}

// answerAny has the server take one of the messages that it was sent, in any order.
func (s *randomSession) answerAny() {
	i := s.random.IntN(len(s.toServer))
	m := readJSON(s.t, s.toServer[i])
	s.toServer = slices.Delete(s.toServer, i, i+1)
	switch id := m.get("id"); {
	case m.get("method") == `"tools/call"`:
		s.ran++
		s.server(`"id":` + id + `,"result":{}`)
	case id != "":
		s.server(`"id":` + id + `,` + randomPage(s.random))
	}
}

func (s *randomSession) checkEachRequestIsAnsweredOnce() {
	answers := map[string]int{}
	for _, line := range s.toClient {
		answers[readJSON(s.t, line).get("id")]++
	}
	for id := 1; id <= s.requests; id++ {
		if n := answers[strconv.Itoa(id)]; n != 1 {
			s.t.Fatalf("request %d got %d answers", id, n)
		}
	}
}

func TestWhateverAServerSendsOnlyPinsAreShownAndEveryRequestIsAnsweredOnce(t *testing.T) {
	var seed uint64
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("stopped at seed %d", seed)
		}
	})
	shown, ran := 0, 0
	for seed = range 500 {
		random := rand.New(rand.NewPCG(seed, 0))
		policy := guard.Policy(pick(random, "block", "hold"))
		fresh := time.Duration(random.IntN(2)) * time.Minute
		s := randomSession{wire: newWire(t, policy, fresh), random: random}
		for range 40 {
			s.step()
		}
		s.ServerGone(errors.New("it exited"))

		shown += checkOnlyPinsAreShown(s.wire)
		ran += s.ran
		for _, line := range s.toClient {
			if strings.Contains(line, unapproved) {
				t.Fatalf("the client got %s", line)
			}
		}
		s.checkEachRequestIsAnsweredOnce()
	}
	if shown < 100 || ran < 100 {
		t.Errorf("only %d tools were shown and %d calls ran, so this proves little", shown, ran)
	}
}
