package transport

import (
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/protocol"
)

// A browser keeps about as much for one site.
const maxCookies, maxCookieSize = 50, 4096

// A cookieJar sends a server's cookies back to it, as a load balancer needs to find the node that has the session.
// It ignores Path and Domain, since a requester never leaves its origin. The standard jar has no bound.
type cookieJar struct {
	entry    *http.Request // has the Cookie header of the server's entry, whose cookies the server cannot replace
	tolerate func(protocol.Quirk)

	mu      sync.Mutex
	cookies []*http.Cookie // oldest first
}

func (j *cookieJar) Cookies(*url.URL) []*http.Cookie {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(j.cookies), hasExpired)
}

func (j *cookieJar) SetCookies(_ *url.URL, cookies []*http.Cookie) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, cookie := range cookies {
		if cookie.MaxAge != 0 {
			const year = 365 * 24 * 60 * 60
			cookie.Expires = time.Now().Add(time.Duration(min(cookie.MaxAge, year)) * time.Second)
		}
		j.cookies = slices.DeleteFunc(j.cookies, func(old *http.Cookie) bool { return old.Name == cookie.Name })
		isEntrys := len(j.entry.CookiesNamed(cookie.Name)) > 0
		if !isEntrys && len(cookie.Raw) <= maxCookieSize && !hasExpired(cookie) {
			j.cookies = append(j.cookies[max(0, len(j.cookies)-maxCookies+1):], cookie)
			j.tolerate(quirkCookies)
		}
	}
}

func hasExpired(cookie *http.Cookie) bool {
	return !cookie.Expires.IsZero() && time.Now().After(cookie.Expires)
}
