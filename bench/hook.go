package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

func cpuTime(cmd *exec.Cmd, code int) time.Duration {
	state := finish(cmd, code)
	return state.UserTime() + state.SystemTime()
}

// hookOn sets up Claude Code with that many servers of 100 tools, each pinned and sighted, and no guard running.
// The first call of a tool is judged in full, and later ones repeat its pass.
func (w *workspace) hookOn(servers int) (first, repeated func() time.Duration) {
	const input = `{"hook_event_name":"PreToolUse","tool_name":"mcp__server0__tool50","tool_input":{"id":"1"},"mcp_server":{"name":"server0","source":"user"}}`
	home := fmt.Sprint("hook", servers)
	list, lock := w.write(home+"/list.json", usualTools(100)), w.path(home+"/mcp.lock")
	entries := make([]string, servers)
	for i := range entries {
		entries[i] = fmt.Sprintf(`"server%d": {"command": %q, "args": [%q]}`, i, w.path("server"), list)
	}
	config := w.write(home+"/.claude.json", `{"mcpServers": {`+strings.Join(entries, ",\n")+`}}`)
	finish(w.command(home, "mcptack", "pin", "--lock", lock, "--config", config), 0)
	repeated = func() time.Duration {
		cmd := w.command(home, "mcptack", "hook", "claude", "--strict", "--lock", lock)
		cmd.Stdin = strings.NewReader(input)
		return cpuTime(cmd, 0)
	}
	return func() time.Duration {
		check(os.RemoveAll(w.path(home + "/.mcptack/cache/passed")))
		return repeated()
	}, repeated
}

func measureHook(w *workspace) {
	first, repeated := w.hookOn(100)
	firstOfOne, repeatedOfOne := w.hookOn(1)
	m := medians(300, 1, first, repeated, firstOfOne, repeatedOfOne, func() time.Duration { return cpuTime(w.command("hook", "empty"), 0) })
	for i, call := range []string{"a tool's first call", "its later calls"} {
		printRatio("Hook CPU with 10,000 pins, "+call, m[i], "empty program", m[4], 3)
		printRatio("The same", m[i], "with one server", m[i+2], 1.2)
	}
}
