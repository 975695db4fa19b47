package oidc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/singleflight"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

const (
	// refetchAfter is how long a key that the issuer withdrew may still be accepted, while the issuer can be reached.
	refetchAfter = 5 * time.Minute
	// fetchPause keeps made-up tokens from turning into a flood of requests to the issuer.
	fetchPause   = time.Second
	fetchTimeout = 10 * time.Second
	maxDocument  = 1 << 20
)

// ErrUnavailable says that a token could not be checked.
var ErrUnavailable = errors.New("the issuer's keys cannot be fetched")

// keySet follows an issuer's signing keys.
type keySet struct {
	issuer  string
	client  *http.Client
	latest  atomic.Pointer[fetched]
	fetches singleflight.Group
}

// fetched is the outcome of the last attempt. After a failure it still has the keys from before.
type fetched struct {
	keys []jose.JSONWebKey
	at   time.Time
	err  error
}

func newKeySet(issuer, caFile string) (*keySet, error) {
	if !isSecure(issuer) {
		return nil, errors.New("--oidc-issuer must be an https:// URL")
	}
	client, err := webclient.New(caFile)
	s := &keySet{issuer: issuer, client: client}
	s.latest.Store(&fetched{})
	return s, err
}

func isSecure(address string) bool {
	u, err := webclient.ParseURL(address)
	return err == nil && (u.Scheme == "https" || webclient.IsLoopback(u.Hostname()))
}

// verify returns the payload of a token that one of the issuer's keys signed.
func (s *keySet) verify(ctx context.Context, token *jose.JSONWebSignature, now time.Time) ([]byte, error) {
	latest := s.latest.Load()
	payload := latest.open(token)
	age := now.Sub(latest.at)
	mayHaveNewKey := payload == nil && age >= fetchPause
	if mayHaveNewKey || age >= refetchAfter {
		select {
		case <-s.fetches.DoChan("", func() (any, error) { s.refresh(now); return nil, nil }):
		case <-ctx.Done():
			return nil, ErrUnavailable
		}
		latest = s.latest.Load()
		payload = latest.open(token)
	}
	switch {
	case payload != nil:
		return payload, nil
	case latest.err != nil:
		return nil, fmt.Errorf("%w: %w", ErrUnavailable, latest.err)
	}
	return nil, errors.New("the token is not signed by the issuer")
}

// open returns a token's payload, or nil if none of the keys signed it.
func (f *fetched) open(token *jose.JSONWebSignature) []byte {
	header := token.Signatures[0].Header
	for _, key := range f.keys {
		otherKey := header.KeyID != "" && key.KeyID != header.KeyID
		otherAlgorithm := key.Algorithm != "" && key.Algorithm != header.Algorithm
		if otherKey || otherAlgorithm {
			continue
		}
		if payload, err := token.Verify(key.Key); err == nil {
			return payload
		}
	}
	return nil
}

func (s *keySet) refresh(now time.Time) {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	keys, err := s.fetch(ctx)
	if err != nil {
		keys = s.latest.Load().keys
	}
	s.latest.Store(&fetched{keys, now, err})
}

func (s *keySet) fetch(ctx context.Context) ([]jose.JSONWebKey, error) {
	var metadata struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	switch err := s.get(ctx, strings.TrimSuffix(s.issuer, "/")+"/.well-known/openid-configuration", &metadata); {
	case err != nil:
		return nil, err
	case metadata.Issuer != s.issuer:
		return nil, fmt.Errorf("it calls itself %.200q, and --oidc-issuer must be exactly that", metadata.Issuer)
	case !isSecure(metadata.Keys):
		return nil, errors.New("its jwks_uri is not an https:// URL")
	}
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if err := s.get(ctx, metadata.Keys, &set); err != nil {
		return nil, err
	}
	var keys []jose.JSONWebKey
	for _, raw := range set.Keys {
		// A key of a kind that we don't know must not hide the others.
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (s *keySet) get(ctx context.Context, address string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	reply, err := s.client.Do(request)
	if err != nil {
		return errors.New(webclient.Cause(err))
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered %s", webclient.Status(reply.StatusCode))
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxDocument))
	if err != nil || jsontree.Unmarshal(body, into) != nil {
		return errors.New("its answer is not the JSON that OpenID Connect describes")
	}
	return nil
}
