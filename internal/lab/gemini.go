package lab

import "cmp"

func gemini() client {
	return client{
		name:     "gemini",
		title:    "Gemini CLI",
		program:  "gemini",
		config:   ".gemini/settings.json",
		toolName: "mcp_%s_%s",
		files:    geminiFiles,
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
			return args
		},
	}
}

func geminiFiles(s setup) map[string]any {
	return map[string]any{".gemini/settings.json": object{
		"security": object{"auth": object{"selectedType": "gemini-api-key"}},
		"privacy":  object{"usageStatisticsEnabled": false},
		"general":  object{"enableAutoUpdate": false},
		"mcpServers": s.entries(func(e serverEntry) object {
			entry := e.fields()
			entry["trust"] = s.approved
			return entry
		}),
	}}
}
