package proxy

import (
	"slices"
	"sync"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// Secrets keeps what one server was given out of all that is recorded of it. A nil Secrets masks nothing.
type Secrets struct {
	given    func() secret.Known // called once
	endpoint transport.Endpoint  // for the tokens of its login, which come and go
	pins     func() (*lock.Server, error)

	mu     sync.Mutex
	tokens []string // those that known has
	known  secret.Known
	echoes secret.Echoes
	ready  bool
}

// NewSecrets returns the Secrets of the server at endpoint.
func NewSecrets(endpoint transport.Endpoint, given func() secret.Known, pins func() (*lock.Server, error)) *Secrets {
	return &Secrets{given: sync.OnceValue(given), endpoint: endpoint, pins: pins}
}

func (s *Secrets) current() (secret.Known, secret.Echoes) {
	if s == nil {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if tokens := s.endpoint.Tokens(); !s.ready || !slices.Equal(tokens, s.tokens) {
		s.ready, s.tokens = true, tokens
		s.known = s.given().With(tokens...)
		s.echoes = s.known.Echoes()
	}
	return s.known, s.echoes
}

// Mask takes the secrets out of a server's words, and whatever else looks like one.
func (s *Secrets) Mask(text string) string {
	known, _ := s.current()
	return known.Mask(text)
}

// maskEchoes takes out only the secrets, for text that must otherwise stay as it is.
func (s *Secrets) maskEchoes(text string) string {
	_, echoes := s.current()
	return echoes.Mask(text)
}

func (s *Secrets) maskCatalog(c catalog.Catalog) catalog.Catalog {
	_, echoes := s.current()
	if len(echoes) == 0 {
		return c
	}
	pins, _ := s.pins() // without them, nothing counts as approved
	return echoes.MaskCatalog(c, pins)
}
