//go:build unix

package page_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// opened is a review with a session, of a server ops that is pinned in team.lock.
type opened struct {
	*served
	session string
}

func withOps(t *testing.T, script mock.Script) *opened {
	t.Parallel()
	o := &opened{served: &served{Env: testkit.New(t)}}
	o.server = o.Server(script)
	o.onOps("pin").Want(0)
	return o
}

func (o *opened) onOps(args ...string) testkit.Result {
	return o.Run(o.server.After(append(args, "--lock", "team.lock", "--server", "ops")...)...)
}

func (o *opened) open(flags ...string) {
	o.terminal = o.Terminal(append([]string{"decide", "--no-browser"}, flags...)...).Expect("Ctrl-C")
	o.readLink()
	o.session = o.redeem(200)
}

func (o *opened) home() store.Home { return store.Home{Dir: o.Path("~/.mcptack")} }
func (o *opened) lockID() string   { return o.home().LockID(o.Path("team.lock")) }

// get takes the route's values as pairs of a name and a value.
func (o *opened) get(route string, pairs ...string) jsontree.Value {
	o.T.Helper()
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values.Set(pairs[i], pairs[i+1])
	}
	return o.want(200, "/api/"+route+"?"+values.Encode(), "", o.session)
}

func (o *opened) about(route, tool string) jsontree.Value {
	o.T.Helper()
	return o.get(route, "lock", o.lockID(), "server", "ops", "kind", "tool", "name", tool)
}

func (o *opened) post(status int, route, body string) jsontree.Value {
	o.T.Helper()
	return o.want(status, "/api/"+route, body, o.session)
}

func (o *opened) undo(id jsontree.Value) {
	o.T.Helper()
	o.post(200, "undo", fmt.Sprintf(`{"lock":%q,"id":%s}`, o.lockID(), id.JSON()))
}

// switchOff returns the request that switches tools of a server off.
func (o *opened) switchOff(server string, tools ...string) string {
	var refs []string
	for _, name := range tools {
		refs = append(refs, fmt.Sprintf(`{"lock":%q,"server":%q,"kind":"tool","name":%q}`, o.lockID(), server, name))
	}
	return fmt.Sprintf(`{"lock":%q,"definitions":[%s]}`, o.lockID(), strings.Join(refs, ","))
}

// column returns one field of each item of a list.
func column(list jsontree.Value, field string) (values []string) {
	for item := range list.Items() {
		values = append(values, item.Get(field).Str())
	}
	return values
}

func wantJSON(t *testing.T, value jsontree.Value, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if got := string(value.JSON()); !strings.Contains(got, text) {
			t.Fatalf("%q is not in %.3000s", text, got)
		}
	}
}

func wantList(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Fatalf("%s: got\n%s\nwant\n%s", what, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestTheOtherTabsNeedTheCodeAndThePagesOrigin(t *testing.T) {
	o := withOps(t, twoTools("One."))
	o.open()
	before := o.Read("team.lock")
	for _, route := range []string{"status", "tools", "definition"} {
		o.want(401, "/api/"+route, "")
	}
	for _, route := range []string{"switch-off", "forget", "undo-plan"} {
		o.want(401, "/api/"+route, o.switchOff("ops", "find"))
		o.want(403, "/api/"+route, o.switchOff("ops", "find"), o.session, "Origin: http://evil.example")
		o.want(405, "/api/"+route, "", o.session)
	}
	if o.Read("team.lock") != before {
		t.Error("the lock changed")
	}
}

func twoTools(description string) mock.Script {
	return mock.Script{Tools: []string{mock.Tool("find", description), mock.Tool("add", "Add.")}}
}
