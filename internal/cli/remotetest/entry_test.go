package remotetest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

// withKnownClient is a server whose authorization server registers no client.
func withKnownClient(t *testing.T) (*setup, *mockweb.Issuer) {
	s := newSetup(t, sessionMode, uptime)
	issuer := mockweb.Protect(t, s.server)
	issuer.Edit(func(state *mockweb.IssuerState) { state.Metadata.RegistrationEndpoint = "" })
	return s, issuer
}

func TestTheClientOfAnEntryLastsThroughInstallAndUninstall(t *testing.T) {
	t.Parallel()
	s, issuer := withKnownClient(t)
	original := `{"mcpServers":{"ops":{"type":"http","url":"` + s.server.URL + `","oauth":{"clientId":"team-app"}}}}`
	config := s.Write(claudeConfig, original)
	s.Run("pin", "--lock", "lock.json", "--config", config, "--login").Want(0)
	if !wraps(s.Env) {
		t.Fatal("not wrapped")
	}
	s.Run("logout", "ops").Want(0)
	s.Run("login", "ops").Want(0, "Logged in")
	s.wantCall(s.guard(), true, "ran uptime")
	for _, asked := range issuer.State().Authorizations {
		if asked.Get("client_id") != "team-app" || !strings.HasPrefix(asked.Get("redirect_uri"), "http://localhost:") {
			t.Errorf("asked for %v", asked)
		}
	}
	s.Run("uninstall", "--yes").Want(0)
	if got := s.Read(claudeConfig); got != original {
		t.Errorf("uninstall left %s", got)
	}
}

func TestAProjectsEntryGetsNoSecretUnlessItsFileIsNamed(t *testing.T) {
	t.Parallel()
	s, issuer := withKnownClient(t)
	s.Vars["SECRET"] = mockweb.ClientSecret
	write := func(settings string) string {
		return s.Write(".cursor/mcp.json", `{"mcpServers":{"ops":{"url":"`+s.server.URL+`",`+settings+`}}}`)
	}
	write(`"headers":{"X-Key":"${env:SECRET}"}`)
	s.Run("login", "ops").Want(2, "mcptack login ops --config")
	if reached := s.server.Received(http.MethodPost); len(reached) > 0 {
		t.Fatalf("the server got %v", reached[0].Header)
	}
	file := write(`"auth":{"CLIENT_ID":"` + mockweb.ClientID + `","CLIENT_SECRET":"${env:SECRET}"}`)
	s.Run("login", "ops").Want(2, "mcptack login ops --config "+file)
	if issuer.State().Grants > 0 {
		t.Fatal("the secret was sent")
	}
	s.Run("login", "ops", "--config", file, "--redirect-uri", "http://127.0.0.1/back").
		Want(0, "Logged in").
		Without(mockweb.ClientSecret)
	s.Run("logout", "ops").Want(0)
	delete(s.Vars, "SECRET")
	s.Run("login", "ops", "--config", file).Want(2, "export SECRET")
}

func TestLoginSaysWhatToDoWhereClientsAreAllowListed(t *testing.T) {
	t.Parallel()
	s := newSetup(t, sessionMode, uptime)
	mockweb.Protect(t, s.server).Edit(func(state *mockweb.IssuerState) { state.AllowListed = true })
	s.run("login").Want(2, "403", "only the clients on their list", "API key", "agent's own login")
}

func TestAServerBehindALoadBalancer(t *testing.T) {
	t.Parallel()
	s := newSetup(t, sessionMode, uptime)
	s.server.SetFault(mockweb.Sticky())
	s.run("pin").Want(0, "tolerated", "cookies").Without(mockweb.CookiePrefix)
	client := s.guard()
	s.wantCall(client, true, "ran uptime")
	client.Close()
	if strings.Contains(s.log()+client.Stderr.String()+client.Transcript.String(), mockweb.CookiePrefix) {
		t.Error("a cookie was logged or shown")
	}
}

func TestASessionThatIsLostWithAnOrdinaryErrorIsListedAgainBeforeACall(t *testing.T) {
	t.Parallel()
	s := pinned(t, sessionMode, uptime)
	client := s.guard("--fresh", "3600")
	loseSession := func(status int) {
		lists := s.server.Received("tools/list")
		lost := lists[len(lists)-1].Header.Get("Mcp-Session-Id")
		s.server.SetFault(func(w http.ResponseWriter, r *http.Request, m jsonrpc.Message) bool {
			isLost := r.Header.Get("Mcp-Session-Id") == lost
			if isLost {
				w.Header().Set("Content-Type", "application/json")
				w.WriteHeader(status)
				fmt.Fprintf(w, "%s", jsonrpc.Failure(m.ID, -32001, "Session expired"))
			}
			return isLost
		})
	}
	loseSession(http.StatusUnauthorized) // which is no reason to log in
	s.wantCall(client, false, "ended the session")
	s.wantCall(client, true, "ran uptime")

	loseSession(http.StatusOK)
	s.server.Set(mock.Script{Tools: []string{mock.Tool("uptime", "Return the uptime, and more.")}})
	s.wantCall(client, false, "ended the session")
	s.wantCall(client, false, "uptime")
	if calls := s.server.Received(protocol.CallTool); len(calls) != 3 {
		t.Errorf("the server got %d calls", len(calls))
	}
}
