package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

// SignInTimeout is how long a person has to finish in the browser.
const SignInTimeout = 5 * time.Minute

// SignIn allows an Authorizer to send a person to the browser, and says as which client.
type SignIn struct {
	// Visit brings the person to the authorization page. It must not wait for them.
	Visit func(page string, scopes []string)
	// Indirect gives Visit no scopes, and an address of our own that leads to the page. The server chooses both, so
	// this is for a Visit whose output a model may read.
	Indirect bool

	ClientID, ClientSecret string // of a preregistered client
	MetadataURL            string // of a client ID metadata document
	RedirectURI            string // "" is DefaultRedirectURI
	CallbackPort           int    // in place of its port
	CallbackHost           string // in place of its host
	Scopes                 []string
	// Entry supplies what the fields above leave open.
	Entry Entry

	fromEntry bool // see Client.FromEntry
}

// Validate reports options that cannot work.
func (s *SignIn) Validate() error {
	if s.MetadataURL != "" {
		if u, err := url.Parse(s.MetadataURL); err != nil || u.Scheme != "https" || u.Host == "" || len(u.Path) < 2 {
			return errors.New("--client-metadata-url must be an https:// URL with a path")
		}
	}
	if _, err := parseRedirect(cmp.Or(s.RedirectURI, DefaultRedirectURI)); err != nil {
		return err
	}
	if s.CallbackPort < 0 || s.CallbackPort > 65535 {
		return errors.New("--callback-port must be a port number")
	}
	if !slices.Contains([]string{"", "127.0.0.1", "localhost"}, s.CallbackHost) {
		return errors.New("--callback-host must be 127.0.0.1 or localhost")
	}
	return nil
}

// authorize runs the authorization code flow. The old login, if any, supplies earlier scopes and the client.
func (a *Authorizer) authorize(ctx context.Context, c challenge, old *Login) (*Login, error) {
	ctx, cancel := context.WithTimeout(ctx, SignInTimeout)
	defer cancel()
	server, err := a.findAuthority(ctx, c)
	if err != nil {
		return nil, err
	}
	options, err := a.signIn.complete(old, server)
	if err != nil {
		return nil, err
	}
	callback, err := listenForCallback(options, rand.Text())
	if err != nil {
		return nil, err
	}
	defer callback.close()
	login := &Login{
		Resource:      server.resource,
		Issuer:        server.Issuer,
		TokenURL:      server.TokenEndpoint,
		RevocationURL: server.RevocationEndpoint,
		Scopes:        server.scopesToRequest(c, options, old),
	}
	if login.Client, err = a.register(ctx, server, options, callback.url.String()); err != nil {
		return nil, err
	}
	config := oauth2.Config{
		ClientID:     login.Client.ID,
		ClientSecret: login.Client.Secret,
		RedirectURL:  callback.url.String(),
		Scopes:       login.Scopes,
		Endpoint: oauth2.Endpoint{
			AuthURL:   server.AuthorizationEndpoint,
			TokenURL:  server.TokenEndpoint,
			AuthStyle: login.Client.authStyle(),
		},
	}
	verifier := oauth2.GenerateVerifier()
	purpose := []oauth2.AuthCodeOption{oauth2.SetAuthURLParam("resource", server.resource)}
	if audience := options.Entry.Audience; audience != "" {
		purpose = append(purpose, oauth2.SetAuthURLParam("audience", audience))
	}
	page := config.AuthCodeURL(callback.state, append(purpose, oauth2.S256ChallengeOption(verifier))...)
	if options.Indirect {
		options.Visit(callback.leadTo(page), nil)
	} else {
		options.Visit(page, login.Scopes)
	}
	response, err := callback.wait(ctx)
	if err != nil {
		return nil, err
	}
	code, err := server.codeFrom(response)
	if err != nil {
		return nil, err
	}
	token, err := config.Exchange(a.withClient(ctx), code, append(purpose, oauth2.VerifierOption(verifier))...)
	if err != nil {
		advice := ""
		if login.Client.Registration == Preregistered && login.Client.Secret == "" {
			advice = "; if the client has a secret, pass --client-secret-env, since an agent's keychain is not read"
		}
		return nil, fmt.Errorf("the authorization server did not complete the sign-in (%s)%s",
			tokenFailure(err), advice)
	}
	login.take(token)
	callback.succeeded = true
	return login, nil
}

// complete adds to the options from the server's entry, and then from the old login.
func (s SignIn) complete(old *Login, server *authority) (SignIn, error) {
	s, err := s.withEntry(old, server)
	if err != nil {
		return s, err
	}
	if s, err = s.after(old, server.Issuer); err != nil {
		return s, err
	}
	if s.ClientSecret != "" && s.ClientID == "" {
		return s, errors.New("a client secret needs --client-id")
	}
	return s, nil
}

// after fills in the client that a person chose for an earlier login.
func (s SignIn) after(old *Login, issuer string) (SignIn, error) {
	if old == nil || old.Client.Registration == Dynamic {
		// A dynamic client is made anew: if the server has forgotten the old one, the browser never comes back.
		return s, nil
	}
	preregistered := old.Client.Registration == Preregistered
	if preregistered && old.Issuer != issuer && cmp.Or(s.ClientID, old.Client.ID) == old.Client.ID {
		return s, quote.Errorf("the client was registered with %q, but the server now uses %q; "+
			"if that is right, log out first", quote.Words(old.Issuer), quote.Words(issuer))
	}
	if s.ClientID != "" || s.MetadataURL != "" {
		return s, nil
	}
	if preregistered {
		s.ClientID, s.ClientSecret = old.Client.ID, cmp.Or(s.ClientSecret, old.Client.Secret)
	} else {
		s.MetadataURL = old.Client.ID
	}
	if s.RedirectURI != "" && !s.fromEntry {
		return s, nil // the person has named the whole address anew
	}
	s.RedirectURI = cmp.Or(s.RedirectURI, old.Client.RedirectURI)
	s.CallbackPort = cmp.Or(s.CallbackPort, old.Client.CallbackPort)
	s.CallbackHost = cmp.Or(s.CallbackHost, old.Client.CallbackHost)
	return s, nil
}

// scopesToRequest follows the spec's scope selection, and never narrows an earlier login unasked.
func (s *authority) scopesToRequest(c challenge, options SignIn, old *Login) []string {
	scopes := c.scopes
	if named := options.Entry.Scopes; len(named) > 0 && !c.widen {
		scopes = named
	}
	if len(scopes) == 0 {
		scopes = s.scopes
	}
	if old != nil && old.Issuer == s.Issuer {
		scopes = union(old.Scopes, old.Wanted, scopes)
	}
	if len(options.Scopes) > 0 && !c.widen {
		scopes = options.Scopes
	}
	// Alone, offline_access would replace the authorization server's default scopes with nothing.
	if len(scopes) > 0 && slices.Contains(s.ScopesSupported, "offline_access") {
		scopes = union(scopes, []string{"offline_access"})
	}
	return scopes
}

const otherWaysIn = "Some providers allow only the clients on their list, and mcptack does not pose as one of those. " +
	"You can then put an API key in the entry's headers, or use the provider's local server, " +
	"or keep the entry as it is, with the agent's own login and without the guard"

// register picks a client in the spec's order: preregistered, by metadata document, dynamic.
func (a *Authorizer) register(
	ctx context.Context, server *authority, options SignIn, redirectURL string,
) (Client, error) {
	client := Client{
		AuthMethod:   authNone,
		RedirectURI:  options.RedirectURI,
		CallbackPort: options.CallbackPort,
		CallbackHost: options.CallbackHost,
		FromEntry:    options.fromEntry,
	}
	switch {
	case options.ClientID != "":
		client.Registration = Preregistered
		client.ID, client.Secret = options.ClientID, options.ClientSecret
		if client.Secret != "" {
			client.AuthMethod = server.authMethod(authBasic, authPost)
		}
		return client, nil
	case options.MetadataURL != "" && server.ClientIDMetadataDocumentSupported:
		client.Registration = MetadataDocument
		client.ID = options.MetadataURL
		return client, nil
	case server.RegistrationEndpoint == "" && server.ClientIDMetadataDocumentSupported:
		return client, errors.New("the authorization server does not register clients; " +
			"pass --client-metadata-url or --client-id. " + otherWaysIn)
	case server.RegistrationEndpoint == "":
		return client, errors.New("the authorization server does not register clients; " +
			"register one there and pass --client-id. " + otherWaysIn)
	}
	method := server.authMethod(authNone, authBasic, authPost)
	metadata := &oauthex.ClientRegistrationMetadata{
		ClientName:              "mcptack",
		ApplicationType:         "native",
		RedirectURIs:            []string{redirectURL},
		TokenEndpointAuthMethod: method,
		GrantTypes:              []string{"authorization_code", "refresh_token"},
		ResponseTypes:           []string{"code"},
	}
	registered, err := oauthex.RegisterClient(ctx, server.RegistrationEndpoint, metadata, a.client)
	if err != nil {
		if _, isUnreachable := errors.AsType[*url.Error](err); isUnreachable {
			return client, fmt.Errorf("cannot register with the authorization server: %s", webclient.Cause(err))
		}
		return client, quote.Errorf("cannot register with the authorization server (%.200s); "+
			"if it lets you register a client of your own, pass --client-id. %s", quote.Words(err.Error()), otherWaysIn)
	}
	client.Registration = Dynamic
	client.ID = registered.ClientID
	if registered.ClientSecret != "" {
		client.Secret = registered.ClientSecret
		client.AuthMethod = cmp.Or(registered.TokenEndpointAuthMethod, method)
	}
	return client, nil
}

// authMethod returns the first of methods that the token endpoint supports, else the first.
func (s *authority) authMethod(methods ...string) string {
	for _, method := range methods {
		if slices.Contains(s.TokenEndpointAuthMethodsSupported, method) {
			return method
		}
	}
	return methods[0]
}

// codeFrom checks who sent an authorization response (RFC 9207) before believing anything in it.
func (s *authority) codeFrom(response url.Values) (string, error) {
	issuer := response.Get("iss")
	if s.isIssuerGuessed {
		issuer = originOf(issuer)
	}
	switch {
	case response.Has("iss") && (issuer != s.Issuer || len(response["iss"]) > 1):
		return "", errors.New("the browser came back from another authorization server than it was sent to")
	case !response.Has("iss") && s.AuthorizationResponseIssParameterSupported:
		return "", errors.New("the authorization server did not name itself in its response, " +
			"although it says that it does")
	case response.Has("error"):
		return "", quote.Errorf("the authorization server refused: %.80q %.200q",
			quote.Words(response.Get("error")), quote.Words(response.Get("error_description")))
	case response.Get("code") == "":
		return "", errors.New("the authorization server sent no code")
	}
	return response.Get("code"), nil
}

// tokenFailure says why the token endpoint gave no token, quoting nothing but a standard error code.
func tokenFailure(err error) string {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		switch refusal.ErrorCode {
		case "invalid_request", "invalid_client", "invalid_grant", "unauthorized_client",
			"unsupported_grant_type", "invalid_scope", "invalid_target":
			return refusal.ErrorCode
		}
		return webclient.Status(refusal.Response.StatusCode)
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return webclient.Cause(err)
	}
	return "its answer is not a token"
}
