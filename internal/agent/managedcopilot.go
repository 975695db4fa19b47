package agent

import (
	"cmp"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

// Copilot's managed settings bind both Copilot CLI and VS Code, which has policies and settings of its own too.

// device reads what device management has set, in a domain on macOS or in a key below Policies on Windows.
func (p *policy) device(domain, key string) []source {
	switch p.OS {
	case "darwin":
		return p.profile(domain)
	case "windows":
		return []source{p.registry(`HKLM\SOFTWARE\Policies\` + key), p.registry(`HKCU\SOFTWARE\Policies\` + key)}
	}
	return nil
}

// inCopilotTerms returns the sources with each key renamed as names says, and its value taken out of its string.
func (p *policy) inCopilotTerms(sources []source, names map[string]string) (renamed []source) {
	for _, from := range sources {
		root := &tree.Node{Kind: tree.Object}
		for _, setting := range from.root.Fields() {
			key := cmp.Or(names[setting.Key], setting.Key)
			if slices.Contains([]string{allowedKey, deniedKey, pluginOnlyKey}, key) {
				setting = &tree.Member{Value: p.embedded(from, setting.Key).root}
			}
			root.Members = append(root.Members, &tree.Member{Key: key, Value: setting.Value})
		}
		from.root = root
		renamed = append(renamed, from)
	}
	return renamed
}

// copilotSources returns Copilot's managed settings, highest rank first.
func (p *policy) copilotSources() []source {
	sources := p.inCopilotTerms(p.device("com.github.copilot", "GitHubCopilot"), nil)
	cache := join(p.folder("XDG_CACHE_HOME", ".cache"), "copilot")
	switch p.OS {
	case "darwin":
		cache = p.home("Library/Caches/copilot")
	case "windows":
		cache = join(p.folder("LOCALAPPDATA", "AppData/Local"), "copilot")
	}
	// The cache has no documented layout and a file for each account, so any object in it may be the settings.
	cache = join(cmp.Or(p.Getenv("COPILOT_CACHE_HOME"), cache), "managed-settings")
	for _, from := range tentative(p.readFolder(cache, "*.json")) {
		sources = append(sources, from)
		for _, member := range from.root.Fields() {
			sources = append(sources, p.embedded(from, member.Key))
		}
	}
	folder := p.onThisSystem("/etc/github-copilot", "/Library/Application Support/GitHubCopilot",
		"C:/Program Files/GitHubCopilot")
	return append(sources, p.read(join(folder, "managed-settings.json")))
}

// readCopilot lets a server load only if every source does.
func (p *policy) readCopilot() {
	sources := p.copilotSources()
	p.lockToPlugins(sources)
	for _, from := range sources {
		p.deny(from, fitsDeniedURL)
		p.allowByKind(from)
	}
}

func (p *policy) copilotHookSwitch(hook *InstalledHook) string {
	var files []string
	for _, folder := range p.projectFolders() {
		for _, settings := range []string{".github/copilot/settings", ".claude/settings"} {
			files = append(files, join(folder, settings+".local.json"), join(folder, settings+".json"))
		}
	}
	files = slices.DeleteFunc(files, func(file string) bool { return Within(file, claudeHome(p.Machine)) })
	files = append(files, join(copilotHome(p.Machine), "settings.json"), join(copilotHome(p.Machine), "config.json"))
	for _, sources := range [][]source{p.ordinary(files...), p.ordinary(hook.File)} {
		if off, name := firstSetting(sources, "disableAllHooks"); off.True() {
			return name + " sets disableAllHooks"
		}
	}
	return managedHookSwitch(p.copilotSources(), managedHooksKey)
}

// vscodeSources returns all that is managed in VS Code, and then the person's settings. The first to set a key wins.
func (p *policy) vscodeSources() []source {
	policies := p.device("com.microsoft.VSCode", `Microsoft\VSCode`)
	if p.OS != "windows" && p.OS != "darwin" {
		policies = []source{p.read(p.system("/etc/vscode/policy.json"))}
	}
	for _, folder := range vscodeFolders(p.Machine) {
		policies = append(policies, p.ordinary(join(folder, "settings.json"))...)
	}
	return append(p.copilotSources(), p.inCopilotTerms(policies, map[string]string{
		"ChatAllowedMcpServers": allowedKey, "chat.mcp.allowedServers": allowedKey,
		"ChatDeniedMcpServers": deniedKey, "chat.mcp.deniedServers": deniedKey,
		"ChatStrictPluginOnlyCustomization": pluginOnlyKey, "ChatAllowManagedHooksOnly": managedHooksKey,
		"ChatMCP": "chat.mcp.access",
	})...)
}

func (p *policy) readVSCode() {
	sources := p.vscodeSources()
	if access, name := firstSetting(sources, "chat.mcp.access"); access.Str() == "none" {
		p.refuse(name+" allows no MCP servers", func(entryForm) bool { return true })
	}
	p.lockToPlugins(sources)
	// A list that another outranks may still bind another edition of the editor, or its Copilot harness.
	_, denier := firstSetting(sources, deniedKey)
	_, allower := firstSetting(sources, allowedKey)
	for _, from := range sources {
		if list := from.root.Get(allowedKey); list.Is(tree.List) {
			judge := func(form entryForm) verdict {
				return allowedBy(from.name, p.matching(matchersIn(list), form, fitsVSCodeURL))
			}
			p.rules = append(p.rules, rule{judge: judge, isTentative: from.isTentative || from.name != allower})
		}
		from.isTentative = from.isTentative || from.name != denier
		p.deny(from, fitsVSCodeURL)
	}
}

// fitsVSCodeURL compares a URL as it is written, in any case. A wildcard before the path does not reach into it.
func fitsVSCodeURL(pattern, address string) bool {
	wantScheme, wantHost, wantPath := cutURL(strings.ToLower(pattern))
	scheme, host, path := cutURL(strings.ToLower(address))
	return fitsWildcards(wantScheme, scheme) && fitsWildcards(wantHost, host) && fitsWildcards(wantPath, path)
}

func (p *policy) vscodeHookSwitch() string {
	sources := p.vscodeSources()
	if hooks, name := firstSetting(sources, "ChatHooks"); hooks.False() {
		return name + " sets ChatHooks to false"
	}
	return managedHookSwitch(sources, managedHooksKey)
}
