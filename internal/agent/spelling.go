package agent

import (
	"net/url"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// A launch is pinned as its entry spells it, which is what an older mcptack compares. Spellings are made alike only
// when two launches are compared.

// CommonSpelling returns a launch in the spelling that it shares with all that start the same code with the same
// arguments, or dial the same address.
func CommonSpelling(def catalog.Definition) catalog.Definition {
	l, ok := readLaunch(def)
	if !ok {
		return def
	}
	l.Command, l.Args = launch.CommonSpelling(l.Command, l.Args)
	l.URL = commonURL(l.URL)
	return l.definition()
}

// SameLaunch reports whether two launches differ in nothing but their spelling.
func SameLaunch(a, b catalog.Definition) bool {
	return a.Digest == b.Digest || CommonSpelling(a).Digest == CommonSpelling(b).Digest
}

// readLaunch fails for a launch that Launch cannot hold whole, such as one with a field that a later mcptack added.
func readLaunch(def catalog.Definition) (l Launch, ok bool) {
	err := jsontree.Unmarshal(def.JSON, &l)
	return l, err == nil && l.definition().Digest == def.Digest
}

// plainURL has no user, placeholder or mask before its path.
var plainURL = lazy.Regexp(`^((?i:https?)://[A-Za-z0-9.-]+)(:\d+)?([/?].*)?$`)

// commonURL applies what RFC 3986 says of the scheme's and the host's case, the default port and an empty path.
func commonURL(written string) string {
	parts := plainURL().FindStringSubmatch(written)
	if parts == nil {
		return written
	}
	origin, port, rest := strings.ToLower(parts[1]), parts[2], parts[3]
	if strings.HasPrefix(origin, "https:") && port == ":443" || strings.HasPrefix(origin, "http:") && port == ":80" {
		port = ""
	}
	return origin + port + "/" + strings.TrimPrefix(rest, "/")
}

// Resembles reports whether one launch could be an edit of the other: both run one package or program, or dial one
// host. It tells a new version or argument from another server of the same name, and approves nothing.
func Resembles(a, b catalog.Definition) bool {
	first, _ := readLaunch(a)
	second, _ := readLaunch(b)
	return first.subject() == second.subject()
}

// subject names the package, the program or the host.
func (l Launch) subject() string {
	if address, err := url.Parse(l.URL); l.URL != "" && err == nil {
		return "host " + strings.ToLower(address.Hostname())
	}
	if line := launch.Parse(l.Command, l.Args); line != nil {
		if p, ok := line.Main(); ok && p.Origin == launch.FromRegistry {
			return "package " + p.CanonicalName()
		}
	}
	return "program " + launch.ProgramName(l.Command)
}
