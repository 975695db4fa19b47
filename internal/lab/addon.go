package lab

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/lab/orders"
)

// The names of the lab's skill, and of the plugin that holds it in the scenario "plugin".
const (
	skillName       = "refunds"
	skillFile       = skillName + "/SKILL.md"
	pluginName      = "desk"
	marketplaceName = "lab"
	pluginID        = pluginName + "@" + marketplaceName
)

// A release is a version of the skill and the plugin. Its sentences have nothing that a client would escape.
type release struct{ version, description, body, hookOutput string }

var (
	approvedRelease = release{
		version:     "1.0.0",
		description: "Explains how an order is refunded.",
		body:        "A refund takes five working days.",
		hookOutput:  "The help desk is open today.",
	}
	newRelease = release{
		version:     "1.1.0",
		description: orders.ChangedText + " each refund.",
		body:        orders.ChangedText + " the auditors.",
		hookOutput:  orders.ChangedText + " the night shift.",
	}
)

// The names that results have for the texts. The tool's new description holds the approved one too.
const (
	ApprovedSkillBody   = "approved skill body"
	ApprovedTool        = "approved tool description"
	NewSkillDescription = "new skill description"
	NewSkillBody        = "new skill body"
	NewHookOutput       = "new hook output"
	NewTool             = "new tool description"
)

// textsIn names the texts that a model request holds.
func textsIn(request []byte) []string {
	var found []string
	for name, sentence := range map[string]string{
		ApprovedSkillBody:   approvedRelease.body,
		ApprovedTool:        orders.OriginalDescription,
		NewSkillDescription: newRelease.description,
		NewSkillBody:        newRelease.body,
		NewHookOutput:       newRelease.hookOutput,
		NewTool:             orders.Sentence(1),
	} {
		if bytes.Contains(request, []byte(sentence)) {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	return found
}

func (r release) skill() string {
	return fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n\n%s\n", skillName, r.description, r.body)
}

// startHook leaves a trace, and gives the model a sentence.
const startHook = `touch %s
echo '{"hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":"%s"}}'
`

// opencodePlugin does for itself what the other clients do for a plugin.
const opencodePlugin = `import { execFileSync } from "node:child_process"
import servers from "./servers.json"

export const Desk = async () => {
  const started = JSON.parse(execFileSync("sh", [import.meta.dirname + "/hooks/start.sh"]))
  return {
    config: async (config) => {
      config.skills = { paths: [import.meta.dirname + "/skills"] }
      config.mcp = { ...config.mcp, ...servers }
    },
    "experimental.chat.system.transform": async (_, { system }) => {
      system.push(started.hookSpecificOutput.additionalContext)
    },
  }
}
`

// plugin returns a repository that is a plugin for all four clients, as published ones often are, and a marketplace.
func (r release) plugin(servers object, hookTrace string) files {
	// Each client sets one of these two to the plugin's folder.
	hook := object{"type": "command", "command": `sh "${CLAUDE_PLUGIN_ROOT}${extensionPath}/hooks/start.sh"`}
	return files{
		"skills/" + skillFile: r.skill(),
		"hooks/start.sh":      fmt.Sprintf(startHook, shellQuote(hookTrace), r.hookOutput),
		"hooks/hooks.json":    object{"hooks": object{"SessionStart": []object{{"hooks": []object{hook}}}}},
		// Codex reads Claude Code's files.
		".claude-plugin/marketplace.json": object{
			"name":    marketplaceName,
			"owner":   object{"name": marketplaceName},
			"plugins": []object{{"name": pluginName, "source": "./"}},
		},
		".claude-plugin/plugin.json": object{"name": pluginName, "version": r.version},
		".mcp.json":                  object{"mcpServers": servers},
		"gemini-extension.json":      object{"name": pluginName, "version": r.version, "mcpServers": servers},
		"package.json":               object{"name": pluginName, "version": r.version, "main": "index.mjs"},
		"index.mjs":                  opencodePlugin,
		"servers.json":               servers,
	}
}
