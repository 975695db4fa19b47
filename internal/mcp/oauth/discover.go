package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

// ErrNoOAuth says that a server publishes nothing to sign in with.
var ErrNoOAuth = errors.New("the server publishes no OAuth metadata; if it takes an API key, pass that in a header")

// A challenge is what a 401 or 403 says about the token that it wants.
type challenge struct {
	received    bool // false when a person asks to sign in before the server has refused anything
	metadataURL string
	scopes      []string
	widen       bool // the token is good, but its scope is too narrow
}

func parseChallenge(header http.Header) challenge {
	c := challenge{received: true}
	for _, value := range header.Values("WWW-Authenticate") {
		// Servers write realm="" and the like, which the parser takes for an error.
		challenges, _ := oauthex.ParseWWWAuthenticate([]string{strings.ReplaceAll(value, `=""`, `=" "`)})
		for _, found := range challenges {
			if found.Scheme == "bearer" {
				c.metadataURL = strings.TrimSpace(found.Params["resource_metadata"])
				c.scopes = strings.Fields(found.Params["scope"])
				c.widen = found.Params["error"] == "insufficient_scope"
				return c
			}
		}
	}
	return c
}

// An authority is a server's authorization server, with what the server said of itself.
type authority struct {
	*oauthex.AuthServerMeta
	resource string
	scopes   []string // that the server supports
	// isIssuerGuessed is set if only its endpoints are known. Issuer is then just an origin.
	isIssuerGuessed bool
}

// discover finds the authorization server of a.server.
func (a *Authorizer) discover(ctx context.Context, c challenge) (*authority, error) {
	resource, err := a.resourceMetadata(ctx, c)
	if err != nil {
		return nil, err
	}
	if resource == nil {
		return a.discoverAtOrigin(ctx, c)
	}
	for _, issuer := range resource.AuthorizationServers[:min(len(resource.AuthorizationServers), 5)] {
		var metadata *oauthex.AuthServerMeta
		if metadata, err = a.issuerMetadata(ctx, issuer); metadata != nil {
			scopes := resource.ScopesSupported
			return &authority{AuthServerMeta: metadata, resource: resource.Resource, scopes: scopes}, nil
		}
		if err == nil {
			err = quote.Errorf("the authorization server %q publishes no metadata", quote.Words(issuer))
		}
	}
	return nil, err
}

// discoverAtOrigin follows revision 2025-03-26, in which a server is its own authorization server.
func (a *Authorizer) discoverAtOrigin(ctx context.Context, c challenge) (*authority, error) {
	origin := webclient.Origin(a.server)
	metadata, err := a.issuerMetadata(ctx, origin)
	switch {
	case metadata != nil:
	case err != nil && c.received:
		return nil, err
	case !c.received:
		return nil, ErrNoOAuth
	default:
		metadata = &oauthex.AuthServerMeta{
			Issuer:                origin,
			AuthorizationEndpoint: origin + "/authorize",
			TokenEndpoint:         origin + "/token",
			RegistrationEndpoint:  origin + "/register",
		}
	}
	return &authority{AuthServerMeta: metadata, resource: canonical(a.server)}, nil
}

// resourceMetadata returns the server's protected resource metadata (RFC 9728), or nil if it has none.
func (a *Authorizer) resourceMetadata(ctx context.Context, c challenge) (*oauthex.ProtectedResourceMetadata, error) {
	root := webclient.Origin(a.server) + "/.well-known/oauth-protected-resource"
	places := slices.Compact([]string{root + strings.TrimSuffix(a.server.EscapedPath(), "/"), root})
	if c.metadataURL != "" {
		places = slices.Insert(places, 0, c.metadataURL)
	}
	for _, place := range places {
		var metadata oauthex.ProtectedResourceMetadata
		found, err := a.getJSON(ctx, place, &metadata)
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot read the server's OAuth metadata: %w", err)
		case !found || metadata.Resource == "":
			continue
		case !a.isCoveredBy(metadata.Resource):
			other := quote.Words(metadata.Resource)
			return nil, quote.Errorf("the server's OAuth metadata is for another resource, %q", other)
		case len(metadata.AuthorizationServers) == 0:
			return nil, errors.New("the server's OAuth metadata names no authorization server")
		}
		return &metadata, nil
	}
	return nil, nil
}

// isCoveredBy reports whether resource is the server's URL or a prefix of it. Otherwise the server
// could have us fetch a token for some other service, and then receive it.
func (a *Authorizer) isCoveredBy(resource string) bool {
	parsed, err := webclient.ParseURL(resource)
	return err == nil && strings.HasPrefix(canonical(a.server)+"/", canonical(parsed)+"/")
}

// issuerMetadata returns an authorization server's metadata (RFC 8414 or OpenID Connect), or nil if it has none.
func (a *Authorizer) issuerMetadata(ctx context.Context, issuer string) (*oauthex.AuthServerMeta, error) {
	parsed, err := url.Parse(issuer)
	if err != nil || !a.isSafe(issuer) {
		return nil, quote.Errorf("the authorization server %q is not at an https:// URL", quote.Words(issuer))
	}
	origin, path := webclient.Origin(parsed), strings.TrimSuffix(parsed.EscapedPath(), "/")
	var failure error
	for _, place := range slices.Compact([]string{
		origin + "/.well-known/oauth-authorization-server" + path,
		origin + "/.well-known/openid-configuration" + path,
		origin + path + "/.well-known/openid-configuration",
	}) {
		var metadata oauthex.AuthServerMeta
		found, err := a.getJSON(ctx, place, &metadata)
		switch {
		case err != nil: // another place may still answer
		case !found || metadata.Issuer == "":
			continue
		case strings.TrimSuffix(metadata.Issuer, "/") != strings.TrimSuffix(issuer, "/"):
			err = quote.Errorf("metadata issuer %.200q does not match issuer URL", quote.Words(metadata.Issuer))
		default:
			if err = a.checkIssuer(&metadata); err == nil {
				return &metadata, nil
			}
		}
		err = quote.Errorf("cannot use the authorization server %q: %w", quote.Words(issuer), err)
		failure = cmp.Or(failure, err)
	}
	return nil, failure
}

func (a *Authorizer) checkIssuer(metadata *oauthex.AuthServerMeta) error {
	// Microsoft Entra ID, for one, takes PKCE and lists no methods.
	if methods := metadata.CodeChallengeMethodsSupported; len(methods) > 0 && !slices.Contains(methods, "S256") {
		return errors.New("it does not support PKCE with S256")
	}
	if !a.isSafe(metadata.AuthorizationEndpoint) || !a.isSafe(metadata.TokenEndpoint) ||
		(metadata.RegistrationEndpoint != "" && !a.isSafe(metadata.RegistrationEndpoint)) {
		return errors.New("it has an endpoint that is not at an https:// URL")
	}
	if !a.isSafe(metadata.RevocationEndpoint) {
		metadata.RevocationEndpoint = ""
	}
	return nil
}

// isSafe reports whether a URL that the server chose may be visited. Plain HTTP and this machine are
// only for a server that is on this machine itself: a distant one must not steer us to local services.
func (a *Authorizer) isSafe(address string) bool {
	parsed, err := webclient.ParseURL(address)
	if err != nil {
		return false
	}
	if webclient.IsLoopback(parsed.Hostname()) {
		return webclient.IsLoopback(a.server.Hostname())
	}
	return parsed.Scheme == "https"
}

// getJSON reports whether there is a JSON document at address. The SDK's readers of metadata are not used, since
// they refuse the many servers that name their origin as the resource, or list no PKCE methods.
func (a *Authorizer) getJSON(ctx context.Context, address string, document any) (found bool, err error) {
	if !a.isSafe(address) {
		return false, errors.New("it is not at an https:// URL")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return false, errors.New("its URL is malformed")
	}
	request.Header.Set("Accept", "application/json")
	reply, err := a.client.Do(request)
	if _, redirected := errors.AsType[*webclient.RedirectError](err); redirected {
		return false, nil // sites send unknown paths to their front page
	}
	if err != nil {
		return false, errors.New(webclient.Cause(err))
	}
	defer reply.Body.Close()
	if reply.StatusCode >= 500 || reply.StatusCode == http.StatusTooManyRequests {
		return false, errors.New(webclient.Status(reply.StatusCode))
	}
	if reply.StatusCode != http.StatusOK {
		return false, nil
	}
	isJSON := json.UnmarshalRead(io.LimitReader(reply.Body, 1<<20), document) == nil
	return isJSON, nil
}
