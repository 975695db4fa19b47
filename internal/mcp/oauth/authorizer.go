package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

const (
	requestTimeout = 20 * time.Second
	// A server that is never satisfied must not keep opening the browser.
	maxSignIns, signInWindow = 3, 10 * time.Minute
)

// ErrNeedsLogin marks the failures that mcptack login can mend.
var ErrNeedsLogin = errors.New("needs login")

// Config says which server an Authorizer is for.
type Config struct {
	URL    string
	Store  Store
	CAFile string
	// Getenv reads the variables that name a proxy and certificates. Nil is os.Getenv.
	Getenv func(string) string
	// Command is what a person should run to sign in, for use in errors.
	Command string
	// SignIn is nil unless a person has allowed the browser to open.
	SignIn *SignIn
	// Report receives the reason why a sign-in failed, which may quote the server. It may be nil.
	Report func(error)
}

// An Authorizer supplies one server's token. Any number of them, in any number of processes, may share a login.
type Authorizer struct {
	server  *url.URL
	entry   entry
	client  *http.Client
	command string
	signIn  *SignIn
	report  func(error)
	held    held

	mu               sync.Mutex // held through a refresh or sign-in, so that requests wait for its outcome
	record           record
	login            *Login
	signIns          []time.Time // when each began, within the last signInWindow
	lastSignInFailed bool
}

// New returns an Authorizer. It reads nothing until a token is asked for.
func New(config Config) (*Authorizer, error) {
	server, err := webclient.ParseURL(config.URL)
	if err != nil {
		return nil, err
	}
	if config.Getenv == nil {
		config.Getenv = os.Getenv
	}
	client, err := webclient.NewIn(config.Getenv, config.CAFile)
	if err != nil {
		return nil, err
	}
	client.Timeout = requestTimeout
	a := &Authorizer{
		server:  server,
		entry:   config.Store.entry(server),
		client:  client,
		command: config.Command,
		signIn:  config.SignIn,
		report:  config.Report,
	}
	if a.report == nil {
		a.report = func(error) {}
	}
	return a, nil
}

func (a *Authorizer) withClient(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, a.client)
}

func (a *Authorizer) needsLogin(why string) error {
	return fmt.Errorf("%w: %s; run `%s` in your own terminal", ErrNeedsLogin, why, a.command)
}

// reload picks up what another process stored: a login, a refresh or a logout.
func (a *Authorizer) reload() error {
	r, err := a.entry.read()
	if err != nil || r.Revision == a.record.Revision {
		return err
	}
	login, err := a.entry.open(r)
	if err == nil {
		a.record, a.login = r, login
	}
	return err
}

// Token returns the access token, refreshed if it is about to expire, or "" if there is no login.
func (a *Authorizer) Token(ctx context.Context) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.reload(); err != nil {
		return "", fmt.Errorf("%w: %w", ErrNeedsLogin, err)
	}
	if a.login.isDue() {
		err := a.refresh(ctx, a.login.AccessToken)
		if err != nil && a.login != nil {
			// The token may still be good. If not, the server's 401 brings us back, and that reports the cause.
			a.login.RefreshAt = time.Now().Add(requestTimeout)
		}
	}
	a.held.add(a.login)
	return a.login.token(), nil
}

// Challenged tries for a token that the server will take: one that somebody else has stored since,
// a refreshed one, or one from a new sign-in if that is allowed.
func (a *Authorizer) Challenged(
	ctx context.Context, reply *http.Response, sent string, again bool,
) (retry bool, err error) {
	c := parseChallenge(reply.Header)
	if reply.StatusCode == http.StatusForbidden && !c.widen {
		return false, nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.reload(); err != nil {
		return false, err
	}
	// A server that refuses even a new token has moved to another issuer, or wants nothing from this account.
	if a.login.token() == sent && sent != "" && !c.widen && !again {
		if err := a.refresh(ctx, sent); err != nil {
			return false, err
		}
	}
	if token := a.login.token(); token != sent && token != "" {
		return true, nil
	}
	if a.maySignIn() {
		if err := a.signInAndSave(ctx, c); err != nil {
			a.report(err)
			return false, a.needsLogin("signing in failed")
		}
		return true, nil
	}
	return false, a.explain(ctx, c, reply.StatusCode)
}

func (a *Authorizer) explain(ctx context.Context, c challenge, status int) error {
	answered := "the server answered " + webclient.Status(status)
	switch {
	case a.login == nil:
		return a.needsLogin(answered)
	case c.widen:
		a.noteWanted(ctx, c.scopes)
		return a.needsLogin(answered + " and asks for a wider scope")
	}
	return a.needsLogin(answered + ", so the login has expired or was revoked")
}

// change edits the stored login under the lock, starting from its latest state. Edit reports whether to save.
func (a *Authorizer) change(ctx context.Context, edit func(*Login) (bool, error)) error {
	unlock, err := a.entry.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := a.reload(); err != nil || a.login == nil {
		return err
	}
	if changed, err := edit(a.login); !changed {
		return err
	}
	// If this fails, the edit still holds in this process.
	r, err := a.entry.save(a.login, a.record.Account != "")
	if err == nil {
		a.record = r
	}
	return err
}

func (a *Authorizer) noteWanted(ctx context.Context, scopes []string) {
	_ = a.change(ctx, func(login *Login) (bool, error) { // without the note, the person can still pass --scope
		wanted := union(login.Wanted, scopes)
		changed := len(wanted) > len(login.Wanted) && len(wanted) <= 100
		if changed {
			login.Wanted = wanted
		}
		return changed, nil
	})
}

// refresh replaces the access token stale, unless another process has. A login that the authorization
// server has ended is no error: it is left without tokens.
func (a *Authorizer) refresh(ctx context.Context, stale string) error {
	return a.change(ctx, func(login *Login) (bool, error) {
		if login.AccessToken != stale || login.RefreshToken == "" {
			return false, nil
		}
		// The library's own refresh cannot send the resource, which MCP requires in every token request.
		grant := clientcredentials.Config{
			ClientID:     login.Client.ID,
			ClientSecret: login.Client.Secret,
			AuthStyle:    login.Client.authStyle(),
			TokenURL:     login.TokenURL,
			EndpointParams: url.Values{
				"grant_type":    {"refresh_token"},
				"refresh_token": {login.RefreshToken},
				"resource":      {login.Resource},
			},
		}
		// Giving up half way would lose the new refresh token after the old one is spent.
		token, err := grant.Token(a.withClient(context.WithoutCancel(ctx)))
		switch {
		case err == nil:
			login.take(token)
		case isFinal(err):
			login.take(&oauth2.Token{})
		default:
			return false, fmt.Errorf("the login could not be refreshed: at its authorization server, %s",
				tokenFailure(err))
		}
		return true, nil
	})
}

// isFinal tells a refusal from an outage, after which the refresh token is still worth keeping.
func isFinal(err error) bool {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return false
	}
	switch refusal.ErrorCode {
	case "", "temporarily_unavailable", "server_error":
		return false
	}
	status := refusal.Response.StatusCode
	return status < 500 && status != http.StatusTooManyRequests
}

func (a *Authorizer) maySignIn() bool {
	a.signIns = slices.DeleteFunc(a.signIns, func(at time.Time) bool { return time.Since(at) > signInWindow })
	if a.lastSignInFailed && len(a.signIns) > 0 {
		return false // every request that was waiting would otherwise ask the person again
	}
	return a.signIn != nil && len(a.signIns) < maxSignIns
}

func (a *Authorizer) signInAndSave(ctx context.Context, c challenge) error {
	a.signIns = append(a.signIns, time.Now())
	login, err := a.authorize(ctx, c, a.login)
	a.lastSignInFailed = err != nil && ctx.Err() == nil
	if err != nil {
		return err
	}
	unlock, err := a.entry.lock(context.WithoutCancel(ctx))
	if err != nil {
		return err
	}
	defer unlock()
	r, err := a.entry.save(login, true)
	if err == nil {
		a.record, a.login = r, login
	}
	return err
}
