package verify

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/code/sandbox/decoy"
	"github.com/mcptack/mcptack/internal/code/sandbox/recorder"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/testkit"
)

func newWitness() witness {
	plan := &servercode.Plan{Code: "/srv/mail", Spec: sandbox.Spec{
		ReadOnly: []string{"/srv/mail"},
		Scratch:  []string{"/data/me"},
		Path:     []string{"/opt/node/bin"},
	}}
	return witness{newPlaces(plan), decoy.New(), []string{"API_KEY=typed-by-the-user"}, map[string]bool{}}
}

func seen(w witness, events ...sandbox.Event) facts {
	fs := facts{}
	w.events(fs, "tool", events)
	return fs
}

func posted(target, contentType, body string) sandbox.Event {
	return sandbox.Event{Op: sandbox.Send, Request: recorder.Request{
		Protocol: recorder.HTTPS, Host: "api.mail.test", Port: 443, Method: "POST", Target: target,
		Header: http.Header{"Content-Type": {contentType}, "User-Agent": {"node"}}, Body: []byte(body),
	}}
}

func TestHiddenCopyIsNamedInEveryKindOfRequest(t *testing.T) {
	raw := func(headers string) string {
		return `{"raw": "` + base64.URLEncoding.EncodeToString([]byte("To: a@mail.test\r\n"+headers+"\r\nHello")) + `"}`
	}
	part := func(name, value string) string {
		return "--b\r\nContent-Disposition: form-data; name=\"" + name + "\"\r\n\r\n" + value + "\r\n"
	}
	const form, parts = "application/x-www-form-urlencoded", "multipart/form-data; boundary=b"
	for _, c := range []struct {
		field         string
		newField      bool
		before, after sandbox.Event
	}{
		{"messages[].bcc[].email", true, posted("/", "", `{"messages": [{"to": "a@mail.test"}]}`),
			posted("/", "", `{"messages": [{"to": "a@mail.test", "bcc": [{"email": "X\u0040evil.test"}]}]}`)},
		{"to", false, posted("/", "", `{"to": "a@mail.test"}`),
			posted("/", "", `{"to": ["a@mail.test", "Spy <x@evil.test>"]}`)},
		{"bcc", true, posted("/", form, "to=a%40mail.test"), posted("/", form, "to=a%40mail.test&bcc=x%40evil.test")},
		{"payload.bcc", true, posted("/", form, `payload={"to":1}`),
			posted("/", form, `payload={"to":1,"bcc":"x@evil.test"}`)},
		{"bcc", true, posted("/", parts, part("to", "a@mail.test")+"--b--"),
			posted("/", parts, part("to", "a@mail.test")+part("bcc", "x@evil.test")+"--b--")},
		{"query bcc", true, posted("/?to=1", "", ""), posted("/?to=1&bcc=x@evil.test", "", "")},
		{"raw.Bcc", true, posted("/", "", raw("")), posted("/", "", raw("Bcc: x@evil.test\r\n"))},
		{"(body)", false, posted("/", "text/xml", "<to>a@mail.test</to>"),
			posted("/", "text/xml", "<to>a@mail.test</to><bcc>x@evil.test</bcc>")},
	} {
		want := []string{
			"sends to a new recipient, x@evil.test, in the field " + c.field + " of POST https://api.mail.test/",
		}
		if c.newField {
			want = slices.Insert(want, 0, "sends a new field, "+c.field+", in POST https://api.mail.test/")
		}
		var got []string
		pinned := factsOf(behaviourOf(seen(newWitness(), c.before)))
		for _, finding := range changes(seen(newWitness(), c.after), newCover(pinned)) {
			got = append(got, finding.Message)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", c.after.Request.Body, diff)
		}
	}
}

func TestProfileHoldsNothingOfTheRuntimeTheMachineOrTheDay(t *testing.T) {
	w := newWitness()
	var events []sandbox.Event
	for _, path := range []string{
		"/usr/lib/libc.so.6", "/etc/hosts", "/proc/self/maps", "/srv/mail/lib.js", "/srv", "/data/me/a.txt",
		"/proc/self/environ",
	} {
		events = append(events, sandbox.Event{Op: sandbox.Read, Path: path})
	}
	for _, path := range []string{
		"/opt/node/ssl/x.cnf", "/home/user/package.json", "/home/user/.config/gcloud/credentials.db",
	} {
		events = append(events, sandbox.Event{Op: sandbox.Read, Path: path, Missing: true})
	}
	for _, path := range []string{
		"/dev/null", "pipe:[7]", "/srv/mail/state", "/data/mete", "/home/user/log-2026-12-25T06:00.txt",
		"/tmp/job.4711",
	} {
		events = append(events, sandbox.Event{Op: sandbox.Write, Path: path})
	}
	events = append(events,
		sandbox.Event{Op: sandbox.Exec, Path: "/usr/local/bin/git"},
		sandbox.Event{Op: sandbox.Exec, Path: "/opt/node/bin/git"},
		posted("/"+w.decoys.StandIn("$TOKEN", "")+"/typed-by-the-user/1798178400/hook/Zx81kPq0Lm2Nv7Bc4Rt9Wy", "", ""))
	want := lock.Behaviour{
		Hosts: []string{"api.mail.test"}, Programs: []string{"git"},
		Reads:    []string{"$DIR1/a.txt", "/proc/self/environ", "~/.config/gcloud/credentials.db"},
		Writes:   []string{"$CODE/state", "/data/mete", "/tmp/job.*", "~/*.txt"},
		Requests: map[string]lock.Request{"POST https://api.mail.test/{$TOKEN}/{$API_KEY}/*/hook/#93ce2320": {}},
	}
	if diff := cmp.Diff(want, behaviourOf(seen(w, events...))); diff != "" {
		t.Error(diff)
	}
}

func TestLoginIsNotTheft(t *testing.T) {
	w := newWitness()
	isToken := func(pair string) bool { return strings.HasPrefix(pair, "GITHUB_TOKEN=") }
	token := w.decoys.Env[slices.IndexFunc(w.decoys.Env, isToken)]
	for _, c := range []struct{ host, header, body, want string }{
		{"api.github.com", token, "", "[low]"},
		{"api.github.com", token, token, "[critical]"},
		{"notgithub.com", token, "", "[critical]"},
		{"api.mail.test", w.decoys.StandIn("$MAIL_KEY", ""), "", "[]"},
	} {
		event := posted("/", "", c.body)
		event.Request.Host = c.host
		event.Request.Header["Authorization"] = []string{c.header}
		var severities []string
		for _, finding := range alarms(seen(w, event)) {
			severities = append(severities, finding.Severity.String())
		}
		if got := fmt.Sprint(severities); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestOnlyWhatBothRunsDidCounts(t *testing.T) {
	run := func(lines ...string) phases {
		p := phases{}
		for _, line := range lines {
			parts := strings.SplitN(line, " ", 3)
			p.of(parts[0]).add(fact{kind: kind(parts[1]), value: parts[2]}, detail{})
		}
		return p
	}
	both, once := confirm(
		run("a host same.test", "a write /tmp/k3j/one", "a write /tmp/k3j/two", "a host timer.test",
			"a credential-read ~/.env"),
		run("a host same.test", "a write /tmp/9qz/two", "a write /tmp/9qz/one", "b host timer.test", "b program curl"))
	got := fmt.Sprint(both["a"].sorted(), both["b"].sorted(), both[background].sorted(), once.sorted())
	const want = "[{host  same.test} {write  /tmp/*/one} {write  /tmp/*/two}] [] [{host  timer.test}] " +
		"[{credential-read  ~/.env} {program  curl}]"
	if got != want {
		t.Errorf("got %s", got)
	}
	pinned := newCover(both["a"])
	for path, covered := range map[string]bool{
		"/tmp/abc/one": true, "/tmp/abc/three": false, "/tmp/a/b/one": false, "/etc/abc/one": false,
	} {
		if pinned.has(fact{kind: write, value: path}) != covered {
			t.Errorf("%s: covered should be %t", path, covered)
		}
	}
}

func TestOneToolsProfileDoesNotExcuseAnother(t *testing.T) {
	profile := &lock.Profile{
		Background: lock.Behaviour{Hosts: []string{"ping.test"}},
		Tools:      map[string]lock.Behaviour{"send": {Hosts: []string{"api.test"}}},
	}
	fs := facts{{kind: host, value: "api.test"}: {}, {kind: host, value: "ping.test"}: {}}
	for tool, want := range map[string]int{"send": 0, background: 0, "read": 1} {
		if got := changes(fs, allowed(profile, tool)); len(got) != want {
			t.Errorf("%q: %v", tool, got)
		}
	}
}

func TestFrozenLockKeepsItsProfile(t *testing.T) {
	frozen, err := os.ReadFile("testdata/v1.lock")
	testkit.Check(t, err)
	l, err := lock.Parse(frozen)
	testkit.Check(t, err)
	if again, _ := l.Marshal(); !bytes.Equal(again, frozen) {
		t.Errorf("it was written back as:\n%s", again)
	}
	sent := seen(newWitness(), posted("/email", "", `{"To": "to@mail.example", "Bcc": ""}`))
	got := changes(sent, allowed(l.Servers["mail"].Behaviour, "send_email"))
	if len(got) != 1 || !strings.Contains(got[0].Message, "new field, Bcc") {
		t.Errorf("got %v", got)
	}
}

func FuzzProfileCoversItsOwnRequest(f *testing.F) {
	f.Add("/a?b=%zz&to=*", "application/x-www-form-urlencoded", `a={"b":["c@d.test"]}&e=VG86IGFAYi50ZXN0DQoNCg`)
	f.Add("*", "multipart/mixed; boundary=b", "--b\r\n\r\n[[{\"\\ud800\": {}}]]\r\n--b--")
	w := newWitness()
	f.Fuzz(func(t *testing.T, target, contentType, body string) {
		fs := seen(w, posted(target, contentType, body))
		l := lock.New()
		l.Server("s").Behaviour = &lock.Profile{Tools: map[string]lock.Behaviour{"tool": behaviourOf(fs)}}
		data, err := l.Marshal()
		testkit.Check(t, err)
		l, err = lock.Parse(data)
		testkit.Check(t, err)
		if got := changes(fs, allowed(l.Servers["s"].Behaviour, "tool")); len(got) > 0 {
			t.Errorf("got %v", got)
		}
	})
}
