package lab

import "cmp"

// cline stores no approval: without a terminal, Cline's CLI runs every tool or none.
func cline() client {
	return client{
		name:     "cline",
		title:    "Cline",
		program:  "cline",
		config:   ".cline/data/settings/cline_mcp_settings.json",
		toolName: "%s__%s",
		entry:    clineEntry,
		files:    clineFiles,
		// The first keeps the conversation out of a daemon, which would outlive the run.
		env: func(setup) []string { return []string{"CLINE_SESSION_BACKEND_MODE=local", "CLINE_NO_AUTO_UPDATE=1"} },
		// In its default mode, a turn goes on until the model calls a tool that ends it.
		args: func(_ setup, t turn) []string { return []string{"--act", "--auto-approve", "true", t.prompt()} },
	}
}

func clineEntry(s setup, e serverEntry) object {
	if e.URL != "" {
		return object{"type": "streamableHttp", "url": e.URL}
	}
	return commonEntry(s, e)
}

// clineFiles holds what "cline auth" writes for a provider with an address of its own.
func clineFiles(s setup, servers object) files {
	const provider = "openai-compatible"
	settings := object{
		"provider": provider,
		"baseUrl":  s.modelURL + "/v1",
		"apiKey":   placeholderKey,
		"model":    cmp.Or(s.model, "scripted"),
	}
	return files{
		".cline/data/settings/cline_mcp_settings.json": object{"mcpServers": servers},
		".cline/data/settings/global-settings.json":    object{"telemetryOptOut": true},
		".cline/data/settings/providers.json": object{
			"version":          1,
			"lastUsedProvider": provider,
			"providers":        object{provider: object{"settings": settings, "updatedAt": "2026-01-01T00:00:00Z"}},
		},
	}
}
