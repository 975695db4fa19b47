package lab

// cursor follows Cursor's documentation; it has not been run against the real client.
func cursor() client {
	return client{
		name:       "cursor",
		title:      "Cursor",
		program:    "cursor-agent",
		config:     ".cursor/mcp.json",
		accountKey: "CURSOR_API_KEY",
		entry:      commonEntry,
		files: func(s setup, servers object) files {
			var allow []string
			if s.approved {
				allow = []string{"Mcp(" + mainServer + ":*)", "Mcp(" + otherServer + ":*)"}
			}
			permissions := object{"allow": allow, "deny": []string{}}
			return files{
				".cursor/mcp.json":        object{"mcpServers": servers},
				".cursor/cli-config.json": object{"version": 1, "permissions": permissions},
			}
		},
		env: func(setup) []string { return nil },
		args: func(s setup, t turn) []string {
			args := withModel([]string{"-p", "--trust", "--approve-mcps"}, "--model", s.model)
			if t.start == resumed {
				args = append(args, "--continue")
			}
			return append(args, t.prompt())
		},
	}
}
