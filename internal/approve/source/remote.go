package source

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// ErrNotFound is returned by Remote for a name that no server has.
var ErrNotFound = errors.New("found no server")

// Remote returns the endpoint of the one remote server that has that key, or else that name.
func (s *Set) Remote(name string) (transport.Endpoint, error) {
	targets := slices.DeleteFunc(slices.Clone(s.Targets), func(t *Target) bool { return t.Key != name })
	if len(targets) == 0 {
		targets = slices.DeleteFunc(slices.Clone(s.Targets), func(t *Target) bool { return t.Name != name })
	}
	switch {
	case len(targets) == 0:
		const advice = "name its config with --config FILE, or give its address with --url URL"
		return transport.Endpoint{}, fmt.Errorf("%w %q; %s", ErrNotFound, name, advice)
	case len(targets) > 1:
		return transport.Endpoint{}, fmt.Errorf("several servers are called %q; name one, such as %s or %s",
			name, targets[0].Key, targets[1].Key)
	}
	endpoint, err := s.Endpoint(targets[0])
	if err != nil {
		return endpoint, fmt.Errorf("%s: %w", name, err)
	}
	if endpoint.URL == "" {
		return endpoint, fmt.Errorf("%s: it is a local server, and only remote ones have logins", name)
	}
	return endpoint, nil
}
