package main

import (
	"fmt"
	"strings"
	"time"
)

// measureIgnoredFolders scans one checkout with and without 10,000 instruction files under node_modules.
func measureIgnoredFolders(w *workspace) {
	for _, checkout := range []string{"bare", "installed"} {
		w.write(checkout+"/AGENTS.md", strings.Repeat(sentence, 100))
		w.write(checkout+"/.mcp.json", `{"mcpServers":{"orders":{"command":"npx","args":["orders@1.0.0"]}}}`)
	}
	for i := range 10_000 {
		w.write(fmt.Sprintf("installed/node_modules/package%d/AGENTS.md", i), sentence)
	}
	scan := func(checkout string) func() time.Duration {
		return func() time.Duration {
			start := time.Now()
			finish(w.command("scan", "mcptack", "scan", checkout), 0)
			return time.Since(start)
		}
	}
	m := medians(40, 1, scan("installed"), scan("bare"))
	printRatio("`scan` with 10,000 packages in `node_modules`", m[0], "without", m[1], 1.1)
}
