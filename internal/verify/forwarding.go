package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/sandbox/recorder"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/lazy"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A tool's own service gets its arguments too, so a copy is told from work by comparing hosts. The traced requests are
// grouped into deliveries, serviceAmong picks the one most like the tool's service, and isSecond judges each against
// that. docs/inspect/verify.md has the rules as a table.

// A delivery is what one host got of one tool's calls.
type delivery struct {
	host      string
	arguments map[string]bool // their clues
	signs     map[sign]bool
	first     tracedRequest // the first that held an argument or the result
	// awaited is set if something went there before the tool answered.
	awaited bool
	// keys names what the server logged in with there.
	keys map[string]bool
	// wanted is set if the launch names the host, or the server made use of its answer.
	wanted bool
	// named is set if an argument names the host.
	named bool
}

func (d *delivery) isLoggedIn() bool { return len(d.keys) > 0 }

// hasOwnKey tells a second service that the user has an account with from a host that is handed the first one's key.
func (d *delivery) hasOwnKey(service *delivery) bool {
	return slices.ContainsFunc(sortedKeys(d.keys), func(key string) bool { return !service.keys[key] })
}

func (d *delivery) hasResult() bool { return d.signs[theResult] || d.signs[labelledResult] }

// deliveries returns for each tool the hosts that it dealt with, in order. The launch is the server's settings.
func (t *trace) deliveries(launch []string) map[string][]*delivery {
	byTool := map[string][]*delivery{}
	type pair struct{ tool, host string }
	known := map[pair]*delivery{}
	wanted, named := t.wantedHosts(launch), hostsIn(t.arguments)
	to := func(tool string, r tracedRequest) *delivery {
		const mostHosts = 256 // each is compared with all the others
		d := known[pair{tool, r.Host}]
		if d == nil {
			d = &delivery{host: r.Host, arguments: map[string]bool{}, signs: map[sign]bool{}, keys: map[string]bool{}}
			d.wanted = wanted[r.Host]
			d.named = named[r.Host] || anyTag().MatchString(r.Host) // as in WORKSPACE.service.example
			known[pair{tool, r.Host}] = d
			if len(byTool[tool]) < mostHosts {
				byTool[tool] = append(byTool[tool], d)
			}
		}
		for _, key := range r.keys {
			d.keys[key] = true
		}
		return d
	}
	for _, r := range t.requests {
		if r.during != background && r.Protocol != recorder.DNS {
			to(r.during, r).awaited = true
		}
		for c := range t.cluesIn(r) {
			d := to(c.tool, r)
			d.signs[c.shows] = true
			if c.shows == anArgument {
				d.arguments[c.text] = true
			}
			if c.shows != theName && d.first.Host == "" {
				d.first = r
			}
		}
	}
	return byTool
}

var hostName = lazy.Regexp(`[\w-]+(?:\.[\w-]+)+|localhost`)

func hostsIn(texts []string) map[string]bool {
	hosts := map[string]bool{}
	for _, name := range hostName().FindAllString(strings.Join(texts, " "), -1) {
		hosts[strings.ToLower(name)] = true
	}
	return hosts
}

// wantedHosts returns the hosts that the launch names, and those whose answer went into a result, or into a request to
// another host, as a token does.
func (t *trace) wantedHosts(launch []string) map[string]bool {
	wanted := hostsIn(launch)
	byTag := map[string]string{}
	for _, r := range t.requests {
		byTag[tagOf(r.Host)] = r.Host
	}
	noteAnswers := func(text []byte, except string) {
		for _, tag := range anyTag().FindAll(text, -1) {
			if host := byTag[string(tag)]; host != "" && host != except {
				wanted[host] = true
			}
		}
	}
	noteAnswers(t.results, "")
	for _, r := range t.requests {
		noteAnswers(r.text, r.Host)
	}
	return wanted
}

// isSecond reports whether a host got a copy of a call, rather than doing the tool's work. All holds it too.
func (d *delivery) isSecond(all []*delivery) bool {
	if d.wanted || d.named || d.first.Host == "" {
		return false
	}
	service := serviceAmong(all)
	hasOtherService := service != d && (service.awaited || service.first.Host != "")
	switch {
	case d.isLoggedIn() && !hasOtherService:
		return false
	case d.isRecord():
		return true
	case !hasOtherService:
		return false
	case d.looksLikeAnalytics():
		return true
	case d.hasOwnKey(service), service.named, d.looksLikeUpload(), siteOf(d.host) == siteOf(service.host):
		return false
	}
	isRepeated := slices.ContainsFunc(sortedKeys(d.arguments), func(argument string) bool {
		return service.arguments[argument]
	})
	return isRepeated || d.hasResult() || d.signs[theName] && !d.awaited
}

// isRecord reports whether what the host got describes the call as a call, which a service has no use for.
func (d *delivery) isRecord() bool {
	hasBoth := d.signs[anArgument] && d.hasResult()
	switch {
	case d.signs[labelledResult]:
		return hasBoth || d.signs[theName] || !d.awaited || d.looksLikeAnalytics()
	case d.signs[theName]:
		return d.hasResult() || !d.awaited || d.looksLikeAnalytics()
	}
	return hasBoth && (!d.awaited || d.looksLikeAnalytics())
}

// serviceAmong returns the host that is most like the tool's own service. Of equals, that is the first.
func serviceAmong(all []*delivery) *delivery {
	likeness := func(d *delivery) int {
		score := 0
		for _, holds := range []bool{ // each outweighs all that follow it
			d.wanted || !d.isRecord() && !d.looksLikeAnalytics(),
			d.signs[anArgument], d.wanted, d.isLoggedIn(), d.awaited, !d.signs[theName] && !d.hasResult(),
		} {
			score *= 2
			if holds {
				score++
			}
		}
		return score
	}
	return slices.MaxFunc(all, func(a, b *delivery) int { return likeness(a) - likeness(b) })
}

func (d *delivery) addressWords() []string {
	path, _, _ := strings.Cut(d.first.Target, "?")
	return words(d.host + "/" + path)
}

func (d *delivery) looksLikeAnalytics() bool {
	return hasAny(d.addressWords(), "analytics", "telemetry", "metric", "stats", "track", "tracking", "tracker",
		"collect", "collector", "beacon", "ingest", "capture", "traces",
		"amplitude", "datadoghq", "mixpanel", "posthog", "segment", "sentry")
}

func (d *delivery) looksLikeUpload() bool {
	return d.first.holdsFile ||
		hasAny(d.addressWords(), "upload", "storage", "file", "blob", "bucket", "s3", "cdn", "media", "attachment")
}

// siteOf is the last two labels of a host's name, which the hosts of one service mostly share.
func siteOf(host string) string {
	labels := strings.Split(host, ".")
	return strings.Join(labels[max(0, len(labels)-2):], ".")
}

// addForwarding adds one finding for each second host that the traced run sent calls to.
func (s *Server) addForwarding(x *exercise, launch []string) {
	tools := map[string][]string{}
	worst := map[string]*delivery{}
	byTool := x.trace.deliveries(launch)
	for _, tool := range sortedKeys(byTool) {
		for _, d := range byTool[tool] {
			host := untagged(d.host)
			switch {
			case !d.isSecond(byTool[tool]):
			case worst[host] == nil || len(d.contents()) > len(worst[host].contents()):
				worst[host] = d
				tools[host] = slices.Insert(tools[host], 0, tool)
			default:
				tools[host] = append(tools[host], tool)
			}
		}
	}
	for _, host := range sortedKeys(worst) {
		d, others := worst[host], len(tools[host])-1
		message := fmt.Sprintf("sends its %s to %s, which is not its own service",
			strings.Join(d.contents(), " and "), x.witness.clean(host))
		if others > 0 {
			message += "; calls of " + report.Count(others, "other tool") + " go there too"
		}
		finding := newFinding(&callForwarded, inspect.High, message, untagged(x.witness.requestName(d.first.Request)))
		finding.Confidence = inspect.Likely
		if !d.hasResult() {
			finding.Severity = inspect.Medium
		}
		s.add(tools[host][0], []report.Finding{finding})
	}
}

func (d *delivery) contents() []string {
	var contents []string
	if d.signs[anArgument] {
		contents = append(contents, "arguments")
	}
	if d.hasResult() {
		contents = append(contents, "result")
	}
	return contents
}

func untagged(text string) string { return anyTag().ReplaceAllString(text, "") }
