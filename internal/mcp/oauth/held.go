package oauth

import (
	"slices"
	"sync"
)

// maxHeld covers many refreshes, since a server may go on repeating a token that has been replaced.
const maxHeld = 32

// held is the latest tokens and client secrets that an Authorizer has had. It has its own lock, so that reading it
// never waits for a sign-in.
type held struct {
	mu      sync.Mutex
	secrets []string // replaced, and never changed in place
}

func (h *held) add(login *Login) {
	if login == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, value := range []string{login.Client.Secret, login.RefreshToken, login.AccessToken} {
		if value != "" && !slices.Contains(h.secrets, value) {
			h.secrets = append(slices.Clone(h.secrets[max(0, len(h.secrets)-maxHeld+1):]), value)
		}
	}
}

// Secrets returns the secrets of every login whose token was sent lately. The caller must not change the slice.
func (a *Authorizer) Secrets() []string {
	a.held.mu.Lock()
	defer a.held.mu.Unlock()
	return a.held.secrets
}
