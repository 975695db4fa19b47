package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

// An Entry is what a server's entry in an agent's settings says about signing in. Any field may be empty.
type Entry struct {
	ClientID, ClientSecret string
	// RedirectURI is the one that the agent would send. Codex sends IssuerBoundRedirectURI instead, if the
	// authorization server names itself in its responses. Without a port, any free one is used.
	RedirectURI, IssuerBoundRedirectURI string

	Scopes             []string
	Resource, Audience string
	// These name an authorization server in place of the one that the server does.
	IssuerMetadataURL, AuthorizationURL, TokenURL string

	// Unresolved says why some fields could not be filled in. It matters only if no other client is known.
	Unresolved error
	// Untrusted is set if the person did not write the entry. It is the error for one that leads away from its server.
	Untrusted error
}

// withEntry fills in what the person has not chosen, either now or for the old login.
func (s SignIn) withEntry(old *Login, server *authority) (SignIn, error) {
	entry := s.Entry
	var last Client
	if old != nil && old.Client.Registration != Dynamic {
		last = old.Client
	}
	isNamed := s.ClientID != "" || s.MetadataURL != ""
	isRemembered := !isNamed && last.ID != "" && !last.FromEntry
	id := cmp.Or(s.ClientID, s.MetadataURL, entry.ClientID)
	if isRemembered {
		id = last.ID
	}
	if id != "" && id == entry.ClientID {
		s.ClientSecret = cmp.Or(s.ClientSecret, entry.ClientSecret)
	}
	switch {
	case isRemembered:
		return s, nil
	case entry.Unresolved != nil && !isNamed && last.ID == "" && (id == "" || s.ClientSecret == ""):
		return s, entry.Unresolved
	case !isNamed && id != last.ID: // for the same client as last time, SignIn.after has more to add
		s.ClientID = id
	}
	s.fromEntry = !isNamed && s.RedirectURI == ""

	redirect := entry.RedirectURI
	if server.AuthorizationResponseIssParameterSupported {
		redirect = cmp.Or(entry.IssuerBoundRedirectURI, redirect)
	}
	_, unusable := parseRedirect(redirect)
	hasOwnCallback := id != entry.ClientID && (s.CallbackPort != 0 || s.CallbackHost != "")
	if !hasOwnCallback && (id != "" || unusable == nil) { // a dynamic client can be registered with any other
		s.RedirectURI = cmp.Or(s.RedirectURI, redirect)
	}
	return s, nil
}

// findAuthority is discover, but lets the server's entry choose the authorization server and the resource.
func (a *Authorizer) findAuthority(ctx context.Context, c challenge) (*authority, error) {
	if !a.isSafe(a.server.String()) {
		return nil, errors.New("a token would travel unencrypted: the server's URL must start with https://")
	}
	entry := a.signIn.Entry
	for _, service := range []string{entry.Resource, entry.Audience} {
		if service != "" && entry.Untrusted != nil && !a.isCoveredBy(service) {
			return nil, entry.Untrusted // the server would be handed a token for another service
		}
	}
	find := a.discover
	if entry.IssuerMetadataURL != "" || (entry.AuthorizationURL != "" && entry.TokenURL != "") {
		find = a.authorityOfEntry
	}
	server, err := find(ctx, c)
	if err != nil {
		return nil, err
	}
	server.resource = cmp.Or(entry.Resource, server.resource)
	return server, nil
}

func (a *Authorizer) authorityOfEntry(ctx context.Context, c challenge) (*authority, error) {
	entry := a.signIn.Entry
	server := &authority{resource: canonical(a.server), AuthServerMeta: &oauthex.AuthServerMeta{}}
	if entry.IssuerMetadataURL == "" {
		server.AuthorizationEndpoint, server.TokenEndpoint = entry.AuthorizationURL, entry.TokenURL
		server.TokenEndpointAuthMethodsSupported = []string{authPost} // as Gemini CLI sends it
		server.Issuer, server.isIssuerGuessed = originOf(entry.AuthorizationURL), true
	} else if found, err := a.getJSON(ctx, entry.IssuerMetadataURL, server.AuthServerMeta); !found {
		err = cmp.Or(err, errors.New("there is no such document"))
		return nil, fmt.Errorf("cannot read the OAuth metadata that the server's entry names: %w", err)
	}
	own := webclient.Origin(a.server)
	isElsewhere := originOf(server.AuthorizationEndpoint) != own || originOf(server.TokenEndpoint) != own
	if entry.Untrusted != nil {
		if isElsewhere {
			return nil, entry.Untrusted
		}
		if originOf(server.RevocationEndpoint) != own { // it would get the tokens at logout
			server.RevocationEndpoint = ""
		}
	}
	if err := a.checkIssuer(server.AuthServerMeta); err != nil {
		return nil, fmt.Errorf("cannot use the authorization server that the server's entry names: %w", err)
	}
	// Entries name an authorization server where the server's own metadata is missing or wrong.
	if resource, _ := a.resourceMetadata(ctx, c); resource != nil {
		server.resource, server.scopes = resource.Resource, resource.ScopesSupported
	}
	return server, nil
}

// originOf is "" for what is no web address.
func originOf(address string) string {
	parsed, err := webclient.ParseURL(address)
	if err != nil {
		return ""
	}
	return webclient.Origin(parsed)
}
