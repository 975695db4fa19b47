package mockweb

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// TokenPrefix starts every token, so that a test can look for leaks.
const TokenPrefix = "secret-token-"

// The client that an Issuer knows from the start.
const ClientID, ClientSecret = "known-client", "secret/of+the client"

// Issuer is a strict authorization server whose user agrees to everything. It rotates refresh tokens,
// and ends every login when a spent one is used again.
type Issuer struct {
	URL string

	mu      sync.Mutex
	state   IssuerState
	codes   map[string]url.Values // unspent code → the authorization request that it answers
	access  map[string][]string   // token → scopes
	refresh map[string][]string   // token → scopes
}

// IssuerState is what a test can set and see.
type IssuerState struct {
	Metadata    oauthex.AuthServerMeta
	Resource    oauthex.ProtectedResourceMetadata
	Lifetime    int              // of access tokens, in seconds
	CallScope   string           // that tools/call needs besides "read"
	Down        bool             // the token endpoint answers 503
	AllowListed bool             // it registers no client of ours
	Respond     func(url.Values) // edits the authorization response

	Authorizations                   []url.Values // the query of each authorization request
	Registrations, Grants, Refreshes int
	Reuse                            int // how often a refresh token that is not live was presented
}

// Protect makes a server require tokens from a new Issuer. It uses the server's Fault.
func Protect(t testing.TB, server *Server) *Issuer {
	i := &Issuer{codes: map[string]url.Values{}, access: map[string][]string{}, refresh: map[string][]string{}}
	web := httptest.NewServer(i)
	t.Cleanup(web.Close)
	i.URL = web.URL + "/tenant"
	i.state = IssuerState{
		Lifetime: 3600,
		Resource: oauthex.ProtectedResourceMetadata{
			Resource:             server.URL,
			AuthorizationServers: []string{i.URL},
			ScopesSupported:      []string{"read"},
		},
		Metadata: oauthex.AuthServerMeta{
			Issuer:                        i.URL,
			AuthorizationEndpoint:         web.URL + "/authorize",
			TokenEndpoint:                 web.URL + "/token",
			RegistrationEndpoint:          web.URL + "/register",
			RevocationEndpoint:            web.URL + "/revoke",
			CodeChallengeMethodsSupported: []string{"S256"},

			AuthorizationResponseIssParameterSupported: true,
		},
	}
	server.SetFault(i.check)
	return i
}

// Edit changes the Issuer's behaviour.
func (i *Issuer) Edit(edit func(*IssuerState)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	edit(&i.state)
}

// State returns a copy of the state.
func (i *Issuer) State() (state IssuerState) {
	i.Edit(func(s *IssuerState) { state = *s })
	return state
}

// Expire ends every access token, and leaves the refresh tokens.
func (i *Issuer) Expire() { i.Edit(func(*IssuerState) { clear(i.access) }) }

// Revoke ends every login.
func (i *Issuer) Revoke() { i.Edit(func(*IssuerState) { clear(i.access); clear(i.refresh) }) }

// LiveTokens returns how many tokens of either kind would be accepted.
func (i *Issuer) LiveTokens() (count int) {
	i.Edit(func(*IssuerState) { count = len(i.access) + len(i.refresh) })
	return count
}

func sendJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, value)
}

func (i *Issuer) check(w http.ResponseWriter, r *http.Request, m jsonrpc.Message) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	const metadata = "/.well-known/oauth-protected-resource/mcp"
	scopes, valid := i.access[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	switch {
	case r.URL.Path == metadata:
		sendJSON(w, http.StatusOK, i.state.Resource)
	case !valid:
		challenge := fmt.Sprintf(`Bearer realm="", resource_metadata="http://%s%s"`, r.Host, metadata)
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
	case m.Method == protocol.CallTool && i.state.CallScope != "" && !slices.Contains(scopes, i.state.CallScope):
		challenge := fmt.Sprintf(`Bearer error="insufficient_scope", scope=%q`, i.state.CallScope)
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusForbidden)
	default:
		return false
	}
	return true
}

func (i *Issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	i.mu.Lock()
	defer i.mu.Unlock()
	switch r.URL.Path {
	case "/tenant/.well-known/openid-configuration": // the last place that a client looks
		sendJSON(w, http.StatusOK, i.state.Metadata)
	case "/register":
		i.state.Registrations++
		if i.state.AllowListed {
			http.Error(w, "Forbidden", http.StatusForbidden)
			return
		}
		sendJSON(w, http.StatusCreated, map[string]string{"client_id": "dynamic-client"})
	case "/authorize":
		i.authorize(w, r)
	case "/token":
		i.token(w, r)
	case "/revoke":
		delete(i.access, r.PostFormValue("token"))
		delete(i.refresh, r.PostFormValue("token"))
	default:
		http.NotFound(w, r)
	}
}

func (i *Issuer) authorize(w http.ResponseWriter, r *http.Request) {
	request := r.URL.Query()
	code := rand.Text()
	i.codes[code] = request
	i.state.Authorizations = append(i.state.Authorizations, request)
	response := url.Values{"code": {code}, "state": {request.Get("state")}, "iss": {i.URL}}
	if i.state.Respond != nil {
		i.state.Respond(response)
	}
	http.Redirect(w, r, request.Get("redirect_uri")+"?"+response.Encode(), http.StatusFound)
}

type tokenResponse struct {
	TokenType    string `json:"token_type"`
	AccessToken  string `json:"access_token"`
	RefreshToken string `json:"refresh_token"`
	ExpiresIn    int    `json:"expires_in"`
}

func (i *Issuer) token(w http.ResponseWriter, r *http.Request) {
	if i.state.Down {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	scopes, failure := i.grant(r)
	if failure != "" {
		body := map[string]string{"error": failure, "error_description": "words of the issuer"}
		sendJSON(w, http.StatusBadRequest, body)
		return
	}
	access, refresh := TokenPrefix+rand.Text(), TokenPrefix+rand.Text()
	i.access[access], i.refresh[refresh] = scopes, scopes
	sendJSON(w, http.StatusOK, tokenResponse{
		TokenType:    "Bearer",
		AccessToken:  access,
		RefreshToken: refresh,
		ExpiresIn:    i.state.Lifetime,
	})
}

func (i *Issuer) grant(r *http.Request) (scopes []string, failure string) {
	id, secret, basic := r.BasicAuth()
	secret, _ = url.QueryUnescape(secret)
	if !basic {
		id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
	}
	switch {
	case id == "" || (id == ClientID && secret != ClientSecret):
		return nil, "invalid_client"
	case r.PostFormValue("resource") != i.state.Resource.Resource:
		return nil, "invalid_target"
	case r.PostFormValue("grant_type") == "refresh_token":
		scopes, live := i.refresh[r.PostFormValue("refresh_token")]
		if !live {
			i.state.Reuse++
			clear(i.access)
			clear(i.refresh)
			return nil, "invalid_grant"
		}
		i.state.Refreshes++
		delete(i.refresh, r.PostFormValue("refresh_token"))
		return scopes, ""
	}
	i.state.Grants++
	request := i.codes[r.PostFormValue("code")]
	delete(i.codes, r.PostFormValue("code"))
	proof := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	sameRequest := request.Get("code_challenge") == base64.RawURLEncoding.EncodeToString(proof[:]) &&
		request.Get("client_id") == id &&
		request.Get("resource") == r.PostFormValue("resource") &&
		request.Get("redirect_uri") == r.PostFormValue("redirect_uri")
	if !sameRequest {
		return nil, "invalid_grant"
	}
	return strings.Fields(request.Get("scope")), ""
}

// Browse plays the person: it follows a page's redirects in the background.
func Browse(page string) {
	go func() {
		if reply, err := http.Get(page); err == nil { //nolint:gosec,noctx // the page is a test's own
			_ = reply.Body.Close()
		}
	}()
}
