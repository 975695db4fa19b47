//go:build e2e && linux

package gateway

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestThePagesTabsWorkOnTheDatabase(t *testing.T) {
	c := newCluster(t, mock.Stateless)
	alice := c.replica("a", "--fresh", "0").Connect(mock.Stateless, "ops", gatekit.Key(c.Env, "alice"))
	c.server.Set(script("Read, reworded.", "Write."))
	want(t, "a changed tool ran", succeeds(alice, "read"), false)
	testkit.Eventually(t, "the change to wait", func() bool { return c.Run("changes").Code == 1 })

	terminal := c.Terminal("decide", "--no-browser").Expect("Ctrl-C")
	link := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/#([\w-]+)`).FindStringSubmatch(terminal.Screen.String())
	session := ""
	ask := func(method, route, body string, texts ...string) jsontree.Value {
		t.Helper()
		request, err := http.NewRequest(method, link[1]+"/api/"+route, strings.NewReader(body))
		testkit.Check(t, err)
		request.Header.Set("Origin", link[1])
		request.Header.Set("Authorization", "Bearer "+session)
		response, err := http.DefaultClient.Do(request)
		testkit.Check(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		testkit.Check(t, err)
		for _, text := range texts {
			want(t, fmt.Sprintf("%s has %q", answer, text), strings.Contains(string(answer), text), true)
		}
		return jsontree.Read(answer)
	}
	session = ask("POST", "session", `{"code":"`+link[2]+`"}`).Get("session").Str()

	ask("GET", "status", "", `"hasSettings":false`, `"name":"ops"`, "changed 1 time", `"waiting":1`)
	write := ask("GET", "tools?q=ops/write", "", "Write.").Get("tools").Item(0).Get("ref")
	lock := write.Get("lock").JSON()
	request := fmt.Sprintf(`{"lock":%s,"definitions":[%s]}`, lock, write.JSON())
	decision := ask("POST", "switch-off", request, "Switched ops.write off.").Get("id")
	testkit.Eventually(t, "the tool to be refused", func() bool { return !succeeds(alice, "write") })
	ask("GET", "tools?off=1", "", `"switchOn":{"command":""}`)
	ask("GET", "log?q=ops/write+decisions", "", "you switched ops.write off", `"undo":{`, `"intact":true`)
	ask("POST", "undo", fmt.Sprintf(`{"lock":%s,"id":%s}`, lock, decision.JSON()), "Undone.")
	testkit.Eventually(t, "the tool to run", func() bool { return succeeds(alice, "write") })
}
