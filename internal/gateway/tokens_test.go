package gateway_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestTokensWorkWithGroupsAsTeams(t *testing.T) {
	env, _ := local(t, mock.Handshake)
	issuer := gatekit.NewIssuer(t)
	env.Run("gateway", "disable", "ops/delete", "--team", "support").Want(0)
	g := gatekit.Serve(env, "--oidc-issuer", issuer.URL, "--oidc-audience", gatekit.Audience,
		"--public-url", "https://mcp.example.com")

	reply := g.Caller(mock.Handshake, "ops", issuer.Token(gatekit.Claims{"aud": "other"})).Open()
	want(t, "another audience", reply.Status, http.StatusUnauthorized)
	contains(t, reply.Header.Get("WWW-Authenticate"),
		`resource_metadata="https://mcp.example.com/.well-known/oauth-protected-resource/mcp/ops"`)
	_, metadata := g.Get("/.well-known/oauth-protected-resource/mcp/ops")
	contains(t, metadata, `"resource": "https://mcp.example.com/mcp/ops"`)
	contains(t, metadata, issuer.URL)

	support := []string{"staff", "support"}
	alice := g.Connect(mock.Handshake, "ops", issuer.Token(gatekit.Claims{"groups": support}))
	want(t, "alice's tools", alice.Tools(), "read write")
	want(t, "a key's tools", g.Connect(mock.Handshake, "ops", gatekit.Key(env, "bob")).Tools(), "read write delete")

	// A renewed token goes on in the same session, and its stream ends with it.
	shortLived := issuer.Token(gatekit.Claims{"groups": support, "exp": time.Now().Unix() + 6})
	renewed := g.Caller(mock.Handshake, "ops", shortLived)
	renewed.Session = alice.Session
	testkit.Eventually(t, "the stream to end", renewed.Listen().Ended)
	want(t, "an expired token", renewed.Request("ping", `{}`).Status, http.StatusUnauthorized)
	runs(t, alice, "read")
	call := gatekit.Entries(env, "--caller", "alice", "--tool", "read")[0]
	want(t, "the credential in the log", call.Get("credential").Str(), "oidc")
}
