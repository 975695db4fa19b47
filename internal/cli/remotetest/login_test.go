package remotetest

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/matrix"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

func protected(t *testing.T, mode mockweb.Mode) (*setup, *mockweb.Issuer) {
	s := pinned(t, mode, uptime)
	return s, mockweb.Protect(t, s.server)
}

func TestLoginAndLogout(t *testing.T) {
	eachMode(t, func(t *testing.T, mode mockweb.Mode) {
		s, issuer := protected(t, mode)
		s.Write("~/.cursor/mcp.json", `{"mcpServers":{"ops":{"url":"`+s.server.URL+`"}}}`)
		s.run("check").Want(2, "not checked: needs login", "mcptack login ops")
		if len(issuer.State().Authorizations) > 0 {
			t.Fatal("a browser opened unasked")
		}
		s.Run("login", "ops").
			Want(0, "Logged in to ops", "with the scopes read", "only you can read").
			Without(mockweb.TokenPrefix)
		s.run("check").Want(0)
		client := s.guard()
		s.wantCall(client, true, "ran uptime")

		s.Run("logout", "ops").Want(0, "revoked")
		if issuer.LiveTokens() > 0 {
			t.Error("tokens are still live")
		}
		s.wantCall(client, false, "needs login")
		s.Run("logout", "ops").Want(0, "no login")
		s.Run("login", s.server.URL, "--json").Want(0, `"loggedIn": true`, `"storage": "file"`)
		s.wantCall(client, true, "ran uptime")
		client.Close()
		if strings.Contains(s.log()+client.Stderr.String()+client.Transcript.String(), mockweb.TokenPrefix) {
			t.Error("a token was logged or shown")
		}
	})
}

func TestGuardsShareOneRefresh(t *testing.T) {
	s, issuer := protected(t, sessionMode)
	s.run("login").Want(0)
	var clients []*testkit.Client
	for range 5 {
		clients = append(clients, s.guard())
	}
	for round := 1; round <= 3; round++ {
		issuer.Expire()
		var ids []jsonrpc.ID
		for _, client := range clients {
			ids = append(ids, client.Send(protocol.CallTool, `{"name":"uptime"}`))
		}
		for i, client := range clients {
			if text, ok := testkit.Outcome(client.Answer(ids[i])); !ok {
				t.Fatal(text)
			}
		}
		if state := issuer.State(); state.Refreshes != round || state.Reuse > 0 {
			t.Fatalf("round %d: %d refreshes, %d with a spent token", round, state.Refreshes, state.Reuse)
		}
	}
}

func TestWiderScope(t *testing.T) {
	s, issuer := protected(t, statelessMode)
	s.Vars["BROWSER"] += " %s"
	s.run("check", "--login").Want(0)
	issuer.Edit(func(state *mockweb.IssuerState) { state.CallScope = "write" })
	client := s.guard()
	s.wantCall(client, false, "wider scope")
	s.run("login").Want(0, "read, write")
	s.wantCall(client, true, "ran uptime")

	issuer.Edit(func(state *mockweb.IssuerState) { state.CallScope = "admin" })
	s.wantCall(s.guard("--login"), true, "ran uptime")
	if asked := issuer.State().Authorizations; len(asked) != 3 || asked[2].Get("scope") != "read write admin" {
		t.Errorf("asked for %v", asked)
	}
}

func TestLoginOptionsAndMistakes(t *testing.T) {
	s := newSetup(t, statelessMode, uptime)
	s.run("login").Want(0, "answers without a login")
	issuer := mockweb.Protect(t, s.server)
	issuer.Edit(func(state *mockweb.IssuerState) { state.Metadata.RegistrationEndpoint = "" })
	s.run("login").Want(2, "--client-id")
	s.run("login", "--client-id", mockweb.ClientID).Want(2, "invalid_client")
	s.run("login", "--client-id", mockweb.ClientID, "--client-secret-env", "SECRET").Want(2, "SECRET", "not set")
	s.run("login", "--client-metadata-url", "http://example.com/client.json").Want(2, "https://")
	s.run("check", "--client-id", mockweb.ClientID).Want(2)
	s.Vars["SECRET"] = mockweb.ClientSecret
	s.run("login", "--client-id", mockweb.ClientID, "--client-secret-env", "SECRET").
		Want(0).
		Without(mockweb.ClientSecret)
	s.run("dump").Want(0, "uptime")
	s.run("dump", "--home", "other").Want(2, "mcptack login ops --url URL --home other")

	s.Write("mcp.json", `{"mcpServers":{"local":{"command":"true"}}}`)
	s.Run("login", "local", "--config", "mcp.json").Want(2, "local server")
	s.Run("login", "absent").Want(2, "--url")
	s.Run("login").Want(2, "name the server")
}

func TestServerThatMovedToAnotherIssuerNeedsALogin(t *testing.T) {
	s, first := protected(t, statelessMode)
	s.run("login").Want(0)
	second := mockweb.Protect(t, s.server)
	s.run("check").Want(2, "needs login")
	s.run("check", "--login").Want(0)
	if second.State().Registrations != 1 || len(first.State().Authorizations) != 1 {
		t.Errorf("the first issuer saw %+v, and the second %+v", first.State(), second.State())
	}
}

func TestLoginNeededOnlyForListsReadsTheSame(t *testing.T) {
	s := pinned(t, sessionMode, uptime)
	s.server.SetFault(mockweb.On("prompts/list", -1, page(401, "text/plain", "")))
	s.run("check", "--json").Want(2, "not checked: needs login")
}

func TestWatchUsesTheLoginOfItsHome(t *testing.T) {
	s, issuer := protected(t, statelessMode)
	watch := []string{"--once", "--home", "own"}
	s.run("watch", watch...).Want(2, "needs login")
	s.run("login", "--home", "own").Want(0)
	s.run("watch", watch...).Want(0)
	issuer.Expire()
	s.server.Set(matrix.Approved(s.era))
	s.run("watch", watch...).Want(1, "ops")
}
