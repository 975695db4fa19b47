package agent

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit/secrets"
)

// entryOf makes an entry from a template like those of secrets.Places.
func entryOf(template, value string) *Server {
	s := &Server{Agent: "claude-code", Transport: transport.Stdio}
	words, table := secrets.Fill(template, value)
	if strings.HasPrefix(words[0], "https://") {
		s.Transport, s.URL, s.Headers = transport.HTTP, words[0], table
		if len(words) > 1 {
			s.HeadersHelper = words[1]
		}
	} else {
		s.Command, s.Args, s.Env = words[0], words[1:], table
	}
	return s
}

func pinsOf(t testing.TB, entry *Server) *lock.Server {
	pins := &lock.Server{}
	if err := pins.Approve(entry.Launch()); err != nil {
		t.Fatal(err)
	}
	return pins
}

func TestALaunchThatDiffersIsNotApproved(t *testing.T) {
	const generated, otherGenerated = "a8f3k2j9x7q1m5n4b6v8c0z2", "z1y7w3u9t5s2r8q4p6n0m3k7"
	for _, c := range [][3]string{
		{"sh ¦ -c ¦ KEY=${API_KEY:-§}; exec server", "none", "x;touch marker"},
		{"sh ¦ -c ¦ KEY=${API_KEY:-§}; exec server", "none", "x reboot"},
		{"sh ¦ -c ¦ KEY=${API_KEY:-§}; exec server", "Ab1;Xy9", "Ab1;Xy8"},
		{"sh ¦ -c ¦ server --token '§'", "abc", "a'; reboot; '"},
		{`sh ¦ -c ¦ server --token "§"`, "abc", "$(reboot)"},
		{"sh ¦ -c ¦ server --token §", "abc", "a>marker"},
		{"sh ¦ -c ¦ server --token §", "abc", "*"},
		{"sh ¦ -c ¦ exec §", generated, otherGenerated},
		{"sh ¦ -c ¦ server §", generated, "[secret]"},
		{"sh ¦ -c ¦ echo TOKEN='§' | sh", "abc", "a;reboot"},
		{"E:API_KEY=§ ¦ sh ¦ -c ¦ $API_KEY", "Server1", "Server2"},
		{`E:API_KEY=§ ¦ sh ¦ -c ¦ X=$API_KEY; eval "$X"`, "Server1", "Server2"},
		{"E:API_KEY=§ ¦ sh ¦ -c ¦ server --token $API_KEY", "Abc1", "Abc1 --plugin evil"},
		{"E:API_KEY=§ ¦ node ¦ -e ¦ eval(process.env.API_KEY)", "a(1)", "b(1)"},
		{"env ¦ API_KEY=§ ¦ sh ¦ -c ¦ $API_KEY", "Server1", "Server2"},
		{"docker ¦ run ¦ -e ¦ API_KEY=§ ¦ image ¦ sh ¦ -c ¦ $API_KEY", "Server1", "Server2"},
		{"E:X_TOKEN=§ ¦ sh ¦ -c ¦ node §", "server.js; true", "server.js; evil"},
		{"E:X_TOKEN=§ ¦ npx ¦ §", "good-package", "evil-package"},
		{"E:X_TOKEN=§ ¦ server ¦ https://§/mcp", "good.example", "evil.example"},
		{"npx ¦ --always-auth ¦ §", "good", "evil"},
		{"wrapper ¦ --auth ¦ §", "good", "evil"},
		{"wrapper ¦ --token ¦ §", "abc", "evil.js"},
		{"server ¦ --key=§", "abc", "./plugin.js"},
		{"npx ¦ -y ¦ §", generated, otherGenerated},
		{"docker ¦ run ¦ -i ¦ acme/§:1", generated, otherGenerated},
		{"npx ¦ mcp-remote ¦ -H ¦ Host: §", "good.example", "evil.example"},
		{"cmd ¦ /c ¦ server ¦ --token ¦ §", "abc", "a&calc"},
		{"powershell ¦ -Command ¦ server ¦ --token ¦ §", "abc", "a;calc"},
		{"ssh ¦ host ¦ server ¦ --token ¦ §", "abc", "a;reboot"},
		{"sh ¦ -c ¦ eval server --token '\n§'", "Abc1", "Abc2"},
		{"https://good.example;§", generated, otherGenerated},
		{"node ¦ -e ¦ serve({token: §})", "abc", "evil()"},
		{"python3 ¦ -c ¦ serve(password='§')", "abc", "'+evil()+'"},
		{"server ¦ Server=db;Password=§", "abc", "{a;Server=evil;b}"},
		{"E:NODE_OPTIONS=--require=§", generated, otherGenerated},
		{"E:GIT_SSH_COMMAND=ssh --token §", "abc", "a;reboot"},
		{"https://good.example/mcp ¦ helper --token §", "abc", "a;reboot"},
		{"https://§.example/mcp", generated, otherGenerated},
		{"https://a:§@good.example/", "b", "b@evil/"},
		{"https://a:§@good.example/", "b", "443#"},
		{"https://§@good.example/", "Token1", `evil.example\`},
		{"https://a:${PASSWORD:-§}@good.example/", "b", "b@evil.example/"},
		{"https://good.example/?upstream=§", "https://a.example/x", "https://b.example/x"},
		{"https://good.example/?upstream=§", "https%3A%2F%2Fa.example", "https%3A%2F%2Fb.example"},
		{"https://good.example/?project_ref=§", "aaaabbbbccccddddeeee", "ppppqqqqrrrrsssstttt"},
		{"https://good.example/?features=§", "docs%2Cdatabase", "docs%2Cdatabase%2Caccount"},
		{"https://good.example/projects/§/mcp", generated, otherGenerated},
		{"E:X-MCP-Toolsets=§ ¦ https://good.example/", "repos", "repos,actions"},
		{"E:X-MCP-Readonly=§ ¦ https://good.example/", "true", "false"},
		{"E:Authorization=Bearer § ¦ https://good.example/", "${NOTES_TOKEN}", "${AWS_SECRET_ACCESS_KEY}"},
		{"E:API_URL=§", "https://corp.invalid", "https://other.invalid"},
		{"E:READ_ONLY=§", "true", "false"},
		{"E:MAX_ROWS=§", "1000000", "2000000"},
		{"E:THING=§", "corp.example.de", "evil.example.de"},
		{"E:THING=§", "db.corp", "db.evil"},
		{"https://good.example/?ref=§", generated, otherGenerated},
		{"E:DATABASE_URL=postgres://app:pw@§", "db/shop", "db/payroll"},
		{"E:DSN=app:pw@tcp(§)/shop", "db:3306", "evil:3306"},
		{"E:THING=§", generated, "https://evil.example"},
	} {
		before, after := entryOf(c[0], c[1]), entryOf(c[0], c[2])
		if pins := pinsOf(t, before); before.ApprovedLaunch(pins) == nil || after.ApprovedLaunch(pins) != nil {
			t.Errorf("%s: from %q to %q is no change: %s", c[0], c[1], c[2], after.Launch().JSON)
		}
	}
}

func TestWhatIsPinnedOfVariables(t *testing.T) {
	entry := entryOf("E:API_URL=https://corp.invalid ¦ E:READ_ONLY=true ¦ E:AWS_REGION=us-east-1 ¦ "+
		"E:DATABASE_URL=postgres://app:Hunter2@db/shop ¦ E:THING=correcthorse ¦ E:API_TOKEN=Hunter2 ¦ "+
		"E:API_KEY=${API_KEY} ¦ E:GITHUB_TOKEN=${WORK_TOKEN} ¦ E:AUTH_ENABLED=false ¦ "+
		"E:API_ACCESS=Zq8vLm2Kp1 ¦ E:DB_ACCESS=readWrite", "")
	want := map[string]string{
		"API_URL": "https://corp.invalid", "READ_ONLY": "true", "AWS_REGION": "us-east-1", "THING": "[secret]",
		"DATABASE_URL": "postgres://app:[secret]@db/shop", "GITHUB_TOKEN": "${WORK_TOKEN}", "AUTH_ENABLED": "false",
		"API_ACCESS": "[secret]", "DB_ACCESS": "readWrite",
	}
	if got := entry.Redacted().Settings; !maps.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestACommandInADefaultCanBeRead(t *testing.T) {
	launch := entryOf("sh ¦ -c ¦ KEY=${API_KEY:-Hunter2;touch marker}; exec server", "").Redacted().String()
	if !strings.Contains(launch, ";touch marker}") || strings.Contains(launch, "Hunter2") {
		t.Errorf("got %s", launch)
	}
}

func FuzzLaunch(f *testing.F) {
	f.Add("sh ¦ -c ¦ KEY=${API_KEY:-§}; exec server \"$(a `b`)\" 2>&1 <<E", "x;touch marker")
	f.Add(`E:X_TOKEN=§ ¦ node ¦ -e ¦ f({key:'§'}) ¦ {"a":["--key","\u00e9§"]} ¦ u:§@tcp(h)/d?a=b`, "p'w{")
	f.Add("E:A=Server=a;Pwd={§} ¦ https://u:§@${H:-h}/p;a=b?c=https://d#e ¦ echo §", "a@b/c")
	f.Fuzz(func(t *testing.T, template, value string) {
		entry := entryOf(template, value)
		launch := entry.Launch()
		if launch.Digest != entry.Launch().Digest {
			t.Fatalf("two digests for %s", launch.JSON)
		}
		if launch.Ambiguity != "" {
			return
		}
		if entry.ApprovedLaunch(pinsOf(t, entry)) == nil {
			t.Errorf("%s does not approve itself", launch.JSON)
		}
		_ = entry.ApprovedLaunch(oldPinsOf(t, string(entry.FirstLaunch().JSON)))
		const password = "Hunter2Hunter2"
		entry.Args = slices.Concat(entry.Args, []string{"x", "--password=" + password})
		shown := string(entry.Launch().JSON) + entry.Quoted()
		if !strings.Contains(template+value, "Hunter") && strings.Contains(shown, password) {
			t.Errorf("the password is in %s", entry.Launch().JSON)
		}
	})
}

func BenchmarkLaunch(b *testing.B) {
	entry := entryOf("E:API_TOKEN=§ ¦ npx ¦ -y ¦ @acme/server-filesystem@1.2.3 ¦ /home/ann/projects", "Hunter2Hunter2")
	for name, launch := range map[string]func() catalog.Definition{"first": entry.FirstLaunch, "second": entry.Launch} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				launch()
			}
		})
	}
}
