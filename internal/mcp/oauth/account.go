package oauth

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// Summary describes a login without its secrets.
type Summary struct {
	Issuer       string
	Scopes       []string
	Registration Registration
	File         string // that holds the tokens; "" if the system keyring does
}

// Login signs in afresh. Refusal is the header of the server's 401, or nil if it has not refused anything.
func (a *Authorizer) Login(ctx context.Context, refusal http.Header) (Summary, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.reload(); errors.Is(err, errNewerFormat) {
		return Summary{}, err // any other login that cannot be read is replaced
	}
	var c challenge
	if refusal != nil {
		c = parseChallenge(refusal)
	}
	if err := a.signInAndSave(ctx, c); err != nil {
		return Summary{}, err
	}
	summary := Summary{Issuer: a.login.Issuer, Scopes: a.login.Scopes, Registration: a.login.Client.Registration}
	if a.record.Account == "" {
		summary.File = a.entry.path
	}
	return summary, nil
}

// Logout forgets the login, which running guards notice at their next request, and asks
// the authorization server to revoke its tokens (RFC 7009).
func (a *Authorizer) Logout(ctx context.Context) (existed, revoked bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, err := os.Stat(a.entry.path); errors.Is(err, fs.ErrNotExist) {
		return false, false, nil
	}
	unlock, err := a.entry.lock(ctx)
	if err != nil {
		return true, false, err
	}
	defer unlock()
	r, err := a.entry.read()
	if errors.Is(err, errNewerFormat) {
		return true, false, err
	}
	login, _ := a.entry.open(r) // a damaged login is removed all the same
	if err := a.entry.remove(r); err != nil {
		return true, false, err
	}
	if login == nil || login.RevocationURL == "" {
		return true, false, nil
	}
	revoked = a.revoke(ctx, login, "refresh_token", login.RefreshToken)
	// Not every authorization server revokes access tokens; with the refresh token gone, this one soon expires.
	accessRevoked := a.revoke(ctx, login, "access_token", login.AccessToken)
	return true, revoked || (accessRevoked && login.RefreshToken == ""), nil
}

func (a *Authorizer) revoke(ctx context.Context, login *Login, kind, token string) bool {
	if token == "" {
		return false
	}
	client := login.Client
	form := url.Values{"token": {token}, "token_type_hint": {kind}}
	if client.AuthMethod != authBasic {
		form.Set("client_id", client.ID)
		if client.Secret != "" {
			form.Set("client_secret", client.Secret)
		}
	}
	body := strings.NewReader(form.Encode())
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, login.RevocationURL, body)
	if err != nil {
		return false
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if client.AuthMethod == authBasic {
		request.SetBasicAuth(url.QueryEscape(client.ID), url.QueryEscape(client.Secret))
	}
	reply, err := a.client.Do(request)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	return reply.StatusCode/100 == 2
}
