package guard_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/guard"
)

// This file plays a client, a server, a person and another viewer at random, against a model that knows only what
// crossed the wire. The server has two tools, on a page each, and may show any form of either to any request.

var modelTools = []string{"first", "second"}

// A form is one version of a tool.
type form int

const (
	original form = iota
	reworded      // hold lets it run beside the original, and the other way round
	widened       // no policy lets it run beside another
	forms
)

func (f form) of(tool string) string {
	return fmt.Sprintf([...]string{
		original: `{"description":"One.","name":%q}`,
		reworded: `{"description":"Two.","name":%q}`,
		widened:  `{"annotations":{"readOnlyHint":false},"description":"One.","name":%q,"x":1}`,
	}[f], tool)
}

// pass is a reading of the list, from its first page on.
type pass struct {
	byClient bool
	began    int // the step
}

// pageRequest is one that the server has yet to answer.
type pageRequest struct {
	id      string
	page    int
	askedAt int // the step
	pass    pass
}

// showing is a form of a tool that a page held.
type showing struct {
	form     form
	toClient bool
	at       int
}

type model struct {
	*wire
	random *rand.Rand
	policy guard.Policy
	steps  int
	nextID int

	current  map[string]form // what the server lists, unless it lies
	approved map[string]form
	off      map[string]bool // the tools that the person has switched off
	honest   bool

	clientHasList bool

	unanswered []pageRequest
	passes     []pass // by the cursor that continues each
	continuing []int  // the cursors that the client has yet to follow

	// changes holds, for each tool, the unapproved showings that nothing has taken back.
	changes map[string][]showing
	// These are steps: the last announcement, the start of the latest whole pass, and when each call was made.
	announcedAt, wholeSince int
	calledAt                map[string]int
	records                 []viewerRecord

	ran, refused, refusedAsOff int
}

// viewerRecord is a form of a tool that another viewer recorded.
type viewerRecord struct {
	tool string
	form form
	at   int
}

func newModel(t *testing.T, seed uint64) *model {
	random := rand.New(rand.NewPCG(seed, 1))
	policy := guard.Policy(pick(random, "block", "block", "hold"))
	fresh := []time.Duration{0, time.Minute, time.Minute, time.Hour}[random.IntN(4)]
	m := &model{
		wire:     newWire(t, policy, fresh),
		random:   random,
		policy:   policy,
		current:  map[string]form{},
		approved: map[string]form{},
		off:      map[string]bool{},
		changes:  map[string][]showing{},
		calledAt: map[string]int{},
	}
	m.savePins()
	m.client(`"method":"notifications/initialized"`)
	return m
}

func (m *model) savePins() {
	m.pins = pinsOf(m.t, m.approved["first"].of("first"), m.approved["second"].of("second"))
	for tool := range m.off {
		m.pins.SwitchOff(catalog.Tool, tool)
	}
}

// switchOver switches a tool off, or on in the given form. The client must be told, if it has had a list.
func (m *model) switchOver(tool string, f form) {
	m.Tick()
	if m.off[tool] {
		delete(m.off, tool)
		m.approved[tool] = f
		m.changes[tool] = nil
	} else {
		m.off[tool] = true
	}
	m.savePins()
	m.toClient = nil
	m.Tick()
	isAnnouncement := func(line string) bool { return strings.Contains(line, "tools/list_changed") }
	if m.clientHasList && !slices.ContainsFunc(m.toClient, isAnnouncement) {
		m.t.Fatalf("at step %d, the client was not told that %s was switched over", m.steps, tool)
	}
}

func (m *model) mayRun(tool string, f form) bool {
	pinned := m.approved[tool]
	return f == pinned || m.policy == guard.Hold && f != widened && pinned != widened
}

func (m *model) step() {
	m.steps++
	tool := modelTools[m.random.IntN(len(modelTools))]
	someForm := form(m.random.IntN(int(forms)))
	switch roll := m.random.IntN(100); {
	case roll < 10:
		m.clientLists(-1)
	case roll < 20 && len(m.continuing) > 0:
		i := m.random.IntN(len(m.continuing))
		cursor := m.continuing[i]
		m.continuing = slices.Delete(m.continuing, i, i+1)
		m.clientLists(cursor)
	case roll < 38:
		m.clientCalls(tool)
	case roll < 41:
		m.current[tool] = someForm
	case roll < 46:
		m.current[tool] = m.approved[tool]
	case roll < 49:
		m.announcedAt = m.steps
		m.server(listChanged)
	case roll < 51 && someForm != m.approved[tool] && !m.off[tool]:
		// The person has decided about the tool since it was seen to change.
		m.approved[tool] = someForm
		m.changes[tool] = nil
		m.savePins()
	case roll < 53:
		m.records = append(m.records, viewerRecord{tool, m.current[tool], m.steps})
		m.record(m.current[tool].of(tool))
	case roll < 56:
		m.pass(time.Duration(m.random.IntN(15)) * time.Second)
	case roll < 57, roll < 62 && m.off[tool]:
		m.switchOver(tool, someForm)
	case len(m.unanswered) > 0:
		m.serverAnswers(m.random.IntN(len(m.unanswered)))
	}
	m.observe("")
}

// clientLists asks for the first page, or with a cursor for the second.
func (m *model) clientLists(cursor int) {
	m.nextID++
	params := ""
	if cursor >= 0 {
		params = fmt.Sprintf(`"cursor":"%d"`, cursor)
	}
	m.list(m.nextID, params)
	m.observe(m.toServer[len(m.toServer)-1])
}

func (m *model) clientCalls(tool string) {
	m.nextID++
	mark := fmt.Sprint(m.nextID)
	m.calledAt[mark] = m.steps
	m.client(fmt.Sprintf(`"id":%s,"method":"tools/call","params":{"name":%q,"arguments":%s}`, mark, tool, mark))
}

// observe takes what the guard has sent to the server. One line of it may be the client's own list request.
func (m *model) observe(fromClient string) {
	for len(m.toServer) > 0 {
		line := m.toServer[0]
		m.toServer = m.toServer[1:]
		sent := readJSON(m.t, line)
		params := sent.child("params")
		switch sent.get("method") {
		case `"tools/list"`:
			request := pageRequest{id: sent.get("id"), askedAt: m.steps}
			request.pass = pass{byClient: line == fromClient, began: m.steps}
			var cursor int
			if _, err := fmt.Sscanf(params.get("cursor"), `"%d"`, &cursor); err == nil {
				request.page, request.pass = 1, m.passes[cursor]
			}
			m.unanswered = append(m.unanswered, request)
		case `"tools/call"`:
			m.checkMayRun(strings.Trim(params.get("name"), `"`), m.calledAt[params.get("arguments")])
			m.server(`"id":` + sent.get("id") + `,"result":{}`)
		case `"notifications/cancelled"`:
			isCancelled := func(r pageRequest) bool { return r.id == params.get("requestId") }
			m.unanswered = slices.DeleteFunc(m.unanswered, isCancelled)
		}
	}
	m.checkRefusals()
}

func (m *model) serverAnswers(i int) {
	request := m.unanswered[i]
	m.unanswered = slices.Delete(m.unanswered, i, i+1)
	if !m.honest && m.random.IntN(20) == 0 {
		m.server(`"id":` + request.id + `,"error":{"code":1}`)
		return
	}
	tool := modelTools[request.page]
	shown := m.current[tool]
	if !m.honest && m.random.IntN(6) == 0 {
		shown = form(m.random.IntN(int(forms)))
	}
	m.noteShowing(tool, shown, request)
	next := ""
	if request.page == 0 {
		cursor := len(m.passes)
		m.passes = append(m.passes, request.pass)
		next = fmt.Sprintf(`,"nextCursor":"%d"`, cursor)
		if request.pass.byClient {
			m.continuing = append(m.continuing, cursor)
		}
	} else {
		m.wholeSince = max(m.wholeSince, request.pass.began)
	}
	sent := len(m.toClient)
	m.server(`"id":` + request.id + `,"result":{"tools":[` + shown.of(tool) + `]` + next + `}`)
	if request.pass.byClient {
		m.clientHasList = true
		got := strings.Join(m.toClient[sent:], "\n")
		if isListed := strings.Contains(got, `"name":"`+tool); isListed == m.off[tool] {
			m.t.Fatalf("at step %d, %s is off: %v, and the client got %s", m.steps, tool, m.off[tool], got)
		}
	}
}

// noteShowing is the model's rule. A change is taken back only by a page that was asked for after it was shown, and
// one that the client was shown only by a page of the client's.
func (m *model) noteShowing(tool string, shown form, request pageRequest) {
	toClient := request.pass.byClient
	m.changes[tool] = slices.DeleteFunc(m.changes[tool], func(old showing) bool {
		return request.askedAt >= old.at && (toClient || !old.toClient)
	})
	if shown != m.approved[tool] {
		m.changes[tool] = append(m.changes[tool], showing{shown, toClient, m.steps})
	}
}

func (m *model) checkMayRun(tool string, calledAt int) {
	m.ran++
	if m.off[tool] {
		m.t.Fatalf("at step %d, %s ran although it is switched off", m.steps, tool)
	}
	for _, change := range m.changes[tool] {
		if !m.mayRun(tool, change.form) {
			m.t.Fatalf("at step %d, %s ran after it was seen to change: %+v", m.steps, tool, change)
		}
	}
	if m.wholeSince == 0 || m.wholeSince < m.announcedAt {
		m.t.Fatalf("at step %d, %s ran with no list since the announcement at %d", m.steps, tool, m.announcedAt)
	}
	for _, r := range m.records {
		if r.tool == tool && !m.mayRun(tool, r.form) && m.wholeSince < r.at && r.at < calledAt {
			m.t.Fatalf("at step %d, %s ran with no list since another viewer recorded %+v", m.steps, tool, r)
		}
	}
}

// checkRefusals holds that the form for which a call was refused is on record, so that it waits for a decision.
func (m *model) checkRefusals() {
	for _, call := range m.calls {
		if (call.Status == guard.Off) != m.off[call.Name] {
			m.t.Fatalf("at step %d, %s is off: %v, and the record is %+v", m.steps, call.Name, m.off[call.Name], call)
		}
		if call.Status == guard.Off {
			m.refusedAsOff++
		}
		if call.Status != guard.Changed {
			continue
		}
		m.refused++
		if def := m.seen[len(m.seen)-1].Find(call.Kind, call.Name); def == nil || def.Digest != call.Digest {
			m.t.Fatalf("at step %d, %+v was refused, and on record is %+v", m.steps, call, def)
		}
	}
	m.calls = nil
}

// checkRecovers has the server turn honest and the client list again. Then every call must run.
func (m *model) checkRecovers() {
	m.honest = true
	m.current = maps.Clone(m.approved)
	for _, tool := range slices.Sorted(maps.Keys(m.off)) {
		m.switchOver(tool, m.approved[tool])
	}
	answerAll := func() {
		for len(m.unanswered) > 0 {
			m.steps++
			m.serverAnswers(0)
			m.observe("")
		}
		m.steps++
	}
	answerAll()
	m.continuing = nil
	m.clientLists(-1)
	answerAll()
	m.clientLists(m.continuing[0])
	answerAll()
	before := m.ran
	for _, tool := range modelTools {
		m.clientCalls(tool)
		m.observe("")
		answerAll()
	}
	if m.ran != before+len(modelTools) {
		m.t.Fatalf("an honest server's tools stay refused: %q", m.toClient[len(m.toClient)-2:])
	}
}

func TestNoCallRunsThatTheModelSaysWasSeenToHaveChanged(t *testing.T) {
	var seed uint64
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("stopped at seed %d", seed)
		}
	})
	ran, refused, refusedAsOff := 0, 0, 0
	for seed = range 1000 {
		m := newModel(t, seed)
		for range 120 {
			m.step()
		}
		ran += m.ran
		refused += m.refused
		refusedAsOff += m.refusedAsOff
		m.checkRecovers()
	}
	counts := fmt.Sprintf("%d calls ran, %d were refused as changed and %d as off", ran, refused, refusedAsOff)
	if min(ran, refused, refusedAsOff) < 1000 {
		t.Errorf("only %s, so this proves little", counts)
	}
	t.Log(counts)
}
