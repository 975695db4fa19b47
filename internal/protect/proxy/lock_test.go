package proxy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/matrix"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestARunningGuardObeysTheLock(t *testing.T) {
	for _, era := range mock.Eras {
		t.Run(string(era), func(t *testing.T) {
			p := pin(t, mock.Script{Era: era, Tools: []string{uptime}})
			original := p.Read("lock")
			p.server.Set(mock.Script{Era: era, Tools: []string{rewritten}})
			client := p.guard()
			if era == mock.Stateless {
				client.Send(protocol.Listen, `{"notifications":{"toolsListChanged":true}}`)
			}
			client.List("tools/list")
			wantRefused(t, client, "get_uptime", "changed")

			p.run("pin", "--update").Want(0)
			notice := client.Notified("notifications/tools/list_changed")
			id := notice.Body.Object("_meta").Get(protocol.MetaSubscription)
			if (string(id) == "2") != (era == mock.Stateless) {
				t.Errorf("the notification has subscription id %q", id)
			}
			if listed := client.List("tools/list"); listed[0] != rewritten {
				t.Errorf("after approval, listed %q", listed)
			}
			wantRuns(t, client, "get_uptime")

			p.Write("lock", original)
			if _, ok := client.Call("get_uptime"); ok {
				t.Error("the call ran after its approval was withdrawn")
			}
		})
	}
}

func TestWithoutAUsableLockTheGuardAnswersAndRefuses(t *testing.T) {
	for reason, damage := range map[string]func(p pinned){
		"there is no lock":       func(p pinned) { testkit.Check(p.T, os.Remove(p.Path("lock"))) },
		"ends too early":         func(p pinned) { p.Write("lock", p.Read("lock")[:100]) },
		"merge conflict markers": func(p pinned) { p.Write("lock", "<<<<<<< "+matrix.Unapproved+"\n"+p.Read("lock")) },
		"no approved tool":       func(p pinned) { p.Write("lock", `{"version":1,"servers":{}}`) },
		"newer mcptack": func(p pinned) {
			p.Write("lock", strings.Replace(p.Read("lock"), `"version": 1`, `"version": 99`, 1))
		},
	} {
		t.Run(reason, func(t *testing.T) {
			p := pin(t, mock.Script{Instructions: matrix.Unapproved, Tools: []string{rewritten}})
			damage(p)
			client := p.guard()
			if listed := client.List("tools/list"); len(listed) > 0 {
				t.Errorf("listed %q", listed)
			}
			wantRefused(t, client, "get_uptime", reason)
			if calls := p.server.Calls(); len(calls) > 0 {
				t.Errorf("the server received %q", calls)
			}
		})
	}
}

func TestALostOrSpoiledCacheChangesNothing(t *testing.T) {
	p := pin(t, tools(uptime, mock.Tool("steady", "Steady.")))
	p.server.Set(tools(rewritten, mock.Tool("steady", "Steady.")))
	caches, err := filepath.Glob(p.Path("~/.mcptack/cache/*"))
	if err != nil || len(caches) != 1 {
		t.Fatalf("caches: %q, %v", caches, err)
	}
	whole := p.Read(caches[0])
	edited := strings.Replace(whole, `":[`, `":[1`, 1) // the server now starts elsewhere in the lock
	if edited == whole {
		t.Fatalf("found no offset to edit in %s", whole)
	}
	for _, spoiled := range []string{"", whole[:len(whole)-9], edited} {
		p.Write(caches[0], spoiled)
		client := p.guard()
		client.List("tools/list")
		wantRefused(t, client, "get_uptime", "changed")
		wantRuns(t, client, "steady")
	}
}

func TestGuardsShareOneHomeAndLogNoArguments(t *testing.T) {
	const guards, calls = 8, 20
	p := pin(t, tools(uptime, mock.Tool("steady", "Steady.")))
	p.server.Set(tools(rewritten, mock.Tool("steady", "Steady.")))
	var clients []*testkit.Client
	for range guards {
		clients = append(clients, p.guard())
	}
	for range calls {
		for _, client := range clients {
			client.Send(protocol.CallTool, `{"name":"steady","arguments":{"note":"PRIVATE"}}`)
			client.Send(protocol.CallTool, `{"name":"get_uptime","arguments":{"note":"PRIVATE"}}`)
		}
	}
	for _, client := range clients {
		client.Close()
	}

	home := store.Home{Dir: p.Path("~/.mcptack")}
	events := map[store.Event]int{}
	for entry, err := range home.ReadLog(store.LogQuery{}) {
		testkit.Check(t, err)
		events[entry.Event]++
	}
	everyCall := events[store.EventAllowed] == guards*calls && events[store.EventRefused] == guards*calls
	if !everyCall || events[store.EventChanged] != 1 {
		t.Errorf("the log holds %v", events)
	}
	log := p.Read("~/.mcptack/log/log.jsonl")
	if strings.Contains(log, "PRIVATE") || strings.Contains(log, "ran steady") {
		t.Error("the log holds an argument or a result")
	}
	sightings, err := home.Sightings(home.LockID(p.Path("lock")), "ops")
	if err != nil || len(sightings) != 2 {
		t.Fatalf("want the probe's sighting and the client's, got %v, %v", sightings, err)
	}
}

func TestAHomeThatCannotBeWrittenChangesNoDecision(t *testing.T) {
	p := pin(t, tools(uptime, mock.Tool("steady", "Steady.")))
	p.server.Set(tools(rewritten, mock.Tool("steady", "Steady.")))
	client := p.guard("--home", p.Write("a-file", ""))
	wantRuns(t, client, "steady")
	wantRefused(t, client, "get_uptime", "changed")
	client.Close()
	if strings.Count(client.Stderr.String(), "cannot record") != 1 {
		t.Errorf("want one warning, got %q", client.Stderr.String())
	}
}
