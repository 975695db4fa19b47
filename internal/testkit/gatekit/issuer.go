package gatekit

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
)

// Audience is whom an Issuer's tokens are for.
const Audience = "gateway"

// Issuer is an OpenID Connect issuer on loopback. It shares no JOSE code with the product.
type Issuer struct {
	URL     string
	Down    atomic.Bool  // set it to answer every request with 503
	Fetches atomic.Int64 // of its keys

	t   testing.TB
	key atomic.Pointer[rsa.PrivateKey]
}

// Claims replace those of a good token for alice. Nil removes one.
type Claims map[string]any

var encode = base64.RawURLEncoding.EncodeToString

// NewIssuer starts one that stops when the test ends.
func NewIssuer(t testing.TB) *Issuer {
	i := &Issuer{t: t}
	i.Rotate()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case i.Down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == "/.well-known/openid-configuration":
			fmt.Fprintf(w, `{"issuer":%q,"jwks_uri":%q}`, "http://"+r.Host, "http://"+r.Host+"/keys")
		default:
			i.Fetches.Add(1)
			modulus := encode(i.key.Load().N.Bytes())
			key := fmt.Sprintf(`{"kty":"RSA","use":"sig","kid":%q,"n":%q,"e":"AQAB"}`, modulus[:12], modulus)
			fmt.Fprintf(w, `{"keys":[{"kty":"future"},%s]}`, key)
		}
	}))
	t.Cleanup(web.Close)
	i.URL = web.URL
	return i
}

// Rotate replaces the signing key.
func (i *Issuer) Rotate() {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testkit.Check(i.t, err)
	i.key.Store(key)
}

// Token signs a token.
func (i *Issuer) Token(changes Claims) string {
	claims := Claims{"iss": i.URL, "aud": Audience, "sub": "alice", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	payload, err := jsontree.Marshal(claims)
	testkit.Check(i.t, err)
	key := i.key.Load()
	signed := encode(fmt.Appendf(nil, `{"alg":"RS256","kid":%q}`, encode(key.N.Bytes())[:12])) + "." + encode(payload)
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
	testkit.Check(i.t, err)
	return signed + "." + encode(signature)
}
