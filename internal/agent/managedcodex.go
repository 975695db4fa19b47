package agent

import (
	"cmp"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"time"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

// codexProfile returns the TOML that a configuration profile of macOS holds under a key.
func (p *policy) codexProfile(key string) source {
	if p.OS != "darwin" {
		return source{}
	}
	encoded, name := firstSetting(p.profile("com.openai.codex"), key)
	text, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded.Str()))
	if err != nil {
		p.cannotRead(key + " in " + name + " is not valid Base64")
	}
	return p.parseSource(name, text, tree.TOML)
}

// codexRequirements returns the sources of Codex's requirements, highest rank first.
func (p *policy) codexRequirements() []source {
	cache := p.read(join(codexHome(p.Machine), "cloud-config-bundle-cache.json"))
	fragments := cache.root.Get("signed_payload", "bundle", "requirements_toml", "enterprise_managed").Elements()
	if cache.root == nil {
		cache = p.read(join(codexHome(p.Machine), "cloud-requirements-cache.json")) // of earlier versions
		fragments = []*tree.Node{cache.root.Get("signed_payload")}
	}
	// Codex leaves the cache behind when the person moves to an account that has no requirements.
	const week = 7 * 24 * time.Hour
	expiry, err := time.Parse(time.RFC3339, cache.root.Get("signed_payload", "expires_at").Str())
	isStale := err == nil && time.Since(expiry) > week

	sources := []source{p.codexProfile("requirements_toml_base64")}
	for _, fragment := range fragments {
		from := p.parseSource(cache.file, []byte(fragment.Get("contents").Str()), tree.TOML)
		from.isTentative = isStale
		sources = append(sources, from)
	}
	if p.OS == "windows" {
		return append(sources, p.read(join(p.programData(), "OpenAI/Codex/requirements.toml")))
	}
	return append(sources, p.read(p.system("/etc/codex/requirements.toml")))
}

func (p *policy) readCodex() {
	sources := p.codexRequirements()
	isTentative := func(from source) bool { return from.isTentative }
	if slices.ContainsFunc(sources, isTentative) {
		p.rules = append(p.rules, rule{judge: codexJudge(sources), isTentative: true})
	}
	p.rules = append(p.rules, rule{judge: codexJudge(slices.DeleteFunc(slices.Clone(sources), isTentative))})
}

// codexJudge goes by the list for the person's servers, or by those for plugins. An empty list forbids both kinds.
func codexJudge(sources []source) func(entryForm) verdict {
	_, listName := firstSetting(sources, "mcp_servers")
	pluginsName, isEmpty := "", listName != ""
	for _, from := range sources {
		isEmpty = isEmpty && len(from.root.Get("mcp_servers").Fields()) == 0
		for _, plugin := range from.root.Get("plugins").Fields() {
			if plugin.Value.Get("mcp_servers") != nil {
				pluginsName = cmp.Or(pluginsName, from.name)
			}
		}
	}
	return func(form entryForm) verdict {
		path, name := []string{"mcp_servers", form.server.Name}, listName
		if form.scope == Plugin && !isEmpty {
			path, name = form.server.policyPath, pluginsName
		}
		identity, _ := firstSetting(sources, slices.Concat(path, []string{"identity"})...)
		switch {
		case name == "":
			return verdict{}
		case fitsCodexIdentity(identity, form):
			return verdict{isByCommand: form.command != nil}
		}
		return verdict{refusal: name + " does not allow it"}
	}
}

// fitsCodexIdentity compares an entry as it is written. A command that is given as a string admits any arguments.
func fitsCodexIdentity(identity *tree.Node, form entryForm) bool {
	command := identity.Get("command")
	switch {
	case form.command == nil:
		return command == nil && fitsCodexMatcher(identity.Get("url"), form.url)
	case command.Is(tree.String):
		return command.Text == form.command[0]
	}
	return command.Get("executable").Str() == form.command[0] &&
		slices.EqualFunc(command.Get("args").Elements(), form.command[1:], fitsCodexMatcher)
}

func fitsCodexMatcher(matcher *tree.Node, text string) bool {
	switch matcher.Get("match").Str() {
	case "exact":
		return text == matcher.Get("value").Str()
	case "prefix":
		return strings.HasPrefix(text, matcher.Get("value").Str())
	case "regex":
		fits, _ := regexp.MatchString(`\A(?:`+matcher.Get("expression").Str()+`)\z`, text) // Codex rejects a bad one
		return fits
	}
	return matcher.Is(tree.String) && matcher.Text == text
}

func (p *policy) codexHookSwitch() string {
	requirements := p.codexRequirements()
	if lock, name := firstSetting(requirements, "allow_managed_hooks_only"); lock.True() {
		return name + " sets allow_managed_hooks_only"
	}
	settings := []source{p.codexProfile("config_toml_base64")}
	for _, layer := range slices.Backward(codexLayers(p.search)) {
		if layer.profile == "" && !layer.untrusted {
			settings = append(settings, p.ordinary(layer.file)...)
		}
	}
	for _, from := range append(requirements, settings...) {
		_, features := find(from.root, "features", "feature_requirements")
		switch _, feature := find(features, "hooks", "codex_hooks"); {
		case feature.False():
			return from.name + " turns hooks off"
		case feature.True():
			return ""
		}
	}
	return ""
}
