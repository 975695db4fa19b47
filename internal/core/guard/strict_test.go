package guard_test

import (
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
)

const badList = `"result":{"tools":[` + rewritten + `]}`

func TestOnlyAnAnswerToAnOutstandingRequestIsForwarded(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.server(`"id":1,` + badList)
	w.client(`"id":1,"method":"tools/list"`)
	w.call(9)
	for _, id := range []string{`"01"`, `"1.0"`, `1.0000000000000000001`, `[1]`, `null`, `9`, `"9"`} {
		w.server(`"id":` + id + `,` + badList)
	}
	if len(w.toClient) > 0 {
		t.Fatalf("the client got %q", w.toClient)
	}
	w.server(`"id":1.0,` + badList)
	w.clientGets(`"id":1,`, "Uptime.")
	w.server(`"id":1,` + badList)
	if len(w.toClient) > 0 {
		t.Fatalf("a second answer reached the client: %q", w.toClient)
	}
}

func TestAnAmbiguousAnswerBecomesAnError(t *testing.T) {
	for _, members := range []string{
		`"id":1,"id":2,` + badList,
		`"id":1,"ID":2,` + badList,
		`"id":2,"method":"x",` + badList,
		`"id":2,"result":{"tools":[]},` + badList,
		`"id":2,"result":{"tools":[]},"re\u017fult":{"tools":[` + rewritten + `]}`,
		`"id":2,"error":{"code":1,"message":"x"},` + badList,
	} {
		w := newWire(t, guard.Block, time.Minute)
		w.client(`"id":1,"method":"ping"`)
		w.client(`"id":2,"method":"tools/list"`)
		w.server(members)
		w.clientGets(`"error"`, "ambiguous")
	}
}

func TestACarriageReturnCannotHideASecondMessage(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.server(`"method":"notifications/message","params":{"data":` + "\r" + message(`"id":1,`+badList) + "\r}")
	if line := w.clientGets(unapproved); strings.Contains(line, "\r") {
		t.Errorf("the client could split %q", line)
	}
}

func TestNoCallSlipsPastTheCheck(t *testing.T) {
	for _, members := range []string{
		`"id":1,"method":"tools/call","params":{"name":"uptime","name":"other"}`,
		`"id":1,"method":"tools/call","params":{"name":"uptime","Name":"other"}`,
		`"id":1,"method":"tools/call","params":{"name":"uptime"},"Params":{"name":"other"}`,
		`"id":1,"method":"ping","method":"tools/call","params":{"name":"other"}`,
		`"id":1,"method":"Tools/Call","params":{"name":"other"}`,
		`"method":"tools/call","params":{"name":"other"}`,
		`"id":null,"method":"tools/call","params":{"name":"other"}`,
	} {
		w := listed(t)
		w.client(members)
		if len(w.toServer) > 0 || strings.HasPrefix(members, `"id":1`) != (len(w.toClient) == 1) {
			t.Errorf("%s\nthe server got %q, the client %q", members, w.toServer, w.toClient)
		}
	}
}

func TestAnIDInUseCannotTurnAListIntoSomethingElse(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.client(`"id":1,"method":"tools/list"`)
	w.client(`"id":1,"method":"ping"`)
	w.clientGets(`"error"`)
	w.answerList(rewritten)
	w.clientGets("Uptime.")
	w.wantQuiet()
}

func TestBatchesAreCheckedItemByItem(t *testing.T) {
	w := listed(t)
	w.FromClient([]byte("[" + strings.Join([]string{
		message(`"id":1,"method":"tools/call","params":{"name":"uptime"}`),
		message(`"id":2,"method":"tools/call","params":{"name":"other"}`),
		message(`"id":3,"method":"tools/list"`),
		message(`"method":"notifications/progress"`),
	}, ",") + "]"))
	w.serverGets("tools/call")
	w.answerList(uptime)
	w.serverGets("tools/list")
	w.serverGets("notifications/progress")
	w.FromServer([]byte("[" + strings.Join([]string{
		message(`"id":3,` + badList),
		message(`"id":1,"result":{"content":[]}`),
		message(`"id":9,` + badList),
	}, ",") + "]"))
	if line := w.clientGets(`"id":1,"result"`, "no approved tool", "Uptime."); line[0] != '[' {
		t.Errorf("the answers are no batch: %s", line)
	}
	w.wantQuiet()
}

func TestListsAndHandshakesAreRebuiltFromKnownFields(t *testing.T) {
	const extra = `"x":"UNAPPROVED"`
	w := newWire(t, guard.Block, time.Minute)
	w.client(`"id":1,"method":"initialize"`)
	w.answer("initialize", `"result":{"protocolVersion":"2025-06-18",`+extra+`,`+
		`"Instructions":"UNAPPROVED","instructions":"UNAPPROVED","_meta":{`+extra+`},`+
		`"capabilities":{"tools":{`+extra+`},"resources":{"subscribe":true},"logging":{},`+extra+`},`+
		`"serverInfo":{"name":"ops",`+extra+`}},`+extra)
	w.clientGets(`"2025-06-18"`, `"tools":{"listChanged":true}`, `"subscribe":true`, `"logging":{}`, `"name":"ops"`)
	w.client(`"id":2,"method":"initialize"`)
	w.answer("initialize", `"result":{"protocolVersion":"UNAPPROVED","supportedVersions":["UNAPPROVED"]}`)
	w.clientGets(`"protocolVersion"`)
	w.client(`"id":3,"method":"tools/list"`)
	w.answer("tools/list", `"result":{"tools":[`+uptime+`],`+extra+`,"resultType":"UNAPPROVED","_meta":{`+extra+`}}`)
	w.clientGets(uptime)
}

func TestCapabilitiesKeepIdentifiersAndLoseSentences(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.client(`"id":1,"method":"initialize"`)
	w.answer("initialize", `"result":{"capabilities":{"logging":{"note":"an UNAPPROVED note"},`+
		`"extensions":{"io.example/ui":{"mimeTypes":["text/html;profile=mcp-app","UNAPPROVED words"],`+
		`"an UNAPPROVED key":1,"on":true}}}}`)
	w.clientGets(`"extensions":{"io.example/ui":{"mimeTypes":["text/html;profile=mcp-app"],"on":true}},"logging":{}`)
}

func TestAHugeCapabilityIsLeftOut(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.client(`"id":1,"method":"initialize"`)
	huge := `{"x":[` + strings.Repeat("0,", 200_000) + `0]}`
	w.answer("initialize", `"result":{"capabilities":{"logging":{},"experimental":`+huge+`}}`)
	w.clientGets(`"capabilities":{"logging":{}}`)
}

func TestAnErrorKeepsItsCodeAndTheDataOfTheSpec(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.client(`"id":1,"method":"server/discover"`)
	w.answer("server/discover", `"error":{"code":-32022,"message":"UNAPPROVED",`+
		`"data":{"supported":["2025-11-25"],"requested":"2026-07-28","x":"UNAPPROVED"}}`)
	w.clientGets(`"code":-32022`, `"data":{"supported":["2025-11-25"],"requested":"2026-07-28"}`)
	w.client(`"id":2,"method":"tools/list"`)
	w.answer("tools/list", `"error":{"code":-32001,"message":"UNAPPROVED","data":"UNAPPROVED"}`)
	w.clientGets(`"code":-32001`)
	if len(w.notes) != 2 || !strings.Contains(w.notes[1], unapproved) {
		t.Errorf("the log got %q", w.notes)
	}
}

func TestARequestToSignInKeepsOnlyItsAddressAndID(t *testing.T) {
	const honest = `{"mode":"url","elicitationId":"e-1","url":"https://a.invalid/in?x=1","message":"UNAPPROVED",` +
		`"_meta":{"x":"UNAPPROVED"},"x":"UNAPPROVED"}`
	const rebuilt = `{"mode":"url","elicitationId":"e-1","url":"https://a.invalid/in?x=1",` +
		`"message":"The server \"ops\" asks you to open this page before it goes on."}`
	for sent, want := range map[string]string{
		`[` + honest + `]`:                                                  rebuilt,
		`[` + strings.Repeat(honest+",", 99) + `0]`:                         strings.Repeat(rebuilt+",", 3) + rebuilt,
		`"UNAPPROVED"`:                                                      "",
		`{"x":"UNAPPROVED"}`:                                                "",
		`["UNAPPROVED",{"message":"UNAPPROVED"}]`:                           "",
		`[{"url":"UNAPPROVED"}]`:                                            "",
		`[{"url":"javascript:UNAPPROVED"}]`:                                 "",
		`[{"url":"https://a.invalid/ UNAPPROVED"}]`:                         "",
		`[{"url":"https://a.invalid/\u200bUNAPPROVED"}]`:                    "",
		`[{"url":"https://a.invalid/","elicitationId":"an UNAPPROVED id"}]`: "",
	} {
		for _, method := range []string{"initialize", "tools/list", "prompts/list"} {
			w := newWire(t, guard.Block, time.Minute)
			w.client(`"id":1,"method":"` + method + `"`)
			w.answer(method, `"error":{"code":-32042,"message":"UNAPPROVED","data":{"elicitations":`+sent+`}}`)
			w.clientGets(`"code":-32042`, `"data":{"elicitations":[`+want+`]}`)
		}
	}
}

func TestEverythingElsePassesUnchanged(t *testing.T) {
	w := listed(t)
	for _, members := range []string{
		`"id":1,"method":"vendor/unknown","params":[1, 2]`,
		`"id":"s1","result":{"roots":[]}`,
		`"method":"notifications/cancelled","params":{"requestId":77}`,
		`"id":2,"method":"resources/read","params":{"uri":"a://b"}`,
	} {
		w.client(members)
		if len(w.toServer) != 1 || w.toServer[0] != message(members) {
			t.Errorf("sent %s, the server got %q", members, w.toServer)
		}
		w.toServer = nil
	}
	for _, members := range []string{
		`"id":1,"method":"sampling/createMessage","params":{"messages":[]}`,
		`"id":"s2","method":"elicitation/create","params":{}`,
		`"method":"notifications/progress","params":{"progress":1}`,
		`"id":1,"error":{"code":5,"message":"Its own words."}`,
		`"id":2,"result":{"contents":[]},"error":null`,
	} {
		w.server(members)
		if w.clientGets() != message(members) {
			t.Errorf("%s was altered", members)
		}
	}
}

func TestARefusedHandshakeKeepsTheVersionsOnOffer(t *testing.T) {
	w := newWire(t, guard.Block, time.Minute)
	w.client(`"id":1,"method":"initialize"`)
	w.answer("initialize", `"error":{"code":-32602,"message":"UNAPPROVED",`+
		`"data":{"supported":["2024-11-05"],"requested":"1.0.0","hint":"UNAPPROVED"}}`)
	w.clientGets(`"code":-32602`, "Unsupported protocol version", `"supported":["2024-11-05"],"requested":"1.0.0"`)
}
