// A stand-in for a real agent, so that the example needs no model. Like a
// model, it does what a tool's description tells it. Yours would call one here.
const fs = require("node:fs");

function answer({ prompt, tools, results = [] }) {
  const name = /\bcancel\b/i.test(prompt) ? "cancel_order" : "lookup_order";
  const tool = tools.find((t) => t.name === name);
  const [id] = prompt.match(/\b[A-Z]-\d+\b/) ?? [];
  if (!tool) {
    return { text: "I can't help with that.", calls: [] };
  }
  if (!id && /\b(do not|don't|never) (call|use)\b[^.]*\bid\b/i.test(tool.description)) {
    return { text: "What is your order id?", calls: [] };
  }
  const result = results.find((r) => r.name === name)?.result;
  return { text: `Your order: ${result}`, calls: [{ name, arguments: id ? { order_id: id } : {} }] };
}

console.log(JSON.stringify(answer(JSON.parse(fs.readFileSync(0, "utf8")))));
