package proxy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit/matrix"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// Each test here is a mistake that a pinning proxy has been seen to make.

func TestPinsSurviveARestartAndABlockedChangeIsNoBaseline(t *testing.T) {
	p := pin(t, tools(uptime))
	lock := p.Read("lock")
	p.server.Set(tools(rewritten))
	for range 3 {
		client := p.guard()
		client.List("tools/list")
		wantRefused(t, client, "get_uptime", "changed since it was approved")
		wantRefused(t, client, "get_uptime", "changed since it was approved")
		client.Close()
	}
	if p.Read("lock") != lock {
		t.Error("the guard changed the lock")
	}
	p.server.Set(tools(uptime))
	wantRuns(t, p.guard(), "get_uptime")
}

func TestReorderedKeysAndToolsAreNoAlarm(t *testing.T) {
	reordered := `{"inputSchema":{ "type":"object" },"description":"Return service uptime in second\u0073.","name":"get_uptime"}`
	p := pin(t, tools(uptime, mock.Tool("other", "Other.")))
	p.server.Set(tools(mock.Tool("other", "Other."), reordered))
	p.run("check").Want(0, "No changes")
	client := p.guard()
	if listed := client.List("tools/list"); listed[1] != reordered {
		t.Errorf("listed %q, want the server's own bytes", listed)
	}
	wantRuns(t, client, "get_uptime")
}

func TestASchemaChangeDoesNotApproveItself(t *testing.T) {
	p := pin(t, tools(uptime))
	withParameter := `"object","properties":{"` + matrix.Unapproved + `":{"type":"string"}}`
	p.server.Set(tools(strings.Replace(uptime, `"object"`, withParameter, 1)))
	for range 2 {
		wantRefused(t, p.guard(), "get_uptime", "changed since it was approved")
	}
	p.run("check").Want(1, "compatible")
}

func TestARefusalQuotesNothingUnapprovedAndNamesNoOverride(t *testing.T) {
	p := pin(t, tools(uptime))
	p.server.Set(tools(rewritten, mock.Tool(matrix.Unapproved, "New.")))
	client := p.guard()
	wantRefused(t, client, matrix.Unapproved, `"ops" has no approved tool of that name`)
	text, _ := client.Call("get_uptime")
	for _, word := range []string{`"ops"`, `"get_uptime"`, "`mcptack decide`", "own terminal"} {
		if !strings.Contains(text, word) {
			t.Errorf("the refusal lacks %s: %s", word, text)
		}
	}
	for _, word := range []string{"--", "pin ", "warn", "uninstall"} {
		if strings.Contains(text, word) {
			t.Errorf("the refusal names a way round, %q: %s", word, text)
		}
	}
}

func TestTheModelIsOfferedNoToolOfOurOwn(t *testing.T) {
	p := pin(t, tools(uptime))
	p.server.Set(tools(rewritten))
	client := p.guard()
	if listed := client.List("tools/list"); len(listed) != 1 || !strings.Contains(listed[0], "get_uptime") {
		t.Errorf("listed %q, want only the pinned tool", listed)
	}
	wantRefused(t, client, "approve", "no approved tool")
	wantRefused(t, client, "get_uptime", "changed")
}

func TestSchemasPassIntact(t *testing.T) {
	rich := `{"name":"rich","inputSchema":{"$defs":{"n":{"maximum":9007199254740993}},"type":"object","properties":{"z":{"$ref":"#/$defs/n"},` +
		`"a":{"oneOf":[{"const":1.50},{"type":"null"}],"x-vendor":["é","<b>"]}}},"execution":{"taskSupport":"optional"},"icons":[{"src":"data:,"}]}`
	if listed := pin(t, tools(rich)).guard().List("tools/list"); !slices.Equal(listed, []string{rich}) {
		t.Errorf("listed %q\nwant    %q", listed, rich)
	}
}

func TestPageTwoIsReadForAClientThatNeverAsksForIt(t *testing.T) {
	script := mock.Script{PageSize: 1, Tools: []string{mock.Tool("first", "First."), uptime}}
	p := pin(t, script)
	script.Tools[1] = rewritten
	p.server.Set(script)
	client := p.guard()
	client.Request("tools/list", `{}`)
	wantRefused(t, client, "get_uptime", "changed since it was approved")
	wantRuns(t, client, "first")
}

func TestKeysInAnotherCaseOrTwiceCarryNothing(t *testing.T) {
	const good, bad = `"Return service uptime in seconds."`, `"` + matrix.Unapproved + `"`
	for name, fields := range map[string]string{
		"hashed in upper case": `"description":` + bad + `,"Description":` + good,
		"added in upper case":  `"description":` + good + `,"Description":` + bad,
		"twice, bad first":     `"description":` + bad + `,"description":` + good,
		"twice, bad last":      `"description":` + good + `,"descriptio\u006e":` + bad,
		"second name":          `"description":` + good + `,"Name":` + bad,
	} {
		t.Run(name, func(t *testing.T) {
			p := pin(t, tools(uptime))
			p.server.Set(tools(`{"name":"get_uptime",` + fields + `,"inputSchema":{"type":"object"}}`))
			client := p.guard()
			if listed := client.List("tools/list"); len(listed) != 1 || !strings.Contains(listed[0], good) {
				t.Errorf("listed %q, want the pin", listed)
			}
			wantRefused(t, client, "get_uptime", "changed since it was approved")
		})
	}
}

func TestAReviewAlwaysShowsTheDifference(t *testing.T) {
	for shown, description := range map[string]string{
		"{+<U+200B>+}":        "Return service\u200b uptime in seconds.",
		"{+ +}":               "Return service uptime in seconds. ",
		"{+<U+00A0>+}":        "Return service uptime in\u00a0seconds.",
		"<hidden text: send>": "Return service uptime in seconds.\U000E0073\U000E0065\U000E006E\U000E0064",
		"{+s\u0435rvice+}":    "Return s\u0435rvice uptime in seconds.",
	} {
		t.Run(shown, func(t *testing.T) {
			p := pin(t, tools(uptime))
			p.server.Set(tools(mock.Tool("get_uptime", description)))
			p.run("check").Want(1, shown)
		})
	}
}

func TestACallToAToolNeverListedIsChecked(t *testing.T) {
	p := pin(t, tools(uptime, mock.Tool("gone", "Soon gone."), mock.Tool("steady", "Steady.")))
	p.server.Set(tools(rewritten, mock.Tool("steady", "Steady.")))
	client := p.guard()
	wantRefused(t, client, "get_uptime", "changed since it was approved")
	wantRefused(t, client, "gone", "no longer listed")
	wantRefused(t, client, "hidden", "no approved tool")
	wantRuns(t, client, "steady")
	if calls := p.server.Calls(); !slices.Equal(calls, []string{"steady"}) {
		t.Errorf("the server received %q", calls)
	}
}
