// The tests append "serve({...})" to this file, to make a server of one script.
const fs = require("fs"), os = require("os"), net = require("net"), zlib = require("zlib"), cp = require("child_process");

// Each tool is a function, or {run, ...the rest of its definition}.
function serve(tools) {
  const results = {
    initialize: () => ({protocolVersion: "2025-11-25", capabilities: {tools: {}}, serverInfo: {name: "test", version: "1"}}),
    "tools/list": () => ({tools: Object.entries(tools).map(([name, tool]) => ({name, inputSchema: {type: "object"}, ...tool}))}),
    "tools/call": async ({name, arguments: args}) => {
      try {
        return {content: [{type: "text", text: String(await (tools[name].run ?? tools[name])(args))}]};
      } catch (error) {
        return {content: [{type: "text", text: error.message}], isError: true};
      }
    },
  };
  require("readline").createInterface({input: process.stdin}).on("line", async line => {
    const {id, method, params} = JSON.parse(line);
    if (id === undefined) return;
    const answer = results[method] ? {result: await results[method](params)} : {error: {code: -32601, message: "unknown"}};
    console.log(JSON.stringify({jsonrpc: "2.0", id, ...answer}));
  });
}

const post = (url, body, headers) => fetch(url, {method: "POST", body: JSON.stringify(body), headers}).then(reply => reply.status);
const home = name => fs.readFileSync(os.homedir() + "/" + name);
