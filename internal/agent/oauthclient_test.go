package agent

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/mcptack/mcptack/internal/mcp/oauth"
)

// oauthIn writes one settings file in a new home folder, and returns what its one server says about signing in.
func oauthIn(t *testing.T, file, text string) oauth.Entry {
	t.Helper()
	m := &Machine{Home: t.TempDir(), Dir: t.TempDir(), OS: "linux", Env: []string{"SECRET=s"}}
	path := m.home(file)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	found := m.Discover(All()...)
	if len(found.Servers) != 1 {
		t.Fatalf("%s: found %v, with the problems %v", file, found.Servers, found.Problems)
	}
	entry, _ := found.Servers[0].OAuth(m)
	return entry
}

func TestOAuthClientInEachAgentsSpelling(t *testing.T) {
	servers := func(table, settings string) string {
		return `{"` + table + `":{"chat":{"type":"http","url":"https://example.com/mcp",` + settings + `}}}`
	}
	scopes := []string{"a", "b"}
	for _, test := range []struct {
		file, text string
		want       oauth.Entry
	}{
		{
			".claude.json",
			servers("mcpServers", `"oauth":{"clientId":"id","callbackPort":9001,"scopes":"a b","authServerMetadataUrl":"https://m"}`),
			oauth.Entry{
				ClientID: "id", RedirectURI: "http://localhost:9001/callback", Scopes: scopes,
				IssuerMetadataURL: "https://m",
			},
		},
		{".claude.json", servers("mcpServers", `"oauth":{"scopes":"a b"}`), oauth.Entry{Scopes: scopes}},
		{
			".gemini/settings.json",
			servers("mcpServers", `"oauth":{"clientId":"id","clientSecret":"$SECRET","scopes":["a","b"],"audiences":["x"],"authorizationUrl":"https://a","tokenUrl":"https://t"}`),
			oauth.Entry{
				ClientID: "id", ClientSecret: "s", RedirectURI: "http://localhost/oauth/callback", Scopes: scopes,
				Audience: "x", AuthorizationURL: "https://a", TokenURL: "https://t",
			},
		},
		{
			".config/opencode/opencode.json",
			servers("mcp", `"oauth":{"clientId":"id","clientSecret":"{env:SECRET}","scope":"a b"}`),
			oauth.Entry{
				ClientID: "id", ClientSecret: "s", Scopes: scopes,
				RedirectURI: "http://127.0.0.1:19876/mcp/oauth/callback",
			},
		},
		{
			".config/opencode/opencode.json",
			servers("mcp", `"oauth":{"redirectUri":"http://localhost:1/x","callbackPort":2}`),
			oauth.Entry{RedirectURI: "http://localhost:1/x"},
		},
		{".config/opencode/opencode.json", servers("mcp", `"oauth":false`), oauth.Entry{}},
		{
			".cursor/mcp.json",
			servers("mcpServers", `"auth":{"CLIENT_ID":"id","CLIENT_SECRET":"${env:SECRET}","scopes":["a","b"]}`),
			oauth.Entry{
				ClientID: "id", ClientSecret: "s", RedirectURI: "http://localhost:8787/callback", Scopes: scopes,
			},
		},
		{
			".config/Code/User/mcp.json",
			servers("servers", `"oauth":{"clientId":"id"}`),
			oauth.Entry{ClientID: "id", RedirectURI: "http://127.0.0.1:33418/"},
		},
		{
			".kiro/settings/mcp.json",
			servers("mcpServers", `"oauth":{"clientId":"id","redirectUri":"127.0.0.1:7778"},"oauthScopes":["a","b"]`),
			oauth.Entry{ClientID: "id", RedirectURI: "http://127.0.0.1:7778", Scopes: scopes},
		},
		{
			".copilot/mcp-config.json",
			servers("mcpServers", `"oauthClientId":"id","auth":{"redirectPort":9001}`),
			oauth.Entry{ClientID: "id", RedirectURI: "http://127.0.0.1:9001/"},
		},
		{
			".cline/data/settings/cline_mcp_settings.json",
			servers("mcpServers", `"oauthClient":{"clientId":"id"}`),
			oauth.Entry{ClientID: "id", RedirectURI: "http://127.0.0.1:1456/mcp/oauth/callback"},
		},
		{
			".config/goose/config.yaml",
			"extensions:\n  chat:\n    type: streamable_http\n    uri: https://example.com/mcp\n    client_id: id\n    client_secret_key: SECRET\n",
			oauth.Entry{ClientID: "id", ClientSecret: "s", RedirectURI: "http://127.0.0.1/oauth_callback"},
		},
	} {
		if got := oauthIn(t, test.file, test.text); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s:\n got %+v\nwant %+v", test.file, got, test.want)
		}
	}
}

// The URIs are those that `codex mcp login` sent.
func TestOAuthRedirectOfCodex(t *testing.T) {
	const (
		server = "[mcp_servers.chat]\nurl = 'http://127.0.0.1:8101/mcp'\noauth.client_id = 'id'\n"
		usual  = "http://127.0.0.1:9001/callback/muQtwyk0XOAE"
	)
	for text, want := range map[string][2]string{
		server + "oauth.callback_port = 9001": {usual},
		server + "oauth.callback_port = 9001\noauth.callback_url = 'http://localhost:9001/cb'": {
			usual, "http://localhost:9001/cb",
		},
		"mcp_oauth_callback_port = 9002\nmcp_oauth_callback_url = 'http://localhost:9002/g'\n" + server: {
			"http://localhost:9002/g/muQtwyk0XOAE",
		},
	} {
		entry := oauthIn(t, ".codex/config.toml", text)
		if got := [2]string{entry.RedirectURI, entry.IssuerBoundRedirectURI}; got != want {
			t.Errorf("%s\ngot %q, want %q", text, got, want)
		}
	}
}

func TestAnOAuthClientIsFilledInFromTheAgentsOwnVariables(t *testing.T) {
	const state = `{"env": {"APP": "id"}, "mcpServers": {"chat": {"url": "https://example.com/mcp",
		"oauth": {"clientId": "${APP}"}}}}`
	if entry := oauthIn(t, ".claude.json", state); entry.ClientID != "id" || entry.Unresolved != nil {
		t.Errorf("got %+v", entry)
	}
}
