// Written by `mcptack install`, and removed by `mcptack uninstall`.
// It asks mcptack about each MCP tool call, and leaves OpenCode's other tools alone.
import { execFile } from "node:child_process"

const command = COMMAND

const builtIn = ["apply_patch", "plan_enter", "plan_exit", "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"]

const ask = (input, cwd) =>
  new Promise((resolve) => {
    const child = execFile(command[0], command.slice(1), { timeout: 60000, windowsHide: true }, (error, stdout, stderr) =>
      resolve({ error, stdout: String(stdout ?? "").trim(), stderr: String(stderr ?? "").trim() }),
    )
    child.stdin?.on("error", () => {}).end(JSON.stringify({ ...input, cwd }))
  }).catch((error) => ({ error }))

export const Mcptack = async ({ client, directory } = {}) => {
  let settings
  const mayBeMcp = (tool) =>
    !builtIn.includes(tool) &&
    (settings
      ? Object.keys(settings.mcp ?? {}).some((server) => tool.startsWith(server.replace(/[^\w-]/g, "_") + "_"))
      : tool.includes("_"))

  return {
    config: async (config) => {
      settings = config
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
