package oauth_test

import (
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/mcptack/mcptack/internal/mcp/oauth"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

func TestMain(m *testing.M) { testkit.Main(m) }

type world struct {
	t      *testing.T
	server *mockweb.Server
	issuer *mockweb.Issuer
	store  oauth.Store
}

func newWorld(t *testing.T) *world {
	server := mockweb.New(t, mockweb.Modes[0], mock.Script{})
	return &world{t, server, mockweb.Protect(t, server), oauth.Store{Dir: filepath.Join(t.TempDir(), "logins")}}
}

func (w *world) authorizer(signIn *oauth.SignIn) *oauth.Authorizer {
	if signIn != nil && signIn.Visit == nil {
		signIn.Visit = func(page string, _ []string) { mockweb.Browse(page) }
	}
	a, err := oauth.New(oauth.Config{URL: w.server.URL, Store: w.store, Command: "mcptack login ops", SignIn: signIn})
	testkit.Check(w.t, err)
	return a
}

func (w *world) login(signIn oauth.SignIn) oauth.Summary {
	w.t.Helper()
	summary, err := w.authorizer(&signIn).Login(w.t.Context(), nil)
	testkit.Check(w.t, err)
	return summary
}

func (w *world) token(a *oauth.Authorizer) string {
	w.t.Helper()
	token, err := a.Token(w.t.Context())
	testkit.Check(w.t, err)
	return token
}

// challenge tells a that a request with the token sent was refused.
func (w *world) challenge(a *oauth.Authorizer, sent string, status int, authenticate string) (bool, error) {
	refusal := &http.Response{StatusCode: status, Header: http.Header{"Www-Authenticate": {authenticate}}}
	return a.Challenged(w.t.Context(), refusal, sent, false)
}

func (w *world) unauthorized(a *oauth.Authorizer, sent string) (bool, error) {
	return w.challenge(a, sent, http.StatusUnauthorized, "Bearer")
}

func TestEachKindOfClient(t *testing.T) {
	const document = "https://example.com/client.json"
	for want, signIn := range map[oauth.Registration]oauth.SignIn{
		oauth.Dynamic:          {},
		oauth.MetadataDocument: {MetadataURL: document},
		oauth.Preregistered:    {MetadataURL: document, ClientID: mockweb.ClientID, ClientSecret: mockweb.ClientSecret},
	} {
		w := newWorld(t)
		w.issuer.Edit(func(s *mockweb.IssuerState) { s.Metadata.ClientIDMetadataDocumentSupported = true })
		first, again := w.login(signIn), w.login(oauth.SignIn{})
		registered := w.issuer.State().Registrations > 0
		if first.Registration != want || again.Registration != want || registered != (want == oauth.Dynamic) {
			t.Errorf("%s: %+v, then %+v", want, first, again)
		}
		if info, err := os.Stat(first.File); err != nil || (runtime.GOOS != "windows" && info.Mode().Perm() != 0o600) {
			t.Errorf("the file: %v, %v", info, err)
		}
		a := w.authorizer(nil)
		if retry, err := w.unauthorized(a, w.token(a)); !retry || w.issuer.State().Refreshes != 1 {
			t.Errorf("%s: no refresh: %v", want, err)
		}
	}
}

func TestSignInRefuses(t *testing.T) {
	respond := func(edit func(url.Values)) func(*mockweb.IssuerState) {
		return func(s *mockweb.IssuerState) { s.Respond = edit }
	}
	for want, edit := range map[string]func(*mockweb.IssuerState){
		"another resource":       func(s *mockweb.IssuerState) { s.Resource.Resource += "-other" },
		"names no authorization": func(s *mockweb.IssuerState) { s.Resource.AuthorizationServers = nil },
		"does not match issuer":  func(s *mockweb.IssuerState) { s.Metadata.Issuer += "-other" },
		"--client-id":            func(s *mockweb.IssuerState) { s.Metadata.RegistrationEndpoint = "" },
		"PKCE with S256": func(s *mockweb.IssuerState) {
			s.Metadata.CodeChallengeMethodsSupported = []string{"plain"}
		},
		"another authorization server": respond(func(v url.Values) {
			v.Set("iss", v.Get("iss")+"/")
			v.Set("error", "unbelievable")
		}),
		"did not name itself": respond(func(v url.Values) { v.Del("iss") }),
		"access_denied":       respond(func(v url.Values) { v.Set("error", "access_denied") }),
	} {
		w := newWorld(t)
		w.issuer.Edit(edit)
		_, err := w.authorizer(&oauth.SignIn{}).Login(t.Context(), nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "unbelievable") {
			t.Errorf("got %v, want %q", err, want)
		}
		if w.issuer.State().Grants > 0 || w.token(w.authorizer(nil)) != "" {
			t.Errorf("%s: the code was used", want)
		}
	}
}

func TestCallbackIgnoresAWrongState(t *testing.T) {
	w := newWorld(t)
	w.login(oauth.SignIn{Visit: func(page string, _ []string) {
		parsed, _ := url.Parse(page)
		reply, err := http.Get(parsed.Query().Get("redirect_uri") + "?code=wrong&state=wrong")
		testkit.Check(t, err)
		_ = reply.Body.Close()
		if reply.StatusCode != http.StatusBadRequest {
			t.Errorf("status %d", reply.StatusCode)
		}
		mockweb.Browse(page)
	}})
}

func TestPreregisteredClientStaysWithItsIssuer(t *testing.T) {
	w := newWorld(t)
	w.login(oauth.SignIn{ClientID: mockweb.ClientID, ClientSecret: mockweb.ClientSecret})
	second := mockweb.Protect(t, w.server)
	_, err := w.authorizer(&oauth.SignIn{}).Login(t.Context(), nil)
	if err == nil || !strings.Contains(err.Error(), "was registered with") || len(second.State().Authorizations) > 0 {
		t.Errorf("got %v", err)
	}
}

func TestGuardsThatShareALoginRefreshItOnce(t *testing.T) {
	w := newWorld(t)
	w.login(oauth.SignIn{})
	var guards []*oauth.Authorizer
	for range 8 {
		guards = append(guards, w.authorizer(nil))
	}
	for round := 1; round <= 5; round++ {
		stale := w.token(guards[0])
		var group sync.WaitGroup
		for _, guard := range guards {
			group.Go(func() {
				if retry, err := w.unauthorized(guard, stale); !retry {
					t.Errorf("no new token: %v", err)
				}
			})
		}
		group.Wait()
		if state := w.issuer.State(); state.Refreshes != round || state.Reuse > 0 {
			t.Fatalf("round %d: %d refreshes, %d of a spent token", round, state.Refreshes, state.Reuse)
		}
	}
}

func TestTokenIsRefreshedBeforeItExpires(t *testing.T) {
	w := newWorld(t)
	w.issuer.Edit(func(s *mockweb.IssuerState) { s.Lifetime = 1 })
	w.login(oauth.SignIn{})
	a := w.authorizer(nil)
	first := w.token(a)
	testkit.Eventually(t, "a refresh", func() bool { return w.token(a) != first })
}

func TestOutageKeepsTheLoginAndRevocationEndsIt(t *testing.T) {
	w := newWorld(t)
	w.login(oauth.SignIn{})
	a := w.authorizer(nil)
	w.issuer.Edit(func(s *mockweb.IssuerState) { s.Down = true })
	_, err := w.unauthorized(a, w.token(a))
	if err == nil || errors.Is(err, oauth.ErrNeedsLogin) || !strings.Contains(err.Error(), "HTTP 503") {
		t.Errorf("during an outage: %v", err)
	}
	w.issuer.Edit(func(s *mockweb.IssuerState) { s.Down = false })
	if retry, err := w.unauthorized(a, w.token(a)); !retry {
		t.Errorf("after it: %v", err)
	}
	w.issuer.Revoke()
	for range 2 {
		_, err := w.unauthorized(a, w.token(a))
		if !errors.Is(err, oauth.ErrNeedsLogin) || strings.Contains(err.Error(), "words of") {
			t.Errorf("after revocation: %v", err)
		}
	}
	if reuse := w.issuer.State().Reuse; reuse != 1 {
		t.Errorf("the dead token was tried %d times", reuse)
	}
}

func TestWiderScopeWaitsForTheNextLogin(t *testing.T) {
	w := newWorld(t)
	w.login(oauth.SignIn{})
	a := w.authorizer(nil)
	_, err := w.challenge(a, w.token(a), http.StatusForbidden, `Bearer error="insufficient_scope", scope="write"`)
	if !errors.Is(err, oauth.ErrNeedsLogin) || strings.Contains(err.Error(), "write") {
		t.Errorf("got %v", err)
	}
	if scopes := w.login(oauth.SignIn{}).Scopes; strings.Join(scopes, " ") != "read write" {
		t.Errorf("then asked for %v", scopes)
	}
	if scopes := w.login(oauth.SignIn{Scopes: []string{"less"}}).Scopes; strings.Join(scopes, " ") != "less" {
		t.Errorf("told to narrow, asked for %v", scopes)
	}
}

func TestBrowserDoesNotKeepOpening(t *testing.T) {
	deny := func(v url.Values) { v.Set("error", "access_denied") }
	for want, respond := range map[int]func(url.Values){3: nil, 1: deny} {
		w := newWorld(t)
		w.issuer.Edit(func(s *mockweb.IssuerState) { s.Respond = respond })
		a := w.authorizer(&oauth.SignIn{})
		for range 6 {
			_, _ = w.challenge(a, w.token(a), http.StatusForbidden, `Bearer error="insufficient_scope"`)
		}
		if got := len(w.issuer.State().Authorizations); got != want {
			t.Errorf("opened %d times, want %d", got, want)
		}
	}
}

// memoryKeyring stands in for the system's.
type memoryKeyring struct {
	secrets map[string]string
	failure error
}

func (k *memoryKeyring) Get(account string) (string, error) { return k.secrets[account], k.failure }

func (k *memoryKeyring) Delete(account string) error {
	delete(k.secrets, account)
	return k.failure
}

func (k *memoryKeyring) Set(account, secret string) error {
	if k.failure == nil {
		k.secrets[account] = secret
	}
	return k.failure
}

func TestKeyringHoldsTheTokens(t *testing.T) {
	w := newWorld(t)
	ring := &memoryKeyring{secrets: map[string]string{}}
	w.store.Keyring = ring
	summary := w.login(oauth.SignIn{})
	running := w.authorizer(nil)
	if retry, err := w.unauthorized(running, w.token(running)); !retry || summary.File != "" || len(ring.secrets) != 1 {
		t.Fatalf("%v, %+v, %d entries", err, summary, len(ring.secrets))
	}
	files, _ := filepath.Glob(filepath.Join(w.store.Dir, "*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); strings.Contains(string(data), mockweb.TokenPrefix) {
			t.Errorf("%s holds a token", file)
		}
	}
	ring.failure = errors.New("locked")
	if _, err := w.authorizer(nil).Token(t.Context()); err == nil || !strings.Contains(err.Error(), "unlock it") {
		t.Errorf("with the keyring locked: %v", err)
	}
	ring.failure = nil
	existed, revoked, err := w.authorizer(nil).Logout(t.Context())
	if !existed || !revoked || err != nil || len(ring.secrets) > 0 || w.token(running) != "" {
		t.Errorf("logout: %v, %v, %v, %d entries", existed, revoked, err, len(ring.secrets))
	}
	ring.failure = errors.New("absent")
	if w.login(oauth.SignIn{}).File == "" || w.token(running) == "" {
		t.Error("no fall back to a file")
	}
}

func TestTestsCannotReachTheSystemKeyring(t *testing.T) {
	if oauth.NewStore(t.TempDir()).Keyring != nil || testkit.New(t).Vars[oauth.KeyringVariable] != "off" {
		t.Error("the system keyring is on")
	}
}

func TestCallbackHostIsRemembered(t *testing.T) {
	w := newWorld(t)
	w.login(oauth.SignIn{ClientID: "public", CallbackHost: "localhost"})
	w.login(oauth.SignIn{})
	if again := w.issuer.State().Authorizations[1]; !strings.HasPrefix(again.Get("redirect_uri"), "http://localhost:") {
		t.Error(again)
	}
}
