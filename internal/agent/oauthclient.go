package agent

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/mcp/oauth"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

// redirectURIs are where each agent waits for the browser, and so what a client that was made for it is registered
// with. One without a port takes any free one. A file of no known agent is most often in Claude Code's format.
var redirectURIs = map[string]string{
	"claude":   "http://localhost/callback",
	"other":    "http://localhost/callback",
	"gemini":   "http://localhost/oauth/callback",
	"opencode": "http://127.0.0.1:19876/mcp/oauth/callback",
	"cursor":   "http://localhost:8787/callback",
	"vscode":   "http://127.0.0.1:33418/",
	"copilot":  "http://127.0.0.1/",
	"cline":    "http://127.0.0.1:1456/mcp/oauth/callback",
	"kiro":     "http://localhost/oauth/callback",
	"goose":    "http://127.0.0.1/oauth_callback",
}

// oauthReader reads an entry's sign-in settings in any agent's spelling.
type oauthReader struct {
	expander
	readsPrivate bool
}

// values returns a setting, which may be a list. It may stand in the entry itself or in one of the objects for OAuth.
func (r *oauthReader) values(keys ...string) (values []string) {
	entry := r.server.Entry
	for _, holder := range []*tree.Node{entry.Get("oauth"), entry.Get("oauthClient"), entry.Get("auth"), entry} {
		_, node := find(holder, keys...)
		if node == nil {
			continue
		}
		for _, item := range append([]*tree.Node{node}, node.Elements()...) {
			if !isScalar(item) {
				continue
			}
			r.readsPrivate = r.readsPrivate || r.forms.readPrivate(item.Text)
			if value := strings.TrimSpace(r.expand(item.Text)); value != "" {
				values = append(values, value)
			}
		}
		break
	}
	return values
}

func (r *oauthReader) text(keys ...string) string { return strings.Join(r.values(keys...), " ") }

// OAuth returns what the entry says about signing in, and whether any of that came from a variable or a file.
func (s *Server) OAuth(m *Machine) (entry oauth.Entry, readsPrivate bool) {
	m, _ = s.environmentOn(m)
	r := &oauthReader{expander: expander{machine: m, server: s, forms: Of(s.Agent).expands}}
	entry = oauth.Entry{
		ClientID:          r.text("clientId", "client_id", "CLIENT_ID", "oauthClientId"),
		ClientSecret:      r.text("clientSecret", "client_secret", "CLIENT_SECRET", "oauthClientSecret"),
		Scopes:            slices.Collect(strings.FieldsSeq(r.text("scopes", "scope", "oauthScopes"))),
		Resource:          r.text("oauth_resource", "oauthResource", "resource"),
		Audience:          r.text("audiences"),
		IssuerMetadataURL: r.text("authServerMetadataUrl"),
		AuthorizationURL:  r.text("authorizationUrl"),
		TokenURL:          r.text("tokenUrl"),
	}
	if name := r.text("client_secret_key"); name != "" { // Goose
		r.readsPrivate = true
		if entry.ClientSecret = s.Env[name]; entry.ClientSecret == "" {
			entry.ClientSecret = r.variable(name)
		}
	}
	r.readRedirect(&entry)
	if len(r.causes) > 0 {
		entry.Unresolved = fmt.Errorf("the OAuth client in its entry cannot be read: %w; "+
			"or pass --client-id and --client-secret-env", &UnresolvedError{Causes: r.causes})
	}
	return entry, r.readsPrivate
}

func (r *oauthReader) readRedirect(entry *oauth.Entry) {
	uri := r.text("redirectUri", "redirect_uri", "callback_url", "callbackUrl")
	port := r.text("callbackPort", "callback_port", "redirectPort")
	switch {
	case r.server.Agent == codex.ID && entry.ClientID != "":
		r.readCodexRedirect(entry, uri, port)
	case strings.Contains(uri, "://"):
		entry.RedirectURI = uri
	case strings.HasPrefix(uri, ":"): // Kiro and Amazon Q also take :PORT and HOST:PORT
		entry.RedirectURI = "http://127.0.0.1" + uri
	case uri != "":
		entry.RedirectURI = "http://" + uri
	case entry.ClientID != "" || port != "":
		entry.RedirectURI = withPort(cmp.Or(redirectURIs[r.server.Agent], oauth.DefaultRedirectURI), port)
	}
}

// readCodexRedirect follows Codex, which tells authorization servers apart by a last segment that stands for the
// server's URL. It keeps an entry's own callback without that only where the response will name its issuer.
func (r *oauthReader) readCodexRedirect(entry *oauth.Entry, uri, port string) {
	address, err := webclient.ParseURL(r.server.URL)
	if err != nil {
		return
	}
	digest := sha256.Sum256([]byte(webclient.Origin(address) + address.RequestURI()))
	segment := "/" + base64.RawURLEncoding.EncodeToString(digest[:9])

	config := newSearch(r.machine).load(codexConfig(r.machine))
	port = cmp.Or(port, config.Get("mcp_oauth_callback_port").Str())
	if strings.HasSuffix(uri, segment) {
		entry.RedirectURI = withPort(uri, port)
		return
	}
	general := cmp.Or(config.Get("mcp_oauth_callback_url").Str(), oauth.DefaultRedirectURI)
	entry.RedirectURI = withPort(strings.TrimSuffix(general, "/")+segment, port)
	entry.IssuerBoundRedirectURI = withPort(uri, port)
}

func withPort(uri, port string) string {
	parsed, err := url.Parse(uri)
	if err != nil || parsed.Host == "" || port == "" {
		return uri
	}
	parsed.Host = net.JoinHostPort(parsed.Hostname(), port)
	return parsed.String()
}

// SendsPrivate reports whether a remote entry's URL or headers take anything from a variable or a file.
func (s *Server) SendsPrivate() bool {
	sends := s.bearerVar != "" || s.urlVar != "" || len(s.envHeaders) > 0
	s.asWritten().mapText(func(text string) string {
		sends = sends || Of(s.Agent).expands.readPrivate(text)
		return text
	})
	return sends
}

// readPrivate reports whether expanding text would read a variable or a file.
func (p placeholders) readPrivate(text string) bool {
	return slices.ContainsFunc(placeholderPattern().FindAllString(text, -1), func(written string) bool {
		ref := parseReference(written)
		return p&ref.form != 0 && (ref.source == "env" || ref.source == "file")
	})
}
