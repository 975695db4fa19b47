package page

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"strings"
	"sync"
)

const (
	// codeLength is short enough to type: 50 bits, against maxGuesses tries.
	codeLength = 10
	maxGuesses = 20
)

// contentPolicy allows our own files and calls and nothing else, and forbids scripts to turn text into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// gate trades the code on the terminal, once, for a session. The session travels in a header and not in a cookie,
// since a browser sends cookies to every port of a host, and so to any other local program.
type gate struct {
	host string

	mu      sync.Mutex
	code    string
	guesses int
	session string
}

// renew returns a new code, and shuts out whoever used the one before.
func (g *gate) renew() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.code = rand.Text()[:codeLength]
	g.guesses = 0
	g.session = ""
	return g.code[:codeLength/2] + "-" + g.code[codeLength/2:]
}

// redeem returns "" for a code that is wrong or used.
func (g *gate) redeem(code string) (session string) {
	code = strings.NewReplacer("-", "", " ", "", "0", "O", "1", "I").Replace(strings.ToUpper(code))
	g.mu.Lock()
	defer g.mu.Unlock()
	g.guesses++
	if g.guesses > maxGuesses || !matches(g.code, code) {
		return ""
	}
	g.code = ""
	g.session = rand.Text()
	return g.session
}

func (g *gate) admits(r *http.Request) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return matches(g.session, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}

func matches(secret, given string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(secret), []byte(given)) == 1
}

// sameOrigin turns away other sites, also one whose name has been pointed at this address.
func (g *gate) sameOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		if r.Host != g.host || !g.allowsOrigin(r) {
			http.Error(w, "This page answers only to itself, at http://"+g.host+"/", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// allowsOrigin wants the page's own origin. Only a GET may name none, as browsers leave it out there.
func (g *gate) allowsOrigin(r *http.Request) bool {
	origins := r.Header.Values("Origin")
	if len(origins) == 0 {
		return r.Method == http.MethodGet
	}
	return len(origins) == 1 && origins[0] == "http://"+g.host
}
