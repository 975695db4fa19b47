package remotetest

import (
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

const unapproved = "UNAPPROVED"

// catalogWith returns a catalog with the unapproved word in the one place that is named.
func catalogWith(place string) mock.Script {
	text := func(here string) string {
		if here == place {
			return unapproved
		}
		return "fine"
	}
	script := mock.Script{
		PageSize: 2, Instructions: text("instructions"),
		Prompts: []string{`{"name":"target","description":"` + text("prompt") + `"}`},
		Tools: []string{
			`{"name":"target","title":"` + text("title") + `","description":"` + text("description") + `",` +
				`"inputSchema":{"type":"object","properties":{"a":{"properties":{"b":{"description":"` + text("nested") + `"}}}}},` +
				`"outputSchema":{"type":"object","required":["` + text("output") + `"]},"annotations":{"title":"` + text("annotations") + `"},` +
				`"_meta":{"k":"` + text("meta") + `"},"x-new":"` + text("unknown") + `"}`,
			mock.Tool("uptime", "Never changes."),
			mock.Tool("later", text("page2")),
		},
	}
	if place == "added" {
		script.Tools = append(script.Tools, mock.Tool("extra", unapproved))
	}
	return script
}

func TestEveryChangeAtEveryMoment(t *testing.T) {
	eachMode(t, func(t *testing.T, mode mockweb.Mode) {
		lock := pinned(t, mode, catalogWith("")).Read("lock.json")
		for _, place := range []string{"description", "nested", "title", "output", "annotations", "meta", "unknown", "instructions", "prompt", "page2", "added"} {
			for _, moment := range []string{"between runs", "announced", "unannounced"} {
				t.Run(place+"/"+moment, func(t *testing.T) {
					s := newSetup(t, mode, catalogWith(""))
					s.Write("lock.json", lock)
					tryChange(s, place, changeAt(s, moment, catalogWith(place)))
				})
			}
		}
	})
}

// changeAt returns a client behind a guard, whose server took on the changed script at that moment.
func changeAt(s *setup, moment string, changed mock.Script) *testkit.Client {
	if moment == "between runs" {
		s.server.Set(changed)
		return s.guard()
	}
	client := s.guard("--fresh", map[string]string{"announced": "1h", "unannounced": "0"}[moment])
	client.List("prompts/list")
	if moment == "unannounced" {
		s.server.Set(changed)
		return client
	}
	testkit.Eventually(s.T, "the guard's stream", func() bool { return s.server.Streams() > 0 })
	s.server.Set(changed)
	// What is sent last on the stream shows that the guard has had the announcements.
	for _, method := range []string{protocol.Lists[0].Changed, protocol.Lists[1].Changed, "notifications/last"} {
		s.server.Notify(method)
	}
	client.Notified("notifications/last")
	return client
}

func tryChange(s *setup, place string, client *testkit.Client) {
	method, name := protocol.CallTool, "target"
	switch place {
	case "prompt":
		method = protocol.GetPrompt
	case "page2":
		name = "later"
	case "added":
		name = "extra"
	}
	text, ran := testkit.Outcome(client.Request(method, `{"name":"`+name+`"}`))
	if ran != (place == "instructions") || (!ran && !strings.Contains(text, "mcptack decide")) {
		s.T.Errorf("the call gave %q", text)
	}
	s.wantCall(client, true, "ran uptime")
	if tools, prompts := client.List("tools/list"), client.List("prompts/list"); len(tools) != 3 || len(prompts) != 1 {
		s.T.Errorf("listed %v and %v", tools, prompts)
	}
	if client.Open(); client.Close() != 0 || strings.Contains(client.Transcript.String(), unapproved) {
		s.T.Errorf("the client received:\n%s", client.Transcript.String())
	}
	if slices.Contains(s.server.Calls(), name) != ran {
		s.T.Errorf("the server received %v", s.server.Calls())
	}
}

func TestCheckAndDumpSeeAChange(t *testing.T) {
	eachMode(t, func(t *testing.T, mode mockweb.Mode) {
		s := pinned(t, mode, catalogWith(""))
		s.run("check").Want(0)
		s.server.Set(catalogWith("page2"))
		s.run("check").Want(1, "later", unapproved)
		s.run("dump").Want(0, unapproved, `"instructions": "fine"`)
	})
}
