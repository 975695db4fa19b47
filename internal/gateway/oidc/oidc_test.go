package oidc

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

type claims = gatekit.Claims

func verifier(t *testing.T, issuer *gatekit.Issuer, user, groups string) *Verifier {
	config := Config{Issuer: issuer.URL, Audiences: []string{gatekit.Audience}, UserClaim: user, GroupsClaim: groups}
	v, err := New(config)
	testkit.Check(t, err)
	return v
}

func check(t *testing.T, v *Verifier, token, want string) {
	t.Helper()
	caller, err := v.Verify(t.Context(), token)
	got := fmt.Sprint(caller.User, caller.Teams)
	if err != nil {
		got = err.Error()
	}
	if !strings.Contains(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestClaims(t *testing.T) {
	issuer := gatekit.NewIssuer(t)
	v := verifier(t, issuer, "sub", "groups")
	for want, changes := range map[string]claims{
		"alice[]":          {"aud": []string{"other", gatekit.Audience}},
		"alice[a b]":       {"groups": []any{"b", "a", 7, "c\n"}},
		"alice[one]":       {"groups": "one"},
		"another issuer":   {"iss": issuer.URL + "/"},
		"another audience": {"aud": nil},
		"no expiry":        {"exp": nil},
		"expired":          {"exp": time.Now().Unix() - 1},
		"not valid yet":    {"nbf": time.Now().Unix() + 600},
		"malformed":        {"exp": "never"},
		"no usable name":   {"sub": "alice\nbob"},
		"left the groups":  {"_claim_names": claims{"groups": "src1"}},
	} {
		check(t, v, issuer.Token(changes), want)
	}
	v = verifier(t, issuer, "email", "realm_access.roles")
	nested := claims{"email": "a@example.com", "realm_access": claims{"roles": []string{"sre"}}}
	check(t, v, issuer.Token(nested), "a@example.com[sre]")
	check(t, v, issuer.Token(claims{"email": "a@example.com", "email_verified": false}), "not verified")
	const namedByURL = "https://example.com/teams"
	check(t, verifier(t, issuer, "sub", namedByURL), issuer.Token(claims{namedByURL: []string{"sre"}}), "alice[sre]")
}

func TestSignatures(t *testing.T) {
	issuer := gatekit.NewIssuer(t)
	v := verifier(t, issuer, "sub", "groups")
	now := time.Now()
	v.now = func() time.Time { return now }
	alice, root := strings.Split(issuer.Token(nil), "."), strings.Split(issuer.Token(claims{"sub": "root"}), ".")
	check(t, v, alice[0]+"."+root[1]+"."+alice[2], "not signed by the issuer")
	check(t, v, gatekit.NewIssuer(t).Token(claims{"iss": issuer.URL}), "not signed by the issuer")
	for _, algorithm := range []string{"none", "HS256"} {
		header := base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"alg":%q}`, algorithm))
		check(t, v, header+"."+root[1]+".", "public-key algorithm")
	}
	if fetches := issuer.Fetches.Load(); fetches != 1 {
		t.Errorf("bad tokens made %d fetches", fetches)
	}
}

func TestKeysRotateAndOutliveAnOutage(t *testing.T) {
	issuer := gatekit.NewIssuer(t)
	v := verifier(t, issuer, "sub", "groups")
	now := time.Now()
	v.now = func() time.Time { return now }
	old := issuer.Token(nil)
	issuer.Down.Store(true)
	if _, err := v.Verify(t.Context(), old); !errors.Is(err, ErrUnavailable) {
		t.Errorf("with the issuer down: %v", err)
	}
	for _, step := range []struct {
		down bool
		wait time.Duration
	}{{false, fetchPause}, {true, refetchAfter}} {
		issuer.Down.Store(step.down)
		now = now.Add(step.wait)
		check(t, v, old, "alice")
	}
	issuer.Down.Store(false)
	issuer.Rotate()
	now = now.Add(refetchAfter)
	check(t, v, old, "not signed by the issuer")
	issuer.Rotate()
	now = now.Add(fetchPause)
	check(t, v, issuer.Token(nil), "alice")
}
