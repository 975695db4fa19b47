// Package oidc checks the JWTs of one OpenID Connect issuer, and says whom they stand for.
package oidc

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/gateway/access"
)

// Credential stands in the log for a token.
const Credential = "oidc"

const (
	// leeway allows for an issuer whose clock is ahead of ours. A token's end gets none.
	leeway = time.Minute
	// A token that was checked is remembered, since a signature costs more than the rest of a call.
	rememberFor, maxRemembered = time.Minute, 20_000
)

// algorithms leaves out those with a shared secret, for which a public key could be passed off as one.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512,
	jose.PS256, jose.PS384, jose.PS512,
	jose.ES256, jose.ES384, jose.ES512,
	jose.EdDSA,
}

// Config says which tokens count.
type Config struct {
	Issuer    string
	Audiences []string // a token must name one of them
	// The claims that hold the user's name and teams. Dots lead into objects.
	UserClaim, GroupsClaim string
	CAFile                 string
}

// Verifier is safe for concurrent use.
type Verifier struct {
	config Config
	keys   *keySet
	now    func() time.Time

	mu    sync.Mutex
	known map[[sha256.Size]byte]remembered
}

type remembered struct {
	caller access.Caller
	until  time.Time
}

// New checks the configuration. The issuer is first asked when a token comes, so it may start later than we do.
func New(config Config) (*Verifier, error) {
	if len(config.Audiences) == 0 || slices.Contains(config.Audiences, "") {
		return nil, errors.New("--oidc-issuer needs --oidc-audience, " +
			"or any token that the issuer made for another service would do")
	}
	keys, err := newKeySet(config.Issuer, config.CAFile)
	if err != nil {
		return nil, err
	}
	return &Verifier{config: config, keys: keys, now: time.Now, known: map[[sha256.Size]byte]remembered{}}, nil
}

// Issuer returns the issuer's URL.
func (v *Verifier) Issuer() string { return v.config.Issuer }

// Verify returns a token's holder. Its errors quote nothing from the token, and wrap ErrUnavailable if the
// token may well be good.
func (v *Verifier) Verify(ctx context.Context, token string) (access.Caller, error) {
	hash := sha256.Sum256([]byte(token))
	now := v.now()
	v.mu.Lock()
	known := v.known[hash]
	v.mu.Unlock()
	if now.Before(known.until) {
		return known.caller, nil
	}
	caller, err := v.check(ctx, token, now)
	if err != nil {
		return access.Caller{}, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.known) >= maxRemembered {
		clear(v.known)
	}
	v.known[hash] = remembered{caller, now.Add(min(rememberFor, caller.Expires.Sub(now)))}
	return caller, nil
}

func (v *Verifier) check(ctx context.Context, token string, now time.Time) (access.Caller, error) {
	signed, err := jose.ParseSignedCompact(token, algorithms)
	if err != nil {
		return access.Caller{}, errors.New("it is neither a key nor a JWT signed with a public-key algorithm")
	}
	payload, err := v.keys.verify(ctx, signed, now)
	if err != nil {
		return access.Caller{}, err
	}
	var claims jwt.Claims
	switch err := jsontree.Unmarshal(payload, &claims); {
	case err != nil:
		return access.Caller{}, errors.New("the token's claims are malformed")
	case claims.Issuer != v.config.Issuer:
		return access.Caller{}, errors.New("the token is from another issuer")
	case !slices.ContainsFunc(v.config.Audiences, claims.Audience.Contains):
		return access.Caller{}, errors.New("the token is meant for another audience")
	case claims.Expiry == nil:
		return access.Caller{}, errors.New("the token has no expiry")
	case !now.Before(claims.Expiry.Time()):
		return access.Caller{}, errors.New("the token has expired")
	case claims.NotBefore != nil && now.Add(leeway).Before(claims.NotBefore.Time()):
		return access.Caller{}, errors.New("the token is not valid yet")
	}
	return v.holder(jsontree.Read(payload), claims.Expiry.Time())
}

func (v *Verifier) holder(claims jsontree.Value, expires time.Time) (access.Caller, error) {
	caller := access.Caller{User: claim(claims, v.config.UserClaim).Str(), Credential: Credential, Expires: expires}
	if access.CheckName("user", caller.User) != nil {
		return caller, fmt.Errorf("the token has no usable name in its claim %s", v.config.UserClaim)
	}
	verified := claims.Get("email_verified")
	unverified := verified.IsFalse() || verified.Str() == "false"
	if v.config.UserClaim == "email" && unverified {
		return caller, errors.New("the token's email address is not verified")
	}
	// Some issuers leave the groups out when there are many. Going on without them would skip their teams' rules.
	if claims.Get("_claim_names").Get(v.config.GroupsClaim).Exists() || claims.Get("hasgroups").IsTrue() {
		return caller, errors.New("the issuer left the groups out of the token; " +
			"have it send only those that the gateway needs")
	}
	groups := claim(claims, v.config.GroupsClaim)
	for _, group := range slices.AppendSeq([]jsontree.Value{groups}, groups.Items()) {
		if team := group.Str(); access.CheckName("team", team) == nil {
			caller.Teams = append(caller.Teams, team)
		}
	}
	slices.Sort(caller.Teams)
	return caller, nil
}

// claim tries the whole name first, since claims are often named by a URL.
func claim(claims jsontree.Value, name string) jsontree.Value {
	if whole := claims.Get(name); whole.Exists() {
		return whole
	}
	for step := range strings.SplitSeq(name, ".") {
		claims = claims.Get(step)
	}
	return claims
}
