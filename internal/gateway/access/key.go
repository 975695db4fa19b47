package access

import (
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
)

// KeyPrefix starts every key, so that secret scanners and the gateway can tell one from a token.
const KeyPrefix = "mcptack_"

// Key is what is kept of a bearer key. The key has 130 random bits, so a plain hash of it is safe to store.
type Key struct {
	ID      string         `json:"id"`
	User    string         `json:"user"`
	Teams   []string       `json:"teams"`
	Hash    catalog.Digest `json:"hash,omitzero"`
	Created time.Time      `json:"created"`
	Expires time.Time      `json:"expires,omitzero"`
	Revoked time.Time      `json:"revoked,omitzero"`
}

// Caller is whom a credential stands for.
type Caller struct {
	User       string
	Teams      []string  // sorted
	Credential string    // a key's id, or "oidc"
	Expires    time.Time // zero for never
}

func (k *Key) check() error {
	if k.ID == "" || len(k.Hash) != len(catalog.Sum(nil)) {
		return errors.New(`it needs an "id" and a "hash"`)
	}
	for _, team := range k.Teams {
		if err := CheckName("team", team); err != nil {
			return err
		}
	}
	return CheckName("user", k.User)
}

// Status is "active", "expired" or "revoked".
func (k *Key) Status(now time.Time) string {
	switch {
	case !k.Revoked.IsZero():
		return "revoked"
	case !k.Expires.IsZero() && !now.Before(k.Expires):
		return "expired"
	}
	return "active"
}

// Active reports whether the key lets its holder in.
func (k *Key) Active(now time.Time) bool { return k != nil && k.Status(now) == "active" }

// Caller returns the key's holder.
func (k *Key) Caller() Caller {
	return Caller{User: k.User, Teams: k.Teams, Credential: k.ID, Expires: k.Expires}
}

// AddKey makes a key, and returns its secret, which cannot be had again. A zero lifetime has no end.
func (l *List) AddKey(
	user string, teams []string, now time.Time, lifetime time.Duration,
) (key Key, secret string, err error) {
	key = Key{
		User:    user,
		Teams:   slices.Compact(slices.Sorted(slices.Values(teams))),
		Created: now.UTC().Truncate(time.Second),
	}
	for key.ID == "" || slices.ContainsFunc(l.Keys, func(other Key) bool { return other.ID == key.ID }) {
		key.ID = strings.ToLower(rand.Text()[:8])
	}
	if lifetime > 0 {
		key.Expires = now.Add(lifetime).UTC().Truncate(time.Millisecond)
	}
	secret = KeyPrefix + key.ID + "_" + rand.Text()
	key.Hash = catalog.Sum([]byte(secret))
	if err := key.check(); err != nil {
		return Key{}, "", err
	}
	l.Keys = append(l.Keys, key)
	return key, secret, nil
}

// Find returns the key of a secret, active or not, or nil.
func (l *List) Find(secret string) *Key { return l.ByHash(catalog.Sum([]byte(secret))) }

// ByHash is Find for a secret that is no longer at hand.
func (l *List) ByHash(hash catalog.Digest) *Key {
	l.index.Do(func() {
		l.byHash = make(map[string]*Key, len(l.Keys))
		for i := range l.Keys {
			l.byHash[string(l.Keys[i].Hash)] = &l.Keys[i]
		}
	})
	return l.byHash[string(hash)]
}

// Revoke revokes the key with that id or secret, or all the keys of that user. It returns those that were
// not revoked before, and whether there is any such key.
func (l *List) Revoke(which string, now time.Time) (revoked []Key, known bool) {
	hash := catalog.Sum([]byte(which))
	for i := range l.Keys {
		key := &l.Keys[i]
		if key.ID != which && key.User != which && key.Hash != hash {
			continue
		}
		known = true
		if key.Revoked.IsZero() {
			key.Revoked = now.UTC().Truncate(time.Second)
			revoked = append(revoked, *key)
		}
	}
	return revoked, known
}

// TeamsOf returns the teams of each active key of a user, each set once.
func (l *List) TeamsOf(user string, now time.Time) [][]string {
	var sets [][]string
	for _, key := range l.Keys {
		sameTeams := func(set []string) bool { return slices.Equal(set, key.Teams) }
		if key.User == user && key.Active(now) && !slices.ContainsFunc(sets, sameTeams) {
			sets = append(sets, key.Teams)
		}
	}
	return sets
}
