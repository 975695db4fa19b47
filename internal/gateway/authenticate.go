package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/gateway/access"
	"github.com/mcptack/mcptack/internal/gateway/oidc"
	"github.com/mcptack/mcptack/internal/mcp/listen"
	"github.com/mcptack/mcptack/internal/ui/escape"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// metadataPath is where RFC 9728 has a client look for the issuer to sign in at.
const metadataPath = "/.well-known/oauth-protected-resource"

// identity is a caller, and the hash of their key if they came with one.
type identity struct {
	access.Caller
	key catalog.Digest
}

var (
	errNoCredential = errors.New("send a key or token in the header Authorization: Bearer")
	errUnknownKey   = errors.New("the key is not known here")
)

func (g *gateway) authenticate(w http.ResponseWriter, r *http.Request) (identity, *listen.Denial) {
	list, err := g.state.Access()
	if err != nil {
		return identity{}, g.deny("no_state", http.StatusServiceUnavailable, forCallers(err).Error())
	}
	who, err := g.identify(r, list)
	switch {
	case err == nil:
		return who, nil
	case errors.Is(err, oidc.ErrUnavailable):
		g.Log.Error("a token could not be checked", "error", escape.Line(err.Error()))
		return who, g.deny("issuer_unreachable", http.StatusServiceUnavailable, oidc.ErrUnavailable.Error())
	}
	challenge := `Bearer realm="mcptack"`
	if !errors.Is(err, errNoCredential) {
		challenge += `, error="invalid_token"`
		g.Log.Info("a credential was refused", "address", r.RemoteAddr, "credential", who.Credential, "error", err)
	}
	if g.Tokens != nil {
		challenge += fmt.Sprintf(", resource_metadata=%q", g.publicURL(r, metadataPath+r.URL.Path))
	}
	w.Header().Set("WWW-Authenticate", challenge)
	return who, g.deny("credential", http.StatusUnauthorized, err.Error())
}

func (g *gateway) identify(r *http.Request, list *access.List) (identity, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	secret = strings.TrimSpace(secret)
	switch {
	case !strings.EqualFold(scheme, "Bearer") || secret == "" || len(r.Header["Authorization"]) > 1:
		return identity{}, errNoCredential
	case g.Tokens != nil && !strings.HasPrefix(secret, access.KeyPrefix):
		caller, err := g.Tokens.Verify(r.Context(), secret)
		return identity{Caller: caller}, err
	}
	key := list.Find(secret)
	if key == nil && strings.HasPrefix(secret, access.KeyPrefix) {
		g.state.CatchUp(r.Context()) // it may be a moment old
		if list, err := g.state.Access(); err == nil {
			key = list.Find(secret)
		}
	}
	if key == nil {
		return identity{}, errUnknownKey
	}
	who := identity{key.Caller(), key.Hash}
	if now := time.Now(); !key.Active(now) {
		return who, fmt.Errorf("the key is %s", key.Status(now))
	}
	return who, nil
}

func (g *gateway) publicURL(r *http.Request, path string) string {
	address := url.URL{Scheme: "http", Host: r.Host, Path: path}
	if g.PublicURL != nil {
		address.Scheme, address.Host = g.PublicURL.Scheme, g.PublicURL.Host
	} else if r.TLS != nil {
		address.Scheme = "https"
	}
	return address.String()
}

// serveMetadata answers for any name, so that it tells a stranger nothing about the servers.
func (g *gateway) serveMetadata(w http.ResponseWriter, r *http.Request) {
	if g.Tokens == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = report.JSON(w, struct {
		Resource string   `json:"resource"`
		Issuers  []string `json:"authorization_servers"`
		Methods  []string `json:"bearer_methods_supported"`
	}{g.publicURL(r, strings.TrimPrefix(r.URL.Path, metadataPath)), []string{g.Tokens.Issuer()}, []string{"header"}})
}
