package release

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

var (
	npmErrorCode   = lazy.Regexp(`(?m)^npm (?:error|ERR!) code (\w+)`)
	repositoryName = lazy.Regexp(`(?:repository \S*/|Refusing to fetch ")(@?[\w./-]+)(?:\.git|@)`)
	// With these codes, npm's message may name a host in any form.
	connectionCode = lazy.Regexp(`^E(5\d\d|429|CONN|AI_|NOTFOUND)|UNREACH|FETCH|PROXY|TIMED?OUT|CERT|TLS|SSL|_LEAF_`)
	// refusedRequest has the last word of the address, which is a package or its tarball, and the registry's reason.
	refusedRequest = lazy.Regexp(`(?m) - GET \S*/([^\s/?]*)\S*(.*)$`)
	missingVersion = lazy.Regexp(`No matching version found for (.*)\.`)
	// failedScript has the package, and what its script printed.
	failedScript = lazy.Regexp(`path .*node_modules[/\\](.+)\n.*command failed\n.*\n((?s:.*))`)
	wantedHash   = lazy.Regexp(`wanted (sha\S+)`)
	anyAddress   = lazy.Regexp(`\bhttps?://\S+`)
)

// explain words npm's failure anew, without the address of any registry: its host, login and path may all be secret.
func (c *npmClient) explain(log string, err error) error {
	secrets := c.settings.secrets(c.request)
	withoutSecrets := func(text string) string { return secrets.Mask(anyAddress().ReplaceAllString(text, "(address)")) }
	if match := failedScript().FindStringSubmatch(log); match != nil {
		return quote.Errorf("the install script of %s failed%s",
			quote.Words(match[1]), quote.Words(withoutSecrets(firstLines(match[2]))))
	}
	code := firstMatch(npmErrorCode(), log)
	asked, reason := "a package", ""
	if match := refusedRequest().FindStringSubmatch(secrets.Mask(log)); match != nil {
		asked, reason = strings.ReplaceAll(match[1], "%2f", "/"), withoutSecrets(match[2])
	}
	switch {
	case code == "ENOPROGRAMS", code == "EALLOWGIT":
		return notFromRegistry(firstMatch(repositoryName(), log))
	case code == "E401", code == "ENEEDAUTH":
		return errors.New("the registry wants a valid login (E401); check yours with `npm whoami`")
	case code == "E403":
		return quote.Errorf("the registry refuses %s (E403%.300s); check your login with `npm whoami`",
			quote.Words(asked), quote.Words(reason))
	case code == "E404":
		return quote.Errorf("the registry does not have %s (E404); "+
			"if it is private, check the registry and the login in your npm settings", quote.Words(asked))
	case connectionCode().MatchString(code):
		return fmt.Errorf("npm's request failed (%s); try again when the registry can be reached", code)
	case code == "ETARGET":
		return quote.Errorf("the registry has no version that fits %s",
			quote.Words(withoutSecrets(firstMatch(missingVersion(), log))))
	}
	return quote.Edit(err, withoutSecrets)
}

// explainFetch says what a failure means for a release that is in the lock. npm doesn't say whose hash is wrong.
func explainFetch(err error, log string, parts []lock.Part) error {
	switch firstMatch(npmErrorCode(), log) {
	case "ETARGET":
		spec, _, _ := strings.Cut(firstMatch(missingVersion(), log), " ")
		return quote.Errorf("the registry does not list %s; if it was withdrawn, "+
			"`mcptack update SERVER --to VERSION` resolves the release anew", quote.Words(spec))
	case "EINTEGRITY":
		culprit := "a package"
		hash := firstMatch(wantedHash(), log)
		if i := slices.IndexFunc(parts, func(part lock.Part) bool { return part.Hashes[0] == hash }); i >= 0 {
			culprit = parts[i].Name() + "@" + parts[i].Version
		}
		return quote.Errorf("the registry's tarball of %s does not match the release's hash, so it was replaced; "+
			"unless the lock was edited by hand, tell whoever runs the registry or publishes the package",
			quote.Words(culprit))
	}
	return err
}
