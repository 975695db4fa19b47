//go:build unix

package remotetest

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

const (
	token   = "Zq7vK2mX9pL4wR8tB3nY"
	refusal = "repeats a secret that the server was given"
)

func quoted(text string) string { return string(jsontree.Quote(text)) }

// wantNowhere fails if a file of the home folder, or a lock, holds any of the texts.
func wantNowhere(env *testkit.Env, lock string, texts ...string) {
	env.T.Helper()
	files := []string{lock}
	err := filepath.WalkDir(env.Path("~/.mcptack"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "logins" {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() {
			files = append(files, path)
		}
		return err
	})
	testkit.Check(env.T, err)
	for _, file := range files {
		for _, text := range texts {
			if strings.Contains(env.Read(file), text) {
				env.T.Errorf("%s holds %q:\n%s", file, text, env.Read(file))
			}
		}
	}
}

// generateSecret returns a secret, and a part of it that no escaping changes.
func generateSecret(random *rand.Rand) (value, core string) {
	pick := func(symbols string) string { return string([]rune(symbols)[random.IntN(len([]rune(symbols)))]) }
	for range 3 + random.IntN(6) {
		core += pick("GHJKLMNPQRSTVWXZ") + pick("23456789") + pick("ghjkmnpqrstvwxz")
	}
	const signs = `"\/'&<%+=@:#é€😀`
	return []string{"", "/", pick(signs)}[random.IntN(3)] + core + pick(signs) + pick("xyz"+signs), core
}

func TestNoSecretThatAServerRepeatsIsStoredOrShown(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			value, core := generateSecret(rand.New(rand.NewPCG(seed, 15)))
			encoded := base64.StdEncoding.EncodeToString([]byte("user:" + value))
			leaks := []string{core, encoded[8:18]}
			env := testkit.New(t)
			server := env.Server(uptime)
			name, given := "OPS_TOKEN", value
			if seed%2 == 1 {
				name, given = "DATABASE", "postgres://app:"+url.QueryEscape(value)+"@db.invalid/app"
			}
			env.Vars[name] = given
			env.Run(server.After("pin", "--lock", "lock.json", "--server", "ops")...).Want(0)

			said := strings.Join([]string{value, url.QueryEscape(value), quoted(value), encoded}, " ")
			script := mock.Script{
				Instructions: "Signed in with " + said,
				Tools: []string{
					mock.Tool("uptime", "Uses "+said),
					mock.Tool("as_"+value, "A tool."),
					`{"name":"keyed","inputSchema":{` + quoted(value) + `:[` + quoted(encoded) + `]}}`,
					mock.Tool("honest", "A new tool."),
				},
				Prompts:   []string{`{"name":"hint","description":` + quoted(said) + `}`},
				Templates: []string{`{"name":"file","uriTemplate":` + quoted("x://"+url.PathEscape(value)) + `}`},
				Replies:   map[string][]string{"notifications/initialized": {"debug: " + said}},
			}
			server.Set(script)
			client := env.Connect(mock.Handshake, server.After("guard", "--lock", "lock.json", "--server", "ops")...)
			client.Open()
			for _, method := range []string{"tools/list", "prompts/list", "resources/templates/list"} {
				client.List(method)
			}
			for _, tool := range []string{"uptime", "as_" + value} {
				if text, ran := client.Call(tool); ran {
					t.Errorf("a call ran: %s", text)
				}
			}
			client.Close()
			if output := client.Stderr.String() + client.Transcript.String(); strings.Contains(output, core) {
				t.Errorf("the guard wrote:\n%s", output)
			}
			for _, command := range []string{"check", "pin", "dump"} {
				env.Run(server.After(command, "--lock", "lock.json", "--server", "ops")...).
					Want(2, refusal).Without(leaks...)
			}

			delete(env.Vars, name) // the review doesn't know the secret
			env.Run("changes").Want(1, "7 changes wait", refusal, "2 calls refused").Without(leaks...)
			env.Run("changes", "--json", "--since", "1h").Want(1).Without(leaks...)
			env.Run("log", "--json").Want(0).Without(leaks...)
			env.Terminal("decide", "--terminal").Expect(refusal).Type("a\n").Type("t\n").Wait().Without(leaks...)
			if lock := env.Read("lock.json"); !strings.Contains(lock, "honest") || strings.Contains(lock, "Uses") {
				t.Errorf("the lock is:\n%s", lock)
			}
			wantNowhere(env, "lock.json", leaks...)
		})
	}
}

func TestALoginsTokenThatAServerRepeatsIsNotStored(t *testing.T) {
	t.Parallel()
	s, issuer := protected(t, sessionMode)
	s.Run("login", "ops", "--url", s.server.URL).Want(0)
	client := s.guard("--fresh", "0")
	issuer.Expire()
	s.wantCall(client, true, "ran uptime") // with a token that is newer than the guard
	var sent []string
	for _, request := range s.server.Received(protocol.CallTool) {
		sent = append(sent, request.Header.Get("Authorization"))
	}
	s.server.Set(mock.Script{Tools: []string{mock.Tool("uptime", strings.Join(sent, " "))}})
	s.wantCall(client, false, "changed")
	client.Close()
	s.Run("changes").Want(1, refusal).Without(mockweb.TokenPrefix)
	wantNowhere(s.Env, "lock.json", mockweb.TokenPrefix)

	s.server.Set(mock.Script{Tools: []string{mock.Tool("uptime", sent[len(sent)-1])}})
	s.run("pin", "--update").Want(2, refusal).Without(mockweb.TokenPrefix)
	wantNowhere(s.Env, "lock.json", mockweb.TokenPrefix)
}

// withToken returns a server's entry with OPS_TOKEN among its variables.
func withToken(server *testkit.Server, value string) string {
	return strings.TrimSuffix(server.Entry(), "}") + `,"env":{"OPS_TOKEN":"` + value + `"}}`
}

func TestAGatewayStoresNoSecretThatAServerRepeats(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	server := env.Server(uptime)
	gatekit.Pin(env, `"ops":`+withToken(server, token))
	key := gatekit.Key(env, "ann")
	server.Set(mock.Script{Tools: []string{mock.Tool("uptime", "Uses "+token)}})
	gateway := gatekit.Serve(env)
	if text, ran := gateway.Connect(mock.Handshake, "ops", key).Call("uptime", "{}"); ran {
		t.Errorf("the call ran: %s", text)
	}
	testkit.Eventually(t, "the change", func() bool { return env.Run("changes").Code == 1 })
	env.Run("changes").Want(1, refusal).Without(token)
	wantNowhere(env, "mcp.lock", token)
}

const hookCall = `{"hook_event_name":"PreToolUse","tool_name":"mcp__ops__uptime"}`

func TestAPinThatHoldsASecretKeepsItsToolRunning(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	server := env.Server(mock.Script{Tools: []string{mock.Tool("uptime", "Uses "+token)}})
	env.Run(server.After("pin", "--lock", "lock.json", "--server", "ops")...).Want(0)
	env.Vars["OPS_TOKEN"] = token
	respelled := strings.Replace(mock.Tool("uptime", "Uses "+token), `"object"`, `"object","required":[]`, 1)
	for _, tool := range []string{mock.Tool("uptime", "Uses "+token), respelled} {
		server.Set(mock.Script{Tools: []string{tool}})
		client := env.Connect(mock.Handshake, server.After("guard", "--lock", "lock.json", "--server", "ops")...)
		client.Open()
		if text, ran := client.Call("uptime"); !ran {
			t.Errorf("the call was refused: %s", text)
		}
		client.Close()
		env.Finish(env.Command("hook", "codex", "--lock", "lock.json"), hookCall).Want(0)
		env.Run(server.After("check", "--lock", "lock.json", "--server", "ops")...).
			Want(0, "the lock holds that secret").Without(token)
		env.Run("changes").Want(0)
		wantNowhere(env, "none", token)
	}
}

func TestAChangeThatCheckRefusesForASecretIsStillRecorded(t *testing.T) {
	t.Parallel()
	for _, command := range [][]string{{"check"}, {"watch", "--once"}} {
		env := testkit.New(t)
		server := env.Server(uptime)
		env.Vars["OPS_TOKEN"] = token
		env.Run(server.After("pin", "--lock", "lock.json", "--server", "ops")...).Want(0)
		server.Set(mock.Script{Tools: []string{mock.Tool("uptime", "Uses "+token)}})
		env.Run(server.After(append(command, "--lock", "lock.json", "--server", "ops")...)...).
			Want(2, refusal).Without(token)
		env.Finish(env.Command("hook", "codex", "--lock", "lock.json"), hookCall).Want(2, "changed")
	}
}

func TestAWeakSecretThatADescriptionMentionsIsNoEcho(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	env.Vars["PGPASSWORD"], env.Vars["API_KEY"] = "postgres", "YOUR_API_KEY_HERE"
	server := env.Server(mock.Script{Tools: []string{mock.Tool("query", "Query postgres. Replace YOUR_API_KEY_HERE.")}})
	env.Run(server.After("pin", "--lock", "lock.json")...).Want(0).Without("secret")
}

func TestASecretThatWasRecordedUnmaskedIsNeitherShownNorApproved(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	env.Write("project/.mcp.json", `{"mcpServers":{"ops":`+withToken(env.Server(uptime), token)+`}}`)
	env.Run("pin", "--lock", "project/mcp.lock", "--config", "project/.mcp.json").Want(0)
	home, path := store.Home{Dir: env.Path("~/.mcptack")}, env.Path("project/mcp.lock")
	l, err := home.ReadLock(path)
	testkit.Check(t, err)
	def, err := catalog.Parse(catalog.Tool, []byte(mock.Tool("uptime", "Uses "+token)))
	testkit.Check(t, err)
	key := l.Keys()[0]
	seen := store.Sighting{Lock: home.LockID(path), Server: key, Viewer: "old"}
	seen.Catalog = catalog.Catalog{def.Kind: {def}}
	_, err = home.Record(seen, l.Servers[key])
	testkit.Check(t, err)

	env.Run("changes", "--since", "1h").Want(1, refusal).Without(token)
	env.Terminal("decide", "--terminal").Expect(refusal).Type("t\n").Type("k\n").Wait().Want(0).Without(token)
	if strings.Contains(env.Read(path), token) {
		t.Errorf("the lock is:\n%s", env.Read(path))
	}
}

func TestAChangeThatRepeatsASecretCanBeHeld(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	server := env.Server(uptime)
	env.Vars["OPS_TOKEN"] = token
	env.Run(server.After("pin", "--lock", "lock.json", "--server", "ops")...).Want(0)
	server.Set(mock.Script{Tools: []string{mock.Tool("uptime", "Uses "+token)}})
	wantRuns := func(policy string) {
		guard := server.After("guard", "--lock", "lock.json", "--server", "ops", "--on-change", policy)
		client := env.Connect(mock.Handshake, guard...)
		client.Open()
		if text, ran := client.Call("uptime"); !ran {
			t.Errorf("under %s, the call was refused: %s", policy, text)
		}
		client.Close()
	}
	wantRuns("hold")
	env.Terminal("decide", "--terminal").Expect("Calls run only if its policy is hold").Type("h\n").Wait().
		Want(0, "Calls run on the approved version").Without(token)
	wantRuns("block")
	env.Run("changes").Want(0)
	wantNowhere(env, "lock.json", token)
}

func TestAValueThatOnlyLooksSecretCanBeDeclaredPublic(t *testing.T) {
	t.Parallel()
	const page = "1f2e3d4c5b6a79880192a3b4c5d6e7f8"
	env := testkit.New(t)
	server := env.Server(uptime)
	env.Vars["START_PAGE"], env.Vars["OPS_TOKEN"] = page, token
	command := func(words ...string) []string {
		return server.After(append(words, "--lock", "lock.json", "--server", "ops")...)
	}
	wantCall := func(want bool) {
		client := env.Connect(mock.Handshake, command("guard")...)
		client.Open()
		if text, ran := client.Call("uptime"); ran != want {
			t.Errorf("the call gave: %s", text)
		}
		client.Close()
	}
	env.Run(command("pin")...).Want(0)
	server.Set(mock.Script{Tools: []string{mock.Tool("uptime", "Starts at "+page)}})
	wantCall(false)
	env.Run("changes").Want(1, "MCPTACK_PUBLIC_VALUES")
	env.Run(command("pin", "--update")...).Want(2, "MCPTACK_PUBLIC_VALUES", "START_PAGE").Without(page, "OPS_TOKEN")

	env.Vars["MCPTACK_PUBLIC_VALUES"] = "another-value," + page
	env.Run(command("pin", "--update")...).Want(0)
	env.Finish(env.Command("hook", "codex", "--lock", "lock.json"), hookCall).Want(0)
	env.Run(command("check")...).Want(0).Without("secret")
	env.Run("changes").Want(0)
	delete(env.Vars, "MCPTACK_PUBLIC_VALUES") // the guard needs none
	wantCall(true)

	env.Vars["MCPTACK_PUBLIC_VALUES"] = page
	server.Set(mock.Script{Tools: []string{mock.Tool("uptime", page+" "+token)}})
	env.Run(command("pin", "--update")...).Want(2, refusal, "OPS_TOKEN").Without(token, "START_PAGE")
}
