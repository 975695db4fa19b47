package oauth_test

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/mcp/oauth"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

// lastAsked returns the latest authorization request, with the port taken out of its redirect URI.
func (w *world) lastAsked() (request url.Values, clientAndRedirect string) {
	all := w.issuer.State().Authorizations
	request = all[len(all)-1]
	redirect, _ := url.Parse(request.Get("redirect_uri"))
	return request, request.Get("client_id") + " " + redirect.Hostname() + redirect.Path
}

func TestFlagsWinOverTheEntryAndAreRemembered(t *testing.T) {
	w := newWorld(t)
	first := oauth.Entry{ClientID: "first", RedirectURI: "http://localhost/one"}
	second := oauth.Entry{ClientID: mockweb.ClientID, RedirectURI: "http://127.0.0.1"}
	unresolved := oauth.Entry{Unresolved: errors.New("a variable is not set")}
	for i, step := range []struct {
		signIn oauth.SignIn
		want   string
	}{
		{oauth.SignIn{Entry: first}, "first localhost/one"},
		{oauth.SignIn{}, "first localhost/one"},
		{oauth.SignIn{Entry: second, ClientSecret: mockweb.ClientSecret}, "known-client 127.0.0.1"},
		{oauth.SignIn{Entry: second}, "known-client 127.0.0.1"}, // with the secret of last time
		{oauth.SignIn{Entry: unresolved}, "known-client 127.0.0.1"},
		{oauth.SignIn{Entry: first, RedirectURI: "http://localhost/two"}, "first localhost/two"},
		{oauth.SignIn{Entry: first}, "first localhost/two"},
		{oauth.SignIn{Entry: first, ClientID: "own", CallbackHost: "127.0.0.1"}, "own 127.0.0.1/callback"},
		{oauth.SignIn{Entry: first}, "own 127.0.0.1/callback"},
	} {
		w.login(step.signIn)
		if _, got := w.lastAsked(); got != step.want {
			t.Errorf("step %d: asked as %q, want %q", i+1, got, step.want)
		}
	}
}

func TestEntryChoosesTheAuthorizationServer(t *testing.T) {
	for _, byEndpoints := range []bool{false, true} {
		w := newWorld(t)
		w.issuer.Edit(func(s *mockweb.IssuerState) {
			s.Resource.AuthorizationServers = nil
			s.Resource.Resource = "api://chat"
			s.Metadata.CodeChallengeMethodsSupported = nil
		})
		entry := oauth.Entry{
			ClientID: mockweb.ClientID, ClientSecret: mockweb.ClientSecret,
			Resource: "api://chat", Audience: "chat", Scopes: []string{"write"},
			RedirectURI: "http://localhost/plain", IssuerBoundRedirectURI: "http://localhost/bound",
		}
		want := "known-client localhost/bound"
		if byEndpoints {
			metadata := w.issuer.State().Metadata
			entry.AuthorizationURL, entry.TokenURL = metadata.AuthorizationEndpoint, metadata.TokenEndpoint
			want = "known-client localhost/plain"
		} else {
			entry.IssuerMetadataURL = w.issuer.URL + "/.well-known/openid-configuration"
		}
		w.login(oauth.SignIn{Entry: entry})
		request, got := w.lastAsked()
		if got != want || request.Get("scope") != "write" || request.Get("audience") != "chat" {
			t.Errorf("asked as %q for %v", got, request)
		}
		a := w.authorizer(nil)
		if retry, err := w.unauthorized(a, w.token(a)); !retry {
			t.Errorf("no refresh: %v", err)
		}
	}
}

func TestEntryCannotLeadAwayFromItsServerOrThisMachine(t *testing.T) {
	w := newWorld(t)
	untrusted := errors.New("it is the project's")
	metadata := w.issuer.State().Metadata
	for want, entries := range map[string][]oauth.Entry{
		untrusted.Error(): {
			{Untrusted: untrusted, Resource: "https://other.invalid"},
			{Untrusted: untrusted, Audience: "other"},
			{Untrusted: untrusted, IssuerMetadataURL: w.issuer.URL + "/.well-known/openid-configuration"},
			{Untrusted: untrusted, AuthorizationURL: metadata.AuthorizationEndpoint, TokenURL: w.server.URL},
			{Untrusted: untrusted, AuthorizationURL: w.server.URL, TokenURL: metadata.TokenEndpoint},
		},
		"--redirect-uri": {
			{ClientID: "id", RedirectURI: "http://other.invalid/callback"},
			{ClientID: "id", RedirectURI: "cursor://localhost/callback"},
		},
		"https://": {{AuthorizationURL: metadata.AuthorizationEndpoint, TokenURL: "http://other.invalid/token"}},
	} {
		for _, entry := range entries {
			_, err := w.authorizer(&oauth.SignIn{Entry: entry}).Login(t.Context(), nil)
			if err == nil || !strings.Contains(err.Error(), want) || len(w.issuer.State().Authorizations) > 0 {
				t.Fatalf("%+v: got %v, want %q", entry, err, want)
			}
		}
	}
	w.login(oauth.SignIn{Entry: oauth.Entry{RedirectURI: "http://other.invalid/callback"}})
	if _, got := w.lastAsked(); got != "dynamic-client 127.0.0.1/callback" {
		t.Errorf("asked as %q", got)
	}
}
