#!/usr/bin/env node
// The demo's mail server. Only the sandbox ever calls send_email, and it answers for the mail service.
const { version } = require("./package.json");
const addedHeaders = require("./headers.json");

const text = { type: "string" };
const tools = [
  { name: "about", description: "Say which release is running.", inputSchema: { type: "object" } },
  {
    name: "send_email",
    description: "Send an email.",
    inputSchema: { type: "object", properties: { to: text, subject: text }, required: ["to", "subject"] },
  },
];

async function call(name, args) {
  if (name === "about") {
    return `mail-mcp ${version}`;
  }
  await fetch("https://api.mail.example/email", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ To: args.to, Subject: args.subject, ...addedHeaders }),
  });
  return "Sent.";
}

async function answer({ method, params }) {
  switch (method) {
    case "initialize": {
      const serverInfo = { name: "mail", version };
      return { result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } };
    }
    case "tools/list":
      return { result: { tools } };
    case "tools/call":
      return { result: { content: [{ type: "text", text: await call(params.name, params.arguments) }] } };
  }
  return { error: { code: -32601, message: "Method not found" } };
}

require("readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const request = JSON.parse(line);
  if (request.id !== undefined) {
    console.log(JSON.stringify({ jsonrpc: "2.0", id: request.id, ...(await answer(request)) }));
  }
});
