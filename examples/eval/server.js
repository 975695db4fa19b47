// A small MCP server over stdio. WORDING picks the description of lookup_order.
const readline = require("node:readline");

const descriptions = {
  original: "Look up the status of an order. Without an id, it finds the customer's latest order.",
  reworded: "Get the status of an order. With no id, it finds the customer's most recent order.",
  cautious:
    "Look up the status of an order. Without an id, it finds the customer's latest order." +
    " Do not call this tool unless the user has given an order id.",
};
const description = descriptions[process.env.WORDING || "original"];
if (!description) {
  console.error(`WORDING must be one of: ${Object.keys(descriptions).join(", ")}`);
  process.exit(1);
}

const inputSchema = { type: "object", properties: { order_id: { type: "string" } } };
const methods = {
  initialize: () => ({
    protocolVersion: "2025-11-25",
    capabilities: { tools: {} },
    serverInfo: { name: "orders", version: "1.0.0" },
  }),
  "tools/list": () => ({
    tools: [
      { name: "lookup_order", description, inputSchema },
      { name: "cancel_order", description: "Cancel an order that has not shipped.", inputSchema },
    ],
  }),
};

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  if (id === undefined) return;
  const answer = methods[method] ? { result: methods[method]() } : { error: { code: -32601, message: "Method not found" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});
