package transport_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
)

const (
	setLevel    = "logging/setLevel"
	subscribe   = "resources/subscribe"
	unsubscribe = "resources/unsubscribe"
)

// record gives replay a message, which is a notification if id is "". It then wipes the message's bytes,
// as a reader that reuses its buffer would.
func record(t *testing.T, replay *transport.Replay, id jsonrpc.ID, method, params string) {
	t.Helper()
	line := jsonrpc.Request(id, method, jsonrpc.ParseFields([]byte(params)))
	m, err := jsonrpc.Parse(line)
	testkit.Check(t, err)
	replay.Record(&m)
	clear(line)
}

// describe returns a request's id, method and parameters.
func describe(m jsonrpc.Message) string {
	return string(m.ID) + " " + m.Method + " " + string(m.Body.JSON())
}

func wantRequests(t *testing.T, replay *transport.Replay, want ...string) {
	t.Helper()
	var got []string
	for _, m := range replay.Requests() {
		got = append(got, describe(m))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestReplayRepeatsAsMuchOfTheHandshakeAsItSaw(t *testing.T) {
	var replay transport.Replay
	if _, recorded := replay.Initialize(); recorded {
		t.Error("an empty Replay has an initialize")
	}

	record(t, &replay, "1", protocol.Initialize, `{"protocolVersion":"first"}`)
	record(t, &replay, "2", protocol.Initialize, `{"protocolVersion":"last"}`)
	request, recorded := replay.Initialize()
	if !recorded || describe(request) != `2 initialize {"protocolVersion":"last"}` {
		t.Errorf("got %s, %v", request.Raw, recorded)
	}
	if _, recorded := replay.Initialized(); recorded {
		t.Error("the handshake is complete too early")
	}

	record(t, &replay, "", protocol.Initialized, `{}`)
	notification, recorded := replay.Initialized()
	if !recorded || notification.Method != protocol.Initialized || notification.IsRequest() {
		t.Errorf("got %s, %v", notification.Raw, recorded)
	}
	wantRequests(t, &replay)
}

func TestReplayKeepsTheSettingsThatStillHold(t *testing.T) {
	var replay transport.Replay
	record(t, &replay, "1", subscribe, `{"uri":"b:kept"}`)
	record(t, &replay, "2", subscribe, `{"uri":"a:twice"}`)
	record(t, &replay, "3", subscribe, `{"uri":"a:twice"}`)
	record(t, &replay, "4", subscribe, `{"uri":"c:dropped"}`)
	record(t, &replay, "5", unsubscribe, `{"uri":"c:dropped"}`)
	record(t, &replay, "6", setLevel, `{"level":"debug"}`)
	record(t, &replay, "7", setLevel, `{"level":"error"}`)
	record(t, &replay, "", setLevel, `{"level":"not a request"}`)
	replay.Ended("1")
	replay.Ended("7")
	wantRequests(t, &replay,
		`7 logging/setLevel {"level":"error"}`,
		`3 resources/subscribe {"uri":"a:twice"}`,
		`1 resources/subscribe {"uri":"b:kept"}`,
	)
}

func TestReplayNeverRepeatsACall(t *testing.T) {
	var replay transport.Replay
	for _, method := range []string{protocol.CallTool, protocol.GetPrompt, "resources/read", "tools/list"} {
		record(t, &replay, "1", method, `{"name":"a","uri":"a:b"}`)
	}
	wantRequests(t, &replay)
}

func TestReplayKeepsAListenUnderItsOwnIDUntilItEnds(t *testing.T) {
	var replay transport.Replay
	for _, id := range []jsonrpc.ID{"1", `"1"`, "2"} {
		record(t, &replay, id, protocol.Listen, `{"notifications":{}}`)
	}
	record(t, &replay, "", protocol.Cancelled, `{"requestId":1}`)
	replay.Ended("2")
	wantRequests(t, &replay, `"1" subscriptions/listen {"notifications":{}}`)
}

func TestReplayStopsAtItsLimit(t *testing.T) {
	replay := transport.Replay{MaxRequests: 1}
	record(t, &replay, "1", subscribe, `{"uri":"a:first"}`)
	record(t, &replay, "2", subscribe, `{"uri":"a:beyond"}`)
	wantRequests(t, &replay, `1 resources/subscribe {"uri":"a:first"}`)

	record(t, &replay, "3", unsubscribe, `{"uri":"a:first"}`)
	record(t, &replay, "4", subscribe, `{"uri":"a:later"}`)
	wantRequests(t, &replay, `4 resources/subscribe {"uri":"a:later"}`)
}
