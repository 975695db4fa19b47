package lab

import "github.com/pelletier/go-toml/v2"

func codex() client {
	return client{
		name:     "codex",
		title:    "Codex",
		program:  "codex",
		config:   ".codex/config.toml",
		toolName: "mcp__%s__%s",
		files:    codexFiles,
		env:      func(setup) []string { return []string{"OPENAI_API_KEY=" + placeholderKey} },
		args: func(s setup, t turn) []string {
			args := append([]string{"exec", "--skip-git-repo-check"}, codexFlags(s)...)
			if t.start == resumed {
				args = append(args, "resume", "--last")
			}
			return append(args, t.prompt())
		},
		ui: &terminalUI{
			args:     codexFlags,
			ready:    "for shortcuts",
			question: "Allow the",
			always:   "Always allow",
		},
	}
}

func codexFiles(s setup) map[string]any {
	config := object{
		"model_provider":              "lab",
		"check_for_update_on_startup": false,
		"analytics":                   object{"enabled": false},
		"projects":                    object{s.work: object{"trust_level": "trusted"}},
		"model_providers": object{"lab": object{
			"name": "lab", "base_url": s.modelURL + "/v1", "env_key": "OPENAI_API_KEY", "wire_api": "responses",
		}},
		"mcp_servers": s.entries(func(e serverEntry) object {
			entry := e.fields()
			delete(entry, "type")
			// Without this the turn starts after a second, with or without the server.
			entry["required"] = true
			if s.approved {
				entry["default_tools_approval_mode"] = "approve"
			}
			return entry
		}),
	}
	if s.model != "" {
		config["model"] = s.model
	}
	return map[string]any{".codex/config.toml": config}
}

// codexFlags stands in for the person who would trust the new hook. The only
// hook in the run's home is the one that the lab has just installed.
func codexFlags(s setup) []string {
	if s.hooked {
		return []string{"--dangerously-bypass-hook-trust"}
	}
	return nil
}

func marshalTOML(v any) ([]byte, error) { return toml.Marshal(v) }
