// This second plugin has mcptack check skills: before OpenCode reads them, and then before each message and tool call.
// OpenCode keeps what it has read until it ends, so mcptack is told of one conversation for the whole run.
export const McptackSkills = async ({ client, directory } = {}) => {
  const run = crypto.randomUUID()
  const show = (message) => client?.tui?.showToast({ body: { message, variant: "warning", duration: 15000 } }).catch(() => {})
  const check = (event) =>
    new Promise((resolve) => {
      const child = execFile(command[0], [...command.slice(1), "--skills-only"], { timeout: 60000, windowsHide: true }, (error, stdout, stderr) =>
        resolve({ error, notice: String(stdout ?? "").trim(), refusal: String(stderr ?? "").trim() }),
      )
      child.stdin?.on("error", () => {}).end(JSON.stringify({ hook_event_name: event, session_id: run, cwd: directory }))
    }).catch((error) => ({ error }))
  const enforce = async (event) => {
    const { error, notice, refusal } = await check(event)
    if (notice) show(notice)
    if (!error || command.includes("warn")) return
    const message = refusal || "mcptack cannot run, so skills are unchecked. Install it again, or delete plugins/mcptack.js."
    // For what a message's hook throws, OpenCode shows only "Unexpected server error", which the reason must follow.
    setTimeout(() => show(message), 700).unref?.()
    if (process.argv.includes("run")) console.error(message)
    throw new Error(message)
  }

  await check("init")
  return {
    "chat.message": () => enforce("chat.message"),
    "command.execute.before": () => enforce("chat.message"),
    "tool.execute.before": () => enforce("tool.execute.before"),
  }
}
