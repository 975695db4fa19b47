package agent

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
)

// geminiSources returns Gemini CLI's settings, highest rank first.
func (p *policy) geminiSources() []source {
	sources := []source{p.read(geminiSystemSettings(p.Machine))}
	if p.Dir != "" {
		sources = append(sources, p.ordinary(join(p.Dir, ".gemini/settings.json"))...)
	}
	return append(sources, p.ordinary(geminiSettings(p.Machine))[0], p.read(geminiSystemDefaults(p.Machine)))
}

func (p *policy) readGemini() {
	sources := p.geminiSources()
	for _, from := range sources {
		excluded := from.root.Get("mcp", "excluded").Strings()
		p.refuse(from.name+" has it in mcp.excluded", func(form entryForm) bool {
			return slices.Contains(excluded, form.server.Name)
		})
	}
	p.addGeminiAllowLists(sources)
	p.objection = func(s *Server) string {
		for _, list := range []string{"config", "requiredConfig"} {
			if entry, name := firstSetting(sources[:1], "admin", "mcp", list, s.Name); entry != nil {
				return "the admin list in " + name + " gives it a URL of its own, which would replace the guard"
			}
		}
		if s.URL != "" && !s.Guarded && p.hasCodeAssist(sources) {
			return "you sign in with Code Assist, whose admin list mcptack cannot read; it would strip the guard"
		}
		return ""
	}
}

// addGeminiAllowLists follows Gemini CLI, which allows the names that all lists have. If there is none, it allows any.
func (p *policy) addGeminiAllowLists(sources []source) {
	listOf := func(from source) *tree.Node { return from.root.Get("mcp", "allowed") }
	sources = slices.DeleteFunc(slices.Clone(sources), func(from source) bool { return !listOf(from).Is(tree.List) })
	isInAll := func(name string) bool {
		lacksIt := func(from source) bool { return !slices.Contains(listOf(from).Strings(), name) }
		return !slices.ContainsFunc(sources, lacksIt)
	}
	if len(sources) == 0 || !slices.ContainsFunc(listOf(sources[0]).Strings(), isInAll) {
		return
	}
	for _, from := range sources {
		names := listOf(from).Strings()
		p.refuse(from.name+" does not have it in mcp.allowed", func(form entryForm) bool {
			mayBeIt := func(name string) bool {
				return strings.EqualFold(name, form.server.Name) || p.agent.expands.occurIn(name)
			}
			return !slices.ContainsFunc(names, mayBeIt)
		})
	}
}

// hasCodeAssist reports whether Gemini CLI signs in to a Google Cloud project. It then fetches the project's admin list
// at each start, and keeps no copy.
func (p *policy) hasCodeAssist(sources []source) bool {
	signIn, _ := firstSetting(sources, "security", "auth", "selectedType")
	m := Machine{Env: append(envFile(join(geminiHome(p.Machine), ".env")), p.Env...)}
	hasProject := m.Getenv("GOOGLE_CLOUD_PROJECT") != "" || m.Getenv("GOOGLE_CLOUD_PROJECT_ID") != ""
	return signIn.Str() == "oauth-personal" && hasProject
}

func (p *policy) geminiHookSwitch(hook *InstalledHook) string {
	sources := p.geminiSources()
	if enabled, name := firstSetting(sources, "hooksConfig", "enabled"); enabled.False() {
		return name + " sets hooksConfig.enabled to false"
	}
	ours := cmp.Or(hook.handler.node.Get("name").Str(), hook.handler.node.Get("command").Str())
	for _, from := range sources {
		if slices.Contains(from.root.Get("hooksConfig", "disabled").Strings(), ours) {
			return from.name + " lists the hook under hooksConfig.disabled"
		}
	}
	return ""
}

// readCline reads the remote configuration that Cline has cached beside each of its settings folders.
func (p *policy) readCline() {
	for _, settings := range p.agent.userFiles(p.Machine) {
		for _, from := range p.readFolder(filepath.Join(settings, "../../cache"), "remote_config_*.json") {
			isLocalOff := from.root.Get("mcpMarketplaceEnabled").False()
			isRemoteOff := from.root.Get("blockPersonalRemoteMCPServers").True()
			local, remote := from.root.Get("allowedMCPServers"), from.root.Get("remoteMCPServers")
			p.refuse(from.name+" bans personal remote servers", func(form entryForm) bool {
				return form.command == nil && isRemoteOff && !hasItem(remote, "url", form.url)
			})
			p.refuse(from.name+" does not allow it as a local server", func(form entryForm) bool {
				isUnlisted := len(local.Elements()) > 0 && !hasItem(local, "id", form.server.Name)
				return form.command != nil && (isLocalOff || isUnlisted)
			})
		}
	}
	p.objection = func(s *Server) string {
		if s.Entry.Get("remoteConfigured").True() {
			return "your organization provides it, and Cline would write it back without the guard"
		}
		return ""
	}
}

func hasItem(list *tree.Node, key, value string) bool {
	return slices.ContainsFunc(list.Elements(), func(item *tree.Node) bool { return item.Get(key).Str() == value })
}

func (p *policy) readGoose() {
	const allowList = "GOOSE_ALLOWLIST"
	if p.Getenv(allowList) != "" || p.load(p.agent.userFiles(p.Machine)[0]).Get(allowList).Str() != "" {
		p.cannotRead(allowList + " names a list on a server, which mcptack does not fetch")
	}
	p.objection = func(s *Server) string {
		// The check is no administrator's, so a guard that the person already has is theirs to give up.
		if s.Guarded || !s.HasMalwareCheck() {
			return ""
		}
		return "Goose checks a package for malware only if the command is npx or uvx, so the guard would turn that " +
			"check off; to have the guard instead, install the package and name its own program as the command"
	}
}

// HasMalwareCheck reports whether the entry's agent looks its package up in a list of malware, unless it has a guard.
func (s *Server) HasMalwareCheck() bool {
	isRunner := strings.HasSuffix(s.Command, "npx") || strings.HasSuffix(s.Command, "uvx")
	return s.Agent == goose.ID && len(s.shell) == 0 && isRunner
}

// readAmp reads amp.mcpPermissions, in which the first item that fits an entry decides.
func (p *policy) readAmp() {
	folder := p.onThisSystem("/etc/ampcode", "/Library/Application Support/ampcode", "C:/ProgramData/ampcode")
	managed := p.read(join(folder, "managed-settings.json"))
	p.tables = []serverTable{{managed, "amp.mcpServers"}}
	sources := append([]source{managed}, p.ordinary(amp.userFiles(p.Machine)...)...)
	for _, project := range p.projectFolders() {
		sources = append(sources, tentative(p.ordinary(join(project, amp.projectFiles[0])))...)
	}
	_, first := firstSetting(sources, "amp.mcpPermissions")
	for _, from := range sources {
		items := from.root.Get("amp.mcpPermissions").Elements()
		p.refuse(from.name+" rejects it", func(form entryForm) bool {
			i := slices.IndexFunc(items, func(item *tree.Node) bool { return fitsAmpItem(item.Get("matches"), form) })
			return i >= 0 && items[i].Get("action").Str() == "reject"
		})
		p.rules[len(p.rules)-1].isTentative = from.isTentative || from.name != first
	}
}

func fitsAmpItem(matches *tree.Node, form entryForm) bool {
	parts := map[string]string{"url": form.url}
	if form.command != nil {
		parts = map[string]string{"command": form.command[0], "args": strings.Join(form.command[1:], " ")}
	}
	return !slices.ContainsFunc(matches.Fields(), func(want *tree.Member) bool {
		part, has := parts[want.Key]
		return !has || !fitsWildcards(want.Value.Str(), part)
	})
}
