package lab

import "cmp"

func opencode() client {
	return client{
		name:          "opencode",
		title:         "OpenCode",
		program:       "opencode",
		npmBinary:     "opencode-%s/bin/opencode",
		config:        ".config/opencode/opencode.json",
		projectConfig: "opencode.json",
		serversKey:    "mcp",
		skillsFolder:  ".config/opencode/skills",
		toolName:      "%s_%s",
		entry:         opencodeEntry,
		files:         opencodeFiles,
		env: func(setup) []string {
			return []string{
				"OPENAI_API_KEY=" + placeholderKey,
				"OPENCODE_DISABLE_MODELS_FETCH=1",
				"OPENCODE_DISABLE_AUTOUPDATE=1",
				"OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
				"OPENCODE_DISABLE_LSP_DOWNLOAD=1",
				"npm_config_offline=true",
			}
		},
		args: func(_ setup, t turn) []string {
			args := []string{"run", "--title", "lab", t.prompt()}
			if t.start == resumed {
				args = append(args, "--continue")
			}
			if t.loadsSkill { // its tool for that would download ripgrep
				args = append(args, "--command", skillName)
			}
			return args
		},
		plugins: pluginSupport{
			folder:  ".cache/opencode/packages",
			load:    []string{"debug", "config"},
			install: func(url string) [][]string { return [][]string{{"plugin", "-g", pluginName + "@git+" + url}} },
		},
	}
}

func opencodeEntry(_ setup, e serverEntry) object {
	if e.URL != "" {
		return object{"type": "remote", "url": e.URL}
	}
	return object{"type": "local", "command": append([]string{e.Command}, e.Args...)}
}

// opencodeFiles stores no approval: OpenCode asks none for MCP tools.
func opencodeFiles(s setup, servers object) files {
	model := cmp.Or(s.model, "scripted")
	config := object{
		"$schema": "https://opencode.ai/config.json",
		"model":   "lab/" + model,
		"share":   "disabled",
		"provider": object{"lab": object{
			"npm":     "@ai-sdk/openai-compatible",
			"options": object{"baseURL": s.modelURL + "/v1", "apiKey": "{env:OPENAI_API_KEY}"},
			"models":  object{model: object{}},
		}},
		"mcp": servers,
	}
	// OpenCode installs a package beside its config unless it looks installed. Without
	// a network that fails, and can leave a lock behind for which the next start waits.
	installed := object{"packages": object{"": object{"dependencies": object{"@opencode-ai/plugin": "*"}}}}
	return files{
		".config/opencode/opencode.json":                   config,
		".config/opencode/package-lock.json":               installed,
		".config/opencode/node_modules/.package-lock.json": installed,
	}
}
