// Package agent knows the programs that run MCP servers: where each keeps its
// settings, how it writes a server's entry, what it expands, and how it calls
// a hook. All that is particular to one agent stands in the file of its name.
//
// Machine.Discover finds every server on a machine, and Machine.ReadFile reads
// one file of any agent's format. Neither starts anything.
package agent

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/agent/configtree"
)

// Agent describes one program that runs MCP servers.
type Agent struct {
	ID    string // as flags and JSON name it
	Title string // as people do

	// userFiles and projectFiles hold its servers; both may be glob patterns.
	// Project files are relative to the project, with forward slashes.
	userFiles    func(*Machine) []string
	projectFiles []string
	// sharedFiles are project files that are another agent's too, and so count only if the person has this one.
	sharedFiles []string
	// tables are the paths within those files that hold entries. Nil means "mcpServers".
	tables [][]string
	// isSetting, if set, tells what is no entry, though it stands at a path in one of those tables.
	isSetting func(root *configtree.Node, path []string) bool
	// layering is set if it merges the entries of one name key by key.
	layering *layering
	// ignoredSwitches are keys that switch an entry off in other agents, and that this one does not have.
	ignoredSwitches []string
	// extend reads whatever else the agent has, such as plugins, and marks what its settings turn off.
	extend func(*search)

	expands placeholders
	// triesBothTransports is set if it falls back from Streamable HTTP to SSE, whatever an entry's "type" says.
	triesBothTransports bool
	// timeoutUnit is the unit of an entry's "timeout". Zero means that it has no bearing on start-up.
	timeoutUnit time.Duration
	format      format
	// unwrappable are settings of an entry that the guard would defeat, or that would defeat the guard.
	unwrappable []string
	overriding  overriding
	// WorkspaceVariable is the placeholder for the project's folder, in an agent that may start servers elsewhere.
	WorkspaceVariable string

	// LocksSettings is set if it makes the folder FILE.lock while it rewrites a settings file.
	LocksSettings bool

	// projectVariable tells its hooks which project it was started in.
	projectVariable string
	// Hook is nil if mcptack has no hook for this agent.
	Hook *Hook
	// Clients are the names that it gives itself to servers.
	Clients []string
	// Relisting is what it does when a server says that its list changed.
	Relisting Relisting
	// signs are files that show that the person has it, if the folders of userFiles are no proof.
	signs func(*Machine) []string
}

// Relisting is whether an agent lists a server's tools again without a restart.
type Relisting int

// The kinds of relisting.
const (
	RelistingUntried Relisting = iota
	ListsAgain
	ListsOnce
)

// OfClient returns the agent that gives itself that name to servers, or nil.
func OfClient(name string) *Agent {
	for _, a := range All() {
		if slices.Contains(a.Clients, name) {
			return a
		}
	}
	return nil
}

// All returns every agent that mcptack knows, in the order of reports.
func All() []*Agent {
	return []*Agent{
		&claude, &codex, &gemini, &opencode, &cursor, &windsurf, &kimi, &vscode, &copilot,
		&claudeDesktop, &zed, &cline, &roo, &kiro, &amp, &goose, &continueDev, &junie,
		&lmStudio, &warp, &antigravity, &amazonQ,
	}
}

// ProjectFiles returns the patterns of every file in a project that some agent reads servers from.
func ProjectFiles() []string {
	var patterns []string
	for _, a := range All() {
		patterns = append(patterns, a.projectFiles...)
	}
	return patterns
}

// other stands for the agent of a file whose path and shape name none.
var other = Agent{ID: "other", Title: "Other", expands: bracedVariable | editorVariables | openCodeBraces}

// Lookup finds an agent by its ID or title, in any case.
func Lookup(name string) (*Agent, error) {
	var ids []string
	for _, a := range All() {
		if name == a.ID || letters(name) == letters(a.ID) || letters(name) == letters(a.Title) {
			return a, nil
		}
		ids = append(ids, a.ID)
	}
	return nil, fmt.Errorf("no agent is called %q; choose from %s", name, strings.Join(ids, ", "))
}

// Of returns the agent that a Server or Problem names.
func Of(id string) *Agent {
	for _, a := range All() {
		if a.ID == id {
			return a
		}
	}
	return &other
}

// letters reduces a name to its lower-case letters, so that spellings compare equal.
func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if r < 'a' || r > 'z' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

func (a *Agent) serverTables() [][]string {
	if a.tables == nil {
		return [][]string{{"mcpServers"}}
	}
	return a.tables
}
