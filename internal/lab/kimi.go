package lab

import "cmp"

// kimi stores no approval: without a terminal, Kimi Code asks for none.
func kimi() client {
	return client{
		name:     "kimi",
		title:    "Kimi Code",
		program:  "kimi",
		config:   ".kimi-code/mcp.json",
		toolName: "mcp__%s__%s",
		entry:    commonEntry,
		files: func(_ setup, servers object) files {
			return files{".kimi-code/mcp.json": object{"mcpServers": servers}}
		},
		env: func(s setup) []string {
			return []string{
				"KIMI_MODEL_PROVIDER_TYPE=openai",
				"KIMI_MODEL_BASE_URL=" + s.modelURL + "/v1",
				"KIMI_MODEL_API_KEY=" + placeholderKey,
				"KIMI_MODEL_NAME=" + cmp.Or(s.model, "scripted"),
				"KIMI_CODE_NO_AUTO_UPDATE=1",
				"KIMI_DISABLE_TELEMETRY=1",
			}
		},
		args: func(_ setup, t turn) []string {
			args := []string{"-p", t.prompt()}
			if t.start == resumed {
				args = append(args, "--continue")
			}
			return args
		},
	}
}
