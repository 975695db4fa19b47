// Package oauth signs in to remote MCP servers as the spec's authorization chapter describes, and keeps the tokens.
//
// A login belongs to a server's URL, not its name: pointing a name at another URL gets no token.
package oauth

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

// A Login is what is kept of one sign-in. It is secret.
type Login struct {
	Resource      string `json:"resource"`
	Issuer        string `json:"issuer"`
	TokenURL      string `json:"tokenUrl"`
	RevocationURL string `json:"revocationUrl,omitzero"`
	Client        Client `json:"client"`

	Scopes []string `json:"scopes,omitempty"`
	// Wanted are scopes that the server has asked for since. The next sign-in requests them.
	Wanted []string `json:"wanted,omitempty"`

	AccessToken  string    `json:"accessToken,omitzero"`
	RefreshToken string    `json:"refreshToken,omitzero"`
	RefreshAt    time.Time `json:"refreshAt,omitzero"` // shortly before the access token expires
}

// Registration is how a client got its id.
type Registration string

const (
	Preregistered    Registration = "preregistered"
	MetadataDocument Registration = "metadata-document"
	Dynamic          Registration = "dynamic"
)

// Client is mcptack as one authorization server knows it.
type Client struct {
	Registration Registration `json:"registration"`
	ID           string       `json:"id"`
	Secret       string       `json:"secret,omitzero"`
	AuthMethod   string       `json:"authMethod"`
	CallbackPort int          `json:"callbackPort,omitzero"`
	CallbackHost string       `json:"callbackHost,omitzero"`
	RedirectURI  string       `json:"redirectUri,omitzero"`
	// FromEntry is set if the server's entry chose the client, and so may choose another next time.
	FromEntry bool `json:"fromEntry,omitzero"`
}

// Ways in which a client proves itself at the token endpoint.
const (
	authNone  = "none"
	authBasic = "client_secret_basic"
	authPost  = "client_secret_post"
)

func (c Client) authStyle() oauth2.AuthStyle {
	if c.AuthMethod == authBasic {
		return oauth2.AuthStyleInHeader
	}
	return oauth2.AuthStyleInParams
}

// take puts a token response into the login.
func (l *Login) take(token *oauth2.Token) {
	l.AccessToken = token.AccessToken
	l.RefreshToken = token.RefreshToken
	l.RefreshAt = time.Time{}
	if !token.Expiry.IsZero() {
		l.RefreshAt = token.Expiry.Add(-min(time.Minute, time.Until(token.Expiry)/4)).UTC()
	}
}

func (l *Login) token() string {
	if l == nil {
		return ""
	}
	return l.AccessToken
}

func (l *Login) isDue() bool {
	return l != nil && l.RefreshToken != "" && !l.RefreshAt.IsZero() && time.Now().After(l.RefreshAt)
}

// union keeps the order in which scopes first appear.
func union(lists ...[]string) []string {
	var all []string
	seen := map[string]bool{}
	for _, scope := range slices.Concat(lists...) {
		if !seen[scope] {
			seen[scope] = true
			all = append(all, scope)
		}
	}
	return all
}

// canonical is a server's URL as a resource indicator (RFC 8707), which leaves out a query since it may hold a key.
func canonical(server *url.URL) string {
	return webclient.Origin(server) + strings.TrimSuffix(server.EscapedPath(), "/")
}
