- id: mcptack-scan
  name: mcptack scan
  description: Review MCP configs, agent instructions, skills and hooks. Starts nothing and uses no network.
  entry: mcptack scan
  language: golang
  # A hook or an import can make any file matter, so the whole checkout is scanned.
  pass_filenames: false
  always_run: true
