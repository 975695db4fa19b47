package main

import (
	"fmt"
	"os/exec"
	"strings"
	"time"
)

func cpuTime(cmd *exec.Cmd, code int) time.Duration {
	state := finish(cmd, code)
	return state.UserTime() + state.SystemTime()
}

// hookOn sets up Claude Code with that many servers of 100 tools, each pinned and sighted, and no guard running.
// It returns a function that measures the hook on one call.
func (w *workspace) hookOn(servers int) func() time.Duration {
	const input = `{"hook_event_name":"PreToolUse","tool_name":"mcp__server0__tool50","tool_input":{"id":"1"},` +
		`"mcp_server":{"name":"server0","source":"user"}}`
	home := fmt.Sprint("hook", servers)
	list := w.write(home+"/list.json", usualTools(100))
	entries := make([]string, servers)
	for i := range entries {
		entries[i] = fmt.Sprintf(`"server%d": {"command": %q, "args": [%q]}`, i, w.path("server"), list)
	}
	config := w.write(home+"/.claude.json", `{"mcpServers": {`+strings.Join(entries, ",\n")+`}}`)
	lock := w.path(home + "/mcp.lock")
	finish(w.command(home, "mcptack", "pin", "--lock", lock, "--config", config), 0)
	return func() time.Duration {
		cmd := w.command(home, "mcptack", "hook", "claude", "--strict", "--lock", lock)
		cmd.Stdin = strings.NewReader(input)
		return cpuTime(cmd, 0)
	}
}

func measureHook(w *workspace) {
	emptyProgram := func() time.Duration { return cpuTime(w.command("hook", "empty"), 0) }
	m := medians(300, 1, w.hookOn(100), w.hookOn(1), emptyProgram)
	many, one, empty := m[0], m[1], m[2]
	printRatio("Hook CPU with 10,000 pins", many, "empty program", empty, 6)
	printRatio("The same", many, "with one server", one, 1.2)
}
