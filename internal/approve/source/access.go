package source

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/oauth"
	"github.com/mcptack/mcptack/internal/mcp/probe"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/store"
)

// Access is what reaching a remote server takes beside its URL and headers.
// The zero value uses the logins in the default home folder, and opens no browser.
type Access struct {
	Home     string // as --home gives it
	Signers  string // as --signers gives it
	CAFile   string
	Timeouts transport.Timeouts
	// SignIn allows a browser to open, and Report is told why a sign-in failed.
	SignIn *oauth.SignIn
	Report func(error)
	// Naming is what `mcptack login SERVER` needs besides to find the server, such as " --config mcp.json".
	Naming string
}

// Apply prepares the endpoint of the server with that key. A local one is returned as it is.
func (a Access) Apply(endpoint transport.Endpoint, key string) (transport.Endpoint, error) {
	if endpoint.URL == "" {
		return endpoint, nil
	}
	endpoint.CAFile, endpoint.Timeouts = a.CAFile, a.Timeouts
	if _, err := store.FindHome(a.Home); err != nil && a.SignIn == nil {
		return endpoint, nil //nolint:nilerr // with no home folder there is no login, and most servers need none
	}
	authorizer, err := a.Authorizer(endpoint, key)
	if err == nil {
		endpoint.Auth = authorizer
	}
	return endpoint, err
}

// Authorizer returns the keeper of a remote server's login.
func (a Access) Authorizer(endpoint transport.Endpoint, key string) (*oauth.Authorizer, error) {
	home, err := store.FindHome(a.Home)
	if err != nil {
		return nil, err
	}
	command := "mcptack login " + key + a.Naming + quote.Flag("--home", a.Home)
	return oauth.New(oauth.Config{
		URL:     endpoint.URL,
		Store:   oauth.NewStore(home.Dir),
		CAFile:  a.CAFile,
		Getenv:  endpoint.Getenv,
		Command: command,
		SignIn:  a.SignIn,
		Report:  a.Report,
	})
}

// ErrOwnCredentials says that a login would never be used.
var ErrOwnCredentials = errors.New("its Authorization header or URL holds credentials, " +
	"which are sent in place of any login; remove them first")

// Login signs in to a remote server, and then checks that the server takes the token.
// It returns oauth.ErrNoOAuth for a server that answers without one and offers no way to get one.
func (a Access) Login(ctx context.Context, endpoint transport.Endpoint, key string) (oauth.Summary, error) {
	if endpoint.HasCredentials() {
		return oauth.Summary{}, ErrOwnCredentials
	}
	authorizer, err := a.Authorizer(endpoint, key)
	if err != nil {
		return oauth.Summary{}, err
	}
	anonymous := &anonymousAuthorizer{}
	endpoint.CAFile = a.CAFile
	endpoint.Auth = anonymous
	_, err = probe.Probe(ctx, endpoint, transport.Options{}, 0)
	if err != nil && anonymous.challenge() == nil {
		return oauth.Summary{}, err
	}
	summary, err := authorizer.Login(ctx, anonymous.challenge())
	if err != nil {
		return summary, err
	}
	endpoint.Auth = authorizer
	if _, err := probe.Probe(ctx, endpoint, transport.Options{}, oauth.SignInTimeout); err != nil {
		err = quote.Edit(err, endpoint.Secrets().Mask) // the new tokens are known only here
		return summary, quote.Errorf("the login is stored, but listing with it failed: %v", err)
	}
	return summary, nil
}

// anonymousAuthorizer sends no token, and keeps the server's challenge, which says where to get one.
type anonymousAuthorizer struct {
	mu     sync.Mutex
	header http.Header
}

func (*anonymousAuthorizer) Token(context.Context) (string, error) { return "", nil }

func (a *anonymousAuthorizer) Challenged(_ context.Context, reply *http.Response, _ string, _ bool) (bool, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if reply.StatusCode == http.StatusUnauthorized || reply.Header.Get("WWW-Authenticate") != "" {
		a.header = reply.Header
	}
	return false, nil
}

func (a *anonymousAuthorizer) challenge() http.Header {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.header
}
