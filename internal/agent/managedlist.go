package agent

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

// Claude Code, VS Code and Copilot CLI share the form of their lists and locks, though not how they match a URL.

const (
	allowedKey      = "allowedMcpServers"
	deniedKey       = "deniedMcpServers"
	pluginOnlyKey   = "strictPluginOnlyCustomization"
	managedHooksKey = "allowManagedHooksOnly"
)

// A matcher is one item of such a list. Exactly one of name, url and command is set.
type matcher struct {
	name, url string
	command   []string
}

// A urlMatch reports whether a URL fits a pattern with wildcards.
type urlMatch func(pattern, address string) bool

// matchersIn reads a list, and drops the items that the agents drop.
func matchersIn(list *tree.Node) (matchers []matcher) {
	for _, item := range list.Elements() {
		m := matcher{item.Get("serverName").Str(), item.Get("serverUrl").Str(), item.Get("serverCommand").Strings()}
		if min(len(m.name), 1)+min(len(m.url), 1)+min(len(m.command), 1) == 1 {
			matchers = append(matchers, m)
		}
	}
	return matchers
}

// matching returns the matchers that an entry fits.
func (p *policy) matching(matchers []matcher, form entryForm, fitsURL urlMatch) []matcher {
	isSameWord := func(a, b string) bool { return form.expand(p.Machine, a) == form.expand(p.Machine, b) }
	return slices.DeleteFunc(slices.Clone(matchers), func(m matcher) bool {
		switch {
		case m.name != "":
			return m.name != form.server.Name
		case m.url != "":
			return form.url == "" || !fitsURL(form.expand(p.Machine, m.url), form.expand(p.Machine, form.url))
		}
		return !slices.EqualFunc(m.command, form.command, isSameWord)
	})
}

// deny adds the rule of a deny-list.
func (p *policy) deny(from source, fitsURL urlMatch) {
	matchers := matchersIn(from.root.Get(deniedKey))
	if len(matchers) == 0 {
		return
	}
	p.refuse(from.name+" denies it", func(form entryForm) bool { return len(p.matching(matchers, form, fitsURL)) > 0 })
	p.rules[len(p.rules)-1].isTentative = from.isTentative
}

// allowByKind adds the rule of the sources' allow-lists, joined into one. A name in it counts only while it has no
// item for that kind of server.
func (p *policy) allowByKind(sources ...source) {
	first := slices.IndexFunc(sources, func(from source) bool { return !from.root.Get(allowedKey).Absent() })
	if first < 0 {
		return
	}
	var matchers []matcher
	for _, from := range sources {
		matchers = append(matchers, matchersIn(from.root.Get(allowedKey))...)
	}
	if p.agent == &claude { // which drops a name such as that of a plugin's server
		matchers = slices.DeleteFunc(matchers, func(m matcher) bool {
			return m.name != replaceOutside(m.name, "_-", '_')
		})
	}
	judge := func(form entryForm) verdict {
		if form.scope == Managed && len(form.server.variablesUsed()) == 0 {
			return verdict{}
		}
		ofItsKind := slices.DeleteFunc(slices.Clone(matchers), func(m matcher) bool {
			return m.name != "" || hasCommand(m) != (form.command != nil)
		})
		if len(ofItsKind) == 0 {
			ofItsKind = matchers
		}
		return allowedBy(sources[first].name, p.matching(ofItsKind, form, fitsCanonicalURL))
	}
	p.rules = append(p.rules, rule{judge: judge, isTentative: sources[first].isTentative})
}

// allowedBy is the verdict of an allow-list, given those of its matchers that an entry fits.
func allowedBy(name string, matched []matcher) verdict {
	if len(matched) == 0 {
		return verdict{refusal: name + " does not allow it"}
	}
	return verdict{isByCommand: slices.ContainsFunc(matched, hasCommand)}
}

func hasCommand(m matcher) bool { return m.command != nil }

// isOn reports whether a lock is set. A value that is no boolean sets it too.
func isOn(lock *tree.Node) bool { return !lock.Absent() && !lock.False() }

func (p *policy) lockToPlugins(sources []source) {
	if name := pluginOnlyLock(sources, "mcp"); name != "" {
		p.refuse(name+" allows only the servers of plugins", func(form entryForm) bool {
			return form.scope != Plugin && form.scope != Managed
		})
	}
}

// pluginOnlyLock names the source that lets only plugins bring something, such as "mcp" or "hooks", or is "".
func pluginOnlyLock(sources []source, kind string) string {
	for _, from := range sources {
		if slices.Contains(from.root.Get(pluginOnlyKey).Strings(), kind) {
			return from.name
		}
	}
	if lock, name := firstSetting(sources, pluginOnlyKey); lock.True() {
		return name
	}
	return ""
}

// managedHookSwitch says which of these switches, or of the lock to plugins, stops the person's hooks, or is "".
func managedHookSwitch(sources []source, keys ...string) string {
	for _, key := range keys {
		if lock, name := firstSetting(sources, key); isOn(lock) {
			return name + " sets " + key
		}
	}
	if name := pluginOnlyLock(sources, "hooks"); name != "" {
		return name + " sets " + pluginOnlyKey
	}
	return ""
}

// fitsWildcards reports whether text fits a pattern in which "*" stands for any run of characters.
func fitsWildcards(pattern, text string) bool {
	expression := strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*")
	fits, _ := regexp.MatchString("(?s)^"+expression+"$", text) // only a pattern that is not UTF-8 fails
	return fits
}

// cutURL splits a URL or a pattern for one. The path keeps its first slash and its query.
func cutURL(text string) (scheme, host, path string) {
	scheme, rest, _ := strings.Cut(text, "://")
	host, _, _ = strings.Cut(rest, "/")
	return scheme, host, rest[len(host):]
}

// fitsCanonicalURL compares scheme, host and path apart, each in its canonical form.
// A pattern with no path fits any.
func fitsCanonicalURL(pattern, address string) bool {
	u, err := url.Parse(address)
	if err != nil || pattern == "*" {
		return fitsWildcards(pattern, address)
	}
	scheme, host, path := cutURL(pattern)
	host = strings.Replace(strings.TrimSuffix(strings.ToLower(host), "."), ".:", ":", 1)
	name := strings.TrimSuffix(strings.ToLower(strings.TrimSuffix(u.Host, ":"+u.Port())), ".")
	usualPort := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	port := cmp.Or(u.Port(), usualPort)
	fitsHost := fitsWildcards(host, name+":"+port) || port == usualPort && fitsWildcards(host, name)
	fitsPath := path == "" || fitsWildcards(path, u.ResolveReference(u).RequestURI())
	return fitsWildcards(strings.ToLower(scheme), u.Scheme) && fitsHost && fitsPath
}

// fitsDeniedURL is fitsCanonicalURL for a deny-list, which a query or a last slash does not get around.
func fitsDeniedURL(pattern, address string) bool {
	plain, _, _ := strings.Cut(address, "?")
	plain = strings.TrimRight(plain, "/")
	return slices.ContainsFunc([]string{address, plain, plain + "/"}, func(spelling string) bool {
		return fitsCanonicalURL(pattern, spelling)
	})
}
