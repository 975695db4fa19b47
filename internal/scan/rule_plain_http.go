package scan

import (
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var plainHTTP = rule{
	Rule: inspect.Rule{
		ID: "plain-http", Severity: inspect.High, OWASP: inspect.WeakAuth,
		Summary: "A server on another machine is reached without TLS",
		Fix:     "Use https://. Anyone on the path can read the traffic, and rewrite the tools.",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		address := e.remote()
		switch {
		case address == nil || address.Scheme != "http" && address.Scheme != "ws" || isLoopback(address.Hostname()):
		case isPrivate(address.Hostname()):
			found = one(e.finding(r, inspect.Medium, "is reached over the local network without TLS"))
		default:
			found = one(e.finding(r, inspect.High, "is reached without TLS"))
		}
		return found
	},
}

// remote returns where the server is, also when a bridge such as mcp-remote reaches it, or nil.
func (e *entry) remote() *url.URL {
	address := e.URL
	words := e.words()
	isBridge := func(p launch.Package) bool { return hasWord("mcp-remote mcp-proxy supergateway", p.CanonicalName()) }
	if slices.ContainsFunc(e.packages, isBridge) {
		isURL := func(word string) bool { return strings.HasPrefix(word, "http") && strings.Contains(word, "://") }
		if i := slices.IndexFunc(words, isURL); i >= 0 {
			address = words[i]
		}
	}
	// Only the scheme and host matter, and a placeholder elsewhere must not stop the parser.
	scheme, rest, _ := strings.Cut(address, "://")
	if end := strings.IndexAny(rest, `/?#\`); end >= 0 {
		rest = rest[:end]
	}
	host, _, _ := strings.Cut(rest[strings.LastIndex(rest, "@")+1:], ":$")
	parsed, err := url.Parse(scheme + "://" + strings.ToLower(host))
	if err != nil || parsed.Host == "" || strings.HasPrefix(host, "$") {
		return nil
	}
	return parsed
}

func isLoopback(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || host == "host.docker.internal"
}

func isPrivate(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsPrivate()
	}
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".local")
}
