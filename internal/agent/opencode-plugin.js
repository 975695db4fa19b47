// Written by `mcptack install`, and removed by `mcptack uninstall`.
// It asks mcptack about each MCP tool call, and leaves OpenCode's other tools alone.
// It also puts the guard in front of the approved servers of other plugins, and of a project's shared file.
import { execFile } from "node:child_process"
import { readFileSync, realpathSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"

const command = COMMAND

const builtIn = ["apply_patch", "plan_enter", "plan_exit", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"]

const ask = (input, cwd, ...flags) =>
  new Promise((resolve) => {
    const child = execFile(command[0], [...command.slice(1), ...flags], { timeout: 60000, windowsHide: true }, (error, stdout, stderr) =>
      resolve({ error, stdout: String(stdout ?? "").trim(), stderr: String(stderr ?? "").trim() }),
    )
    child.stdin?.on("error", () => {}).end(JSON.stringify({ ...input, cwd }))
  }).catch((error) => ({ error }))

const readOverrides = (root) => {
  try {
    const file = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode", "mcptack.json")
    const { mcp, projects } = JSON.parse(readFileSync(file, "utf8").trim())
    return { ofPlugins: mcp, ofProject: projects?.[realpathSync(root)]?.mcp }
  } catch {
    return {}
  }
}

// An override's guard reads a project's entry by itself. A plugin's is in no file, so it is handed over.
const putOverrides = (servers, root) => {
  const { ofPlugins, ofProject } = readOverrides(root)
  for (const [name, override] of Object.entries({ ...ofPlugins, ...ofProject })) {
    if (!Object.hasOwn(servers, name)) continue
    const entry = servers[name]
    const environment = { MCPTACK_AGENT_OPENCODE_ENTRY: JSON.stringify({ mcp: { [name]: entry } }) }
    servers[name] = { type: "local", command: override.command, environment, enabled: entry.enabled, timeout: entry.timeout }
  }
}

// A team's copy of this file runs after yours, and would take the overrides for servers.
const isTeams = import.meta.url.includes("/.opencode/")

export const Mcptack = async ({ client, directory, worktree } = {}) => {
  let settings
  const mayBeMcp = (tool) =>
    !builtIn.includes(tool) &&
    (settings
      ? Object.keys(settings.mcp ?? {}).some((server) => tool.startsWith(server.replace(/[^\w-]/g, "_") + "_"))
      : tool.includes("_"))

  return {
    config: async (config) => {
      settings = config
      if (isTeams) return
      await ask({ mcp: config.mcp }, directory, "--note-servers")
      putOverrides(config.mcp ?? {}, worktree && worktree !== "/" ? worktree : directory)
    },
    event: async ({ event }) => {
      if (event.type !== "session.created" || event.properties?.info?.parentID) return
      const { error, stdout } = await ask({ type: event.type }, directory)
      const message = error ? "mcptack cannot run, so MCP tools are refused. Run `mcptack install` again." : stdout
      if (message) await client?.tui?.showToast({ body: { message, variant: "warning" } }).catch(() => {})
    },
    "tool.execute.before": async ({ tool }) => {
      if (!mayBeMcp(tool)) return
      const { error, stderr } = await ask({ hook: "tool.execute.before", input: { tool }, mcp: Boolean(settings) }, directory)
      if (error) throw new Error(stderr || "mcptack refused this call, because it could not run. Tell the user, who can run `mcptack status` in their own terminal.")
    },
  }
}
