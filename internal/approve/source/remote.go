package source

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/oauth"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// ErrNotFound is returned by Remote for a name that no server has.
var ErrNotFound = errors.New("found no server")

// A Remote is a server to log in to.
type Remote struct {
	Endpoint transport.Endpoint
	// OAuth is what its entry says about that.
	OAuth oauth.Entry
	// Refusal is set if reaching it would send the person's variables to a URL that only a project has named.
	Refusal error
}

// Remote returns the one remote server that has that key, or else that name.
func (s *Set) Remote(name string) (Remote, error) {
	targets := slices.DeleteFunc(slices.Clone(s.Targets), func(t *Target) bool { return t.Key != name })
	if len(targets) == 0 {
		targets = slices.DeleteFunc(slices.Clone(s.Targets), func(t *Target) bool { return t.Name != name })
	}
	switch {
	case len(targets) == 0:
		const advice = "name its config with --config FILE, or give its address with --url URL"
		return Remote{}, fmt.Errorf("%w %q; %s", ErrNotFound, name, advice)
	case len(targets) > 1:
		return Remote{}, fmt.Errorf("several servers are called %q; name one, such as %s or %s",
			name, targets[0].Key, targets[1].Key)
	}
	t := targets[0]
	endpoint, err := s.Endpoint(t)
	if err != nil {
		return Remote{}, fmt.Errorf("%s: %w", name, err)
	}
	if endpoint.URL == "" {
		return Remote{}, fmt.Errorf("%s: it is a local server, and only remote ones have logins", name)
	}
	remote := Remote{Endpoint: endpoint, OAuth: s.oauthOf(t)}
	if !slices.ContainsFunc(t.Entries, s.trusts) && !t.Approved(s.lock) && t.entry().SendsPrivate() {
		remote.Refusal = distrust(t, t.entry())
	}
	return remote, nil
}

// trusts reports whether an entry may use the person's variables and files, and send the browser where it likes.
// A repository may have brought a project's, unless the person named its file.
func (s *Set) trusts(entry *agent.Server) bool {
	return entry.Scope != agent.Project || s.Origin == FromConfigs
}

func distrust(t *Target, entry *agent.Server) error {
	return fmt.Errorf("its entry is the project's, and could send your secrets or tokens elsewhere; "+
		"if you have read the entry and trust it, run `mcptack login %s%s`", t.Name, quote.Flag("--config", entry.File))
}

// oauthOf returns the sign-in settings of the target's entries: the first that name a client, else the first that say
// anything. Trusted entries come first. These settings are no part of a launch, so no approval covers them.
func (s *Set) oauthOf(t *Target) oauth.Entry {
	var trusted, untrusted []oauth.Entry
	for _, entry := range t.Entries {
		settings, readsPrivate := entry.OAuth(s.Machine)
		switch {
		case reflect.ValueOf(settings).IsZero(), entry.Disabled && !t.Disabled():
		case s.trusts(entry):
			trusted = append(trusted, settings)
		case readsPrivate:
			untrusted = append(untrusted, oauth.Entry{Unresolved: distrust(t, entry)})
		default:
			settings.Untrusted = distrust(t, entry)
			untrusted = append(untrusted, settings)
		}
	}
	all := slices.Concat(trusted, untrusted, []oauth.Entry{{}})
	return all[max(0, slices.IndexFunc(all, func(e oauth.Entry) bool { return e.ClientID != "" }))]
}

// accessTo is the set's Access, in which the target's entry may choose the client if a browser may open.
func (s *Set) accessTo(t *Target) Access {
	access := s.Access
	if access.SignIn != nil {
		signIn := *access.SignIn
		signIn.Entry = s.oauthOf(t)
		access.SignIn = &signIn
	}
	return access
}
