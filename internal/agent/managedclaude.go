package agent

import (
	"path/filepath"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

func (p *policy) claudeSystemFolder() string {
	return p.onThisSystem("/etc/claude-code", "/Library/Application Support/ClaudeCode", "C:/Program Files/ClaudeCode")
}

// claudeTiers returns the ways in which managed settings have reached Claude Code, highest rank first. Within a tier,
// too, the first source wins.
func (p *policy) claudeTiers() [][]source {
	folder := p.claudeSystemFolder()
	files := []source{p.read(join(folder, "managed-settings.json"))}
	files = append(files, p.readFolder(join(folder, "managed-settings.d"), "*.json")...)
	var fetched []source
	if p.claudeFetchesSettings() {
		fetched = []source{p.read(join(claudeHome(p.Machine), "remote-settings.json"))}
	}
	var device, personal []source
	switch p.OS {
	case "darwin":
		device = p.profile("com.anthropic.claudecode")
	case "windows":
		device = []source{p.embedded(p.registry(`HKLM\SOFTWARE\Policies\ClaudeCode`), "Settings")}
		personal = []source{p.embedded(p.registry(`HKCU\SOFTWARE\Policies\ClaudeCode`), "Settings")}
	}
	tiers := [][]source{fetched, device, reversed(files), personal}
	return slices.DeleteFunc(tiers, func(tier []source) bool { return !slices.ContainsFunc(tier, hasClaudePolicy) })
}

// claudeFetchesSettings reports whether Claude Code talks to its maker's service, and so heeds what it cached from it.
func (p *policy) claudeFetchesSettings() bool {
	isSet := func(variable string) bool { return !slices.Contains([]string{"", "0", "false"}, p.Getenv(variable)) }
	providers := []string{"CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"}
	_, host, _ := cutURL(p.Getenv("ANTHROPIC_BASE_URL"))
	return !slices.ContainsFunc(providers, isSet) && (host == "" || host == "api.anthropic.com")
}

func hasClaudePolicy(from source) bool {
	return slices.ContainsFunc(from.root.Fields(), func(setting *tree.Member) bool {
		noPolicy := []string{"$schema", "wslInheritsWindowsSettings", "managedSourcesBehavior"}
		return !slices.Contains(noPolicy, setting.Key)
	})
}

// claudeSelected returns the managed sources that are in force: the first tier, unless that asks for all.
func claudeSelected(tiers [][]source) []source {
	if len(tiers) == 0 {
		return nil
	}
	if behavior, _ := firstSetting(tiers[0], "managedSourcesBehavior"); behavior.Str() == "merge" {
		return slices.Concat(tiers...)
	}
	return tiers[0]
}

func (p *policy) readClaude() {
	tiers := p.claudeTiers()
	selected := claudeSelected(tiers)
	if helper, name := firstSetting(selected, "policyHelper"); helper != nil {
		p.cannotRead(name + " leaves the policy to a program, which mcptack does not run")
	}
	p.addClaudeServers(selected)
	p.lockToPlugins(selected)
	own := p.ordinary(claudeSettings(p.Machine)...)
	// Otherwise any checkout could have the guards taken out of the person's own settings.
	if !p.claudeTrusts(p.Dir) {
		own = append(own[:1], tentative(own[1:])...)
	}
	p.addClaudeLists(tiers, own)
}

// addOtherClaudeProjects adds the lists of every project that Claude Code knows, for an entry that applies in all.
func (p *policy) addOtherClaudeProjects() {
	tiers := p.claudeTiers()
	personal := p.ordinary(claudeSettings(p.Machine)[0])
	for _, project := range p.load(claudeState(p.Machine)).Get("projects").Fields() {
		folder := join(project.Key, ".claude")
		own := p.ordinary(join(folder, "settings.json"), join(folder, "settings.local.json"))
		first := len(p.rules)
		p.addClaudeLists(tiers, append(personal, own...))
		for i := range p.rules[first:] {
			p.rules[first+i].isTentative = true
		}
	}
}

func (s *search) claudeTrusts(dir string) bool {
	projects := s.load(claudeState(s.Machine)).Get("projects")
	return slices.ContainsFunc(append(ancestors(dir), claudeProject(s.Machine)), func(folder string) bool {
		return projects.Get(filepath.ToSlash(folder), "hasTrustDialogAccepted").True()
	})
}

// addClaudeServers adds the servers that the policy brings, and the rules by which they displace others.
func (p *policy) addClaudeServers(selected []source) {
	// The file takes over by being there, even if it is damaged.
	if fixed := p.read(join(p.claudeSystemFolder(), "managed-mcp.json")); exists(fixed.file) {
		p.tables = append(p.tables, serverTable{fixed, "mcpServers"})
		p.refuse(fixed.name+" allows only its own servers", func(form entryForm) bool { return form.scope != Managed })
	}
	for _, from := range selected {
		provided := from.root.Get("managedMcpServers")
		if !provided.Is(tree.Object) {
			continue
		}
		p.tables = append(p.tables, serverTable{from, "managedMcpServers"})
		p.refuse(from.name+" has a server of that name", func(form entryForm) bool {
			// Claude Code drops one that is not of this kind.
			isLoaded := strings.HasPrefix(provided.Get(form.server.Name, "url").Str(), "https://")
			return isLoaded && form.scope != Managed
		})
	}
}

// addClaudeLists adds the deny-lists, which count wherever they stand, and the allow-list.
func (p *policy) addClaudeLists(tiers [][]source, own []source) {
	for _, from := range append(slices.Concat(tiers...), own...) {
		p.deny(from, fitsDeniedURL)
	}
	p.allowByKind(claudeAllowSources(tiers, own)...)
	// What it cached counts only while the person is signed in, and the next tier does otherwise.
	if len(tiers) > 1 && Within(tiers[0][0].file, claudeHome(p.Machine)) {
		p.allowByKind(tentative(claudeAllowSources(tiers[1:], own))...)
	}
}

// claudeAllowSources returns the sources whose allow-lists are joined into one.
func claudeAllowSources(tiers [][]source, own []source) []source {
	isLocked := slices.ContainsFunc(tiers, func(tier []source) bool {
		lock, _ := firstSetting(tier, "allowManagedMcpServersOnly")
		return isOn(lock)
	})
	if !isLocked {
		return slices.Concat(claudeSelected(tiers), own)
	}
	for _, tier := range tiers {
		if list, _ := firstSetting(tier, allowedKey); list != nil {
			return tier
		}
	}
	return nil
}
