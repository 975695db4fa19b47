package lab

import "strings"

func codex() client {
	return client{
		name:          "codex",
		title:         "Codex",
		program:       "codex",
		config:        ".codex/config.toml",
		projectConfig: ".codex/config.toml",
		serversKey:    "mcp_servers",
		skillsFolder:  ".agents/skills",
		toolName:      "mcp__%s__%s",
		entry:         codexEntry,
		files:         codexFiles,
		env:           func(setup) []string { return []string{"OPENAI_API_KEY=" + placeholderKey} },
		args: func(s setup, t turn) []string {
			args := append([]string{"exec", "--skip-git-repo-check"}, codexFlags(s)...)
			if t.start == resumed {
				args = append(args, "resume", "--last")
			}
			// Codex loads a skill that the prompt names after a dollar sign.
			return append(args, strings.ReplaceAll(t.prompt(), skillName, "$"+s.skillPrefix+skillName))
		},
		ui: &terminalUI{
			args:     codexFlags,
			ready:    "for shortcuts",
			question: "Allow the",
			always:   "Always allow",
		},
		plugins: pluginSupport{
			folder:      ".codex/plugins",
			skillPrefix: pluginName + ":",
			install: func(url string) [][]string {
				return [][]string{{"plugin", "marketplace", "add", url}, {"plugin", "add", pluginID}}
			},
			update: [][]string{{"plugin", "marketplace", "upgrade"}},
		},
	}
}

func codexEntry(s setup, e serverEntry) object {
	entry := commonEntry(s, e)
	delete(entry, "type")
	// Without this the turn starts after a second, with or without the server.
	entry["required"] = true
	if s.approved {
		entry["default_tools_approval_mode"] = "approve"
	}
	return entry
}

func codexFiles(s setup, servers object) files {
	config := object{
		"model_provider":              "lab",
		"check_for_update_on_startup": false,
		"analytics":                   object{"enabled": false},
		"projects":                    object{s.work: object{"trust_level": "trusted"}},
		"model_providers": object{"lab": object{
			"name": "lab", "base_url": s.modelURL + "/v1", "env_key": "OPENAI_API_KEY", "wire_api": "responses",
		}},
		"mcp_servers": servers,
	}
	if s.model != "" {
		config["model"] = s.model
	}
	return files{".codex/config.toml": config}
}

// codexFlags stands in for the person who would trust each new hook. The only
// hooks in the run's home are those that the lab has installed.
func codexFlags(s setup) []string {
	if s.hooked {
		return []string{"--dangerously-bypass-hook-trust"}
	}
	return nil
}
