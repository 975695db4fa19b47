// Written by `mcptack install`, and removed by `mcptack uninstall`.
// It asks mcptack about each MCP tool call, and leaves OpenCode's other tools alone.
// It also puts the guard in front of the servers of a project's shared file that you have approved.
import { execFile } from "node:child_process"
import { readFileSync, realpathSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"

const command = COMMAND

const builtIn = ["apply_patch", "plan_enter", "plan_exit", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"]

const ask = (input, cwd) =>
  new Promise((resolve) => {
    const child = execFile(command[0], command.slice(1), { timeout: 60000, windowsHide: true }, (error, stdout, stderr) =>
      resolve({ error, stdout: String(stdout ?? "").trim(), stderr: String(stderr ?? "").trim() }),
    )
    child.stdin?.on("error", () => {}).end(JSON.stringify({ ...input, cwd }))
  }).catch((error) => ({ error }))

// Each override's guard reads the project's entry by itself, so only the command is needed.
const overridesFor = (root) => {
  try {
    const file = join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "opencode", "mcptack.json")
    return JSON.parse(readFileSync(file, "utf8").trim()).projects[realpathSync(root)].mcp ?? {}
  } catch {
    return {}
  }
}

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
      for (const [name, override] of Object.entries(overridesFor(worktree && worktree !== "/" ? worktree : directory))) {
        if (!Object.hasOwn(config.mcp ?? {}, name)) continue
        const { enabled, timeout } = config.mcp[name]
        config.mcp[name] = { type: "local", command: override.command, enabled, timeout }
      }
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
