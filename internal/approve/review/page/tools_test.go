//go:build unix

package page_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestApprovedDefinitionsAreFoundByNameAndText(t *testing.T) {
	const withParameter = `{"name":"send","description":"Send.",` +
		`"inputSchema":{"type":"object","properties":{"to":{"description":"The Recipient."}}}}`
	o := withOps(t, mock.Script{
		Instructions: "Be brief.",
		Tools:        []string{mock.Tool("find", "Find a note."), withParameter},
		Prompts:      []string{`{"name":"greet","description":"Say hello."}`},
	})
	o.server.Set(twoTools("UNAPPROVED"))
	o.onOps("check").Want(1)
	o.open()
	for query, want := range map[string][]string{
		"":           {"instructions", "find", "send", "greet"},
		"ops/find":   {"find"},
		"ops.s*d":    {"send"},
		"a NOTE":     {"find"},
		"recipient":  {"send"},
		"prompt":     {"greet"},
		"brief":      {"instructions"},
		"waiting":    {"find"},
		"unapproved": nil,
	} {
		wantList(t, query, column(o.get("tools", "q", query).Get("tools"), "name"), want...)
	}
	wantJSON(t, o.get("tools", "q", "recipient").Get("tools").Item(0).Get("found"), "The Recipient.")
	wantJSON(t, o.get("tools", "order", "tokens").Get("tools").Item(0), `"name":"send"`)
	wantJSON(t, o.about("definition", "send"), "The Recipient.")

	o.post(200, "decide", strings.Replace(o.trustOf("find"), `"trust"`, `"both"`, 1))
	wantJSON(t, o.get("tools", "q", "unapproved").Get("tools"), `"variants":2`)
	wantJSON(t, o.about("definition", "find"), "Find a note.", "UNAPPROVED")

	o.Write("team.lock", "{")
	wantJSON(t, o.get("tools"), `"tools":[]`, "team.lock")
}

// trustOf returns the request that trusts the change to one tool.
func (o *opened) trustOf(tool string) string {
	for card := range o.get("review").Get("cards").Items() {
		if member := card.Get("members").Item(0); member.Get("name").Str() == tool {
			return fmt.Sprintf(`{"choice":"trust","lock":%q,"shown":[%s]}`, o.lockID(), member.Get("basis").JSON())
		}
	}
	o.T.Fatalf("%s has no card", tool)
	return ""
}

func TestManyToolsAndAHugeOneAreSentInSmallParts(t *testing.T) {
	script := mock.Script{Tools: []string{mock.Tool("huge", strings.Repeat("Some words.\n", 60_000)+"needle")}}
	for i := range 249 {
		script.Tools = append(script.Tools, mock.Tool(fmt.Sprintf("tool_%03d", i), "Fetch."))
	}
	o := withOps(t, script)
	o.open()
	first := o.get("tools")
	wantJSON(t, first.Get("all"), `"approved":250`)
	if size := len(first.JSON()); size > 100<<10 || len(column(first.Get("tools"), "name")) != 100 {
		t.Errorf("the first page has %d bytes", size)
	}
	wantJSON(t, o.get("tools", "from", "9999"), `"from":200`, "tool_248")
	wantJSON(t, o.get("tools", "from", "-5"), `"from":0`, "huge")
	wantJSON(t, o.get("tools", "q", "needle").Get("tools").Item(0).Get("found"), "needle")
	wantJSON(t, o.about("definition", "huge"), "This is too long for the page. All of it is in")
}

func TestSwitchingOffIsOneDecisionWithinTheReview(t *testing.T) {
	o := withOps(t, twoTools("Find."))
	o.Run(o.server.After("pin", "--lock", "team.lock", "--server", "other")...).Want(0)
	key, signers := o.SSHKey("ada")
	o.Run("sign", "--lock", "team.lock", "--key", key).Want(0)
	o.open("--server", "ops", "--key", key)
	before := o.Read("team.lock")
	o.post(400, "switch-off", o.switchOff("other", "find"))
	o.post(400, "switch-off", o.switchOff("ops"))
	o.post(400, "switch-off", strings.Replace(o.switchOff("ops", ""), `"tool"`, `""`, 1)) // the whole server
	o.post(400, "switch-off", strings.ReplaceAll(o.switchOff("ops", "find"), "team.lock", "other.lock"))
	o.post(409, "switch-off", o.switchOff("ops", "find", "missing"))
	if o.Read("team.lock") != before {
		t.Fatal("the lock changed")
	}

	outcome := o.post(200, "switch-off", o.switchOff("ops", "find", "add"))
	o.terminal.Expect("Switched 2 definitions of ops off. Behind a guard, that saves")
	wantJSON(t, o.get("tools", "off", "1"), `"off":2`, `"tokens":0`, "mcptack pin --update --only ops/find --lock")
	wantJSON(t, o.get("status"), "2 tools switched off")
	o.onOps("check", "--signers", signers).Want(0)

	o.undo(outcome.Get("id"))
	wantJSON(t, o.get("tools").Get("all"), `"approved":2`, `"off":0`)
}
