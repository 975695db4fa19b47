package lab

import "cmp"

func gemini() client {
	return client{
		name:          "gemini",
		title:         "Gemini CLI",
		program:       "gemini",
		config:        ".gemini/settings.json",
		projectConfig: ".gemini/settings.json",
		serversKey:    "mcpServers",
		skillsFolder:  ".gemini/skills",
		skillTool:     "activate_skill",
		skillArgument: "name",
		toolName:      "mcp_%s_%s",
		entry:         geminiEntry,
		files:         geminiFiles,
		env: func(s setup) []string {
			return []string{
				"GOOGLE_GEMINI_BASE_URL=" + s.modelURL,
				"GEMINI_API_KEY=" + placeholderKey,
				"GEMINI_CLI_TRUST_WORKSPACE=true",
				"GEMINI_CLI_NO_RELAUNCH=true",
			}
		},
		args: func(s setup, t turn) []string {
			// With no model named, a router model is asked to choose one.
			args := []string{"-m", cmp.Or(s.model, "gemini-2.5-flash"), "-p", t.prompt()}
			if t.start == resumed {
				args = append(args, "--resume", "latest")
			}
			if t.loadsSkill { // without a terminal, only this mode has the tool for that
				args = append(args, "--approval-mode", "yolo")
			}
			return args
		},
		plugins: pluginSupport{
			folder:  ".gemini/extensions",
			install: func(url string) [][]string { return [][]string{{"extensions", "install", url}} },
			update:  [][]string{{"extensions", "update", pluginName}},
		},
	}
}

func geminiEntry(s setup, e serverEntry) object {
	entry := commonEntry(s, e)
	entry["trust"] = s.approved
	return entry
}

func geminiFiles(_ setup, servers object) files {
	return files{".gemini/settings.json": object{
		"security":   object{"auth": object{"selectedType": "gemini-api-key"}},
		"privacy":    object{"usageStatisticsEnabled": false},
		"general":    object{"enableAutoUpdate": false},
		"mcpServers": servers,
	}}
}
