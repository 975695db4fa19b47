package review

import (
	"cmp"
	"slices"

	"github.com/mcptack/mcptack/internal/store"
)

// ViewerTitle names a viewer for people. An unknown client keeps the name that it gave itself.
func ViewerTitle(viewer string) string {
	known := map[string]string{"claude-code": "Claude Code", "codex-mcp-client": "Codex", "gemini-cli-mcp-client": "Gemini CLI", "opencode": "OpenCode"}
	if viewer == store.ProbeViewer {
		return "mcptack"
	}
	return cmp.Or(known[viewer], viewer, "an agent")
}

func viewerTitles(viewers []string) []string {
	var titles []string
	for _, viewer := range viewers {
		titles = append(titles, ViewerTitle(viewer))
	}
	slices.Sort(titles)
	return slices.Compact(titles)
}

// listsAgain says, of the agents that were tried, whether each asks for the list again when told that it changed.
func listsAgain(title string) (lists, tried bool) {
	switch title {
	case "Claude Code", "Gemini CLI", "OpenCode":
		return true, true
	case "Codex":
		return false, true
	}
	return false, false
}
