package transport

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
)

// A browser keeps about as much for one site.
const maxCookies, maxCookieSize = 50, 4096

// A cookieKeeper is a transport that sends one origin's cookies back to it, as a load balancer needs to find the node
// that has the session. It ignores Path and Domain, since one origin is all that it serves. The standard jar is not
// used, because it has no bound, and shares cookies between ports.
type cookieKeeper struct {
	next     http.RoundTripper
	origin   string
	tolerate func(protocol.Quirk)

	mu      sync.Mutex
	cookies []*http.Cookie // oldest first
}

func (k *cookieKeeper) RoundTrip(request *http.Request) (*http.Response, error) {
	next := cmp.Or(k.next, http.DefaultTransport)
	if webclient.Origin(request.URL) != k.origin {
		return next.RoundTrip(request)
	}
	response, err := next.RoundTrip(k.withCookies(request))
	if err == nil {
		k.keep(response.Cookies())
	}
	return response, err
}

// withCookies leaves a cookie that the request already has as it is: that one comes from the server's entry.
func (k *cookieKeeper) withCookies(request *http.Request) *http.Request {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.cookies = slices.DeleteFunc(k.cookies, hasExpired)
	if len(k.cookies) == 0 {
		return request
	}
	pairs := slices.Clone(request.Header.Values("Cookie"))
	for _, cookie := range k.cookies {
		if _, err := request.Cookie(cookie.Name); err == nil {
			continue
		}
		value := cookie.Value
		if cookie.Quoted {
			value = `"` + value + `"`
		}
		pairs = append(pairs, cookie.Name+"="+value)
		k.tolerate(quirkCookies)
	}
	request = request.Clone(request.Context())
	request.Header.Set("Cookie", strings.Join(pairs, "; "))
	return request
}

func (k *cookieKeeper) keep(cookies []*http.Cookie) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, cookie := range cookies {
		if cookie.MaxAge != 0 {
			const year = 365 * 24 * 60 * 60
			cookie.Expires = time.Now().Add(time.Duration(min(cookie.MaxAge, year)) * time.Second)
		}
		k.cookies = slices.DeleteFunc(k.cookies, func(old *http.Cookie) bool { return old.Name == cookie.Name })
		if len(cookie.Raw) <= maxCookieSize && !hasExpired(cookie) {
			k.cookies = append(k.cookies[max(0, len(k.cookies)-maxCookies+1):], cookie)
		}
	}
}

func hasExpired(cookie *http.Cookie) bool {
	return !cookie.Expires.IsZero() && time.Now().After(cookie.Expires)
}
