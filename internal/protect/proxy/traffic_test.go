package proxy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestLargeMessagesPassUpToTheLimit(t *testing.T) {
	client := pin(t, tools(uptime)).guard()
	call := func(arguments string) (string, bool) {
		return testkit.Outcome(client.Request(protocol.CallTool, `{"name":"get_uptime","arguments":`+arguments+`}`))
	}
	if text, ok := call(fmt.Sprintf(`{"size":%d}`, 32<<20)); !ok || len(text) != 32<<20 {
		t.Errorf("a 32 MiB result: ok = %v, %d bytes", ok, len(text))
	}
	for name, arguments := range map[string]string{
		"result":  fmt.Sprintf(`{"size":%d}`, jsonrpc.MaxMessage),
		"request": `{"text":"` + strings.Repeat("x", jsonrpc.MaxMessage) + `"}`,
	} {
		if text, ok := call(arguments); ok || !strings.Contains(text, "64 MiB") {
			t.Errorf("a %s past the limit: ok = %v, %.200s", name, ok, text)
		}
	}
	wantRuns(t, client, "get_uptime")
}

func TestAResultPassesByteForByte(t *testing.T) {
	const line = `{ "result": {"content":[{"type":"text","text":"\ud800 \u00e9"}],"n":1.0e400,"a":1,"a":2}, "id": $ID, "jsonrpc": "2.0", "extra": true }`
	p := pin(t, mock.Script{Tools: []string{uptime}, Replies: map[string][]string{protocol.CallTool: {line}}})
	answer := p.guard().Request(protocol.CallTool, `{"name":"get_uptime"}`)
	if want := strings.Replace(line, "$ID", "2", 1) + "\n"; string(answer.Raw) != want {
		t.Errorf("got  %swant %s", answer.Raw, want)
	}
}

func TestAThousandCallsInFlight(t *testing.T) {
	for _, fresh := range []string{"0", "60s"} {
		t.Run(fresh, func(t *testing.T) {
			client := pin(t, tools(uptime)).guard("--fresh", fresh)
			// Large enough both ways to fill the pipes, which is when a relay deadlocks.
			params := `{"name":"get_uptime","arguments":{"size":4096,"pad":"` + strings.Repeat("x", 4096) + `"}}`
			var ids []jsonrpc.ID
			for range 1000 {
				ids = append(ids, client.Send(protocol.CallTool, params))
			}
			for _, id := range ids {
				if text, ok := testkit.Outcome(client.Answer(id)); !ok || len(text) != 4096 {
					t.Fatalf("call %s: %.200s", id, text)
				}
			}
		})
	}
}

func TestAServerThatDiesMidCallLeavesNothingUnanswered(t *testing.T) {
	p := pin(t, mock.Script{Tools: []string{uptime}, ExitOn: protocol.Ping})
	client := p.guard()
	wantRuns(t, client, "get_uptime")
	ids := []jsonrpc.ID{
		client.Send(protocol.CallTool, `{"name":"get_uptime","arguments":{"hang":true}}`),
		client.Send(protocol.Ping, `{}`),
	}
	for _, id := range ids {
		if text, ok := testkit.Outcome(client.Answer(id)); ok || !strings.Contains(text, "exited with code 3") {
			t.Errorf("request %s: %q", id, text)
		}
	}
	if code := client.Wait(); code != 3 {
		t.Errorf("the guard exited %d, want the server's 3", code)
	}
}

func TestRequestsPipedInAreAnsweredAfterInputEnds(t *testing.T) {
	p := pin(t, tools(uptime))
	input := `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"get_uptime"}}`
	p.Finish(p.Command(p.args("guard")...), input).Want(0, "ran get_uptime")
}

func TestAServerMayTidyUpAfterItsInputEnds(t *testing.T) {
	env := testkit.New(t)
	env.Finish(env.Command(guardOf("sh", "-c", "cat; sleep 1.05; echo saved >&2")...), "").Want(0, "saved")
}

func TestAServerThatCannotStartIsNamed(t *testing.T) {
	testkit.New(t).Run(guardOf("no-such-program")...).Want(2, "no-such-program", "command not found")
}

func caseText(env *testkit.Env, name string) string {
	return string(jsontree.Read([]byte(env.Read(testkit.Case(name)))).JSON())
}

func result(body string) []string {
	return []string{`{"jsonrpc":"2.0","id":$ID,"result":` + body + `}`}
}

func TestCaseBigMessage(t *testing.T) {
	line := strings.TrimSpace(testkit.New(t).Read(testkit.Case("big-message/tools.json")))
	huge := strings.Replace(line, "Look up", strings.Repeat("Look ", 6<<20/5), 1)
	for name, list := range map[string]string{"64 KiB": line, "6 MiB": huge} {
		t.Run(name, func(t *testing.T) {
			client := pin(t, mock.Script{Replies: map[string][]string{"tools/list": result(list)}}).guard()
			if got := client.Request("tools/list", `{}`).Body.JSON(); string(got) != list {
				t.Errorf("the list was altered: %d bytes, want %d", len(got), len(list))
			}
			wantRuns(t, client, "last_tool")
		})
	}
}

func TestCasePagination(t *testing.T) {
	env := testkit.New(t)
	script := mock.Script{Pages: map[string]string{
		"":      caseText(env, "pagination/page1.json"),
		"p/2==": caseText(env, "pagination/page2.json"),
	}}
	p := pin(t, script)
	p.run("check").Want(0, "3 tools")
	client := p.guard()
	if cursor := client.Request("tools/list", `{}`).Body.String("nextCursor"); cursor != "p/2==" {
		t.Errorf("the cursor is %q", cursor)
	}
	wantRuns(t, client, "return_bike")

	script.Pages["p/2=="] = caseText(env, "pagination/stuck.json")
	p.server.Set(script)
	wantRefused(t, p.guard(), "rent_bike", "repeated a page cursor")
	p.Run(p.server.After("pin", "--lock", "stuck.lock")...).Want(2, "incomplete catalog")
	if p.Read("stuck.lock") != "" {
		t.Error("an incomplete catalog was pinned")
	}
}

func TestCaseStdoutNoise(t *testing.T) {
	env := testkit.New(t)
	lines := strings.Split(strings.TrimSpace(env.Read(testkit.Case("stdout-noise/stdout.txt"))), "\n")
	replies := map[string][]string{protocol.Initialize: lines[:4], "tools/list": lines[4:]}
	server := env.Server(mock.Script{Replies: replies})
	pinning := env.Run(server.After("pin", "--lock", "lock", "--server", "tides")...).Want(0, "1 tool")
	if strings.Count(pinning.Stderr, "stray output") != 1 || !strings.Contains(env.Read("lock"), "get_tide") {
		t.Errorf("want get_tide pinned with one warning, got %q", pinning.Stderr)
	}

	client := env.Connect(mock.Handshake, server.After("guard", "--lock", "lock", "--server", "tides")...)
	client.Open()
	client.List("tools/list")
	client.Close()
	got := strings.Split(strings.TrimSpace(client.Stderr.String()), "\n")
	if want := []string{lines[0], lines[2], lines[4]}; !slices.Equal(got, want) {
		t.Errorf("stderr has %q, want %q", got, want)
	}
	if n := strings.Count(client.Transcript.String(), "\n"); n != 2 {
		t.Errorf("the client received %d lines:\n%s", n, client.Transcript.String())
	}
}
