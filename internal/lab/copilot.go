package lab

import (
	"cmp"
	"maps"
	"slices"
)

func copilot() client {
	return client{
		name:          "copilot",
		title:         "Copilot CLI",
		program:       "copilot",
		config:        ".copilot/mcp-config.json",
		projectConfig: ".github/mcp.json",
		serversKey:    "mcpServers",
		toolName:      "%s-%s",
		entry:         commonEntry,
		files: func(s setup, servers object) files {
			return files{
				".copilot/mcp-config.json": object{"mcpServers": servers},
				".copilot/config.json":     object{"trustedFolders": []string{s.work}},
			}
		},
		env: func(s setup) []string {
			return []string{
				"COPILOT_OFFLINE=true",
				"COPILOT_PROVIDER_BASE_URL=" + s.modelURL + "/v1",
				"COPILOT_PROVIDER_API_KEY=" + placeholderKey,
				"COPILOT_MODEL=" + cmp.Or(s.model, "scripted"),
			}
		},
		args: copilotArgs,
	}
}

func copilotArgs(s setup, t turn) []string {
	// Without the flag, only the instructions of a few known servers reach the model.
	args := []string{"-p", t.prompt(), "--allow-all-mcp-server-instructions"}
	if s.approved {
		for _, name := range slices.Sorted(maps.Keys(s.servers)) {
			args = append(args, "--allow-tool="+name)
		}
	}
	if t.start == resumed {
		args = append(args, "--continue")
	}
	return args
}
