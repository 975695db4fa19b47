// The definitions that are ticked on the Tools tab. They stay ticked while the filter and the page change.
import { count, el, fill } from "./dom.js";
import { switchOff } from "./revoke.js";

const maxNamed = 4;
const selected = new Map();
const bar = el(".selection", { role: "region", "aria-label": "Selected" });
let shown = []; // the rows on the page, each a tool and its box

const keyOf = (tool) => JSON.stringify(tool.ref);

/** Starts a new page of rows, and returns the bar that acts on the selection. */
export function selectionBar() {
  shown = [];
  queueMicrotask(drawBar); // once the rows have their boxes
  return bar;
}

/** A box that selects the tool. One that is switched off gets none, and leaves the selection. */
export function selectBox(tool) {
  if (tool.switchOn) {
    selected.delete(keyOf(tool));
    return el("span.no-box");
  }
  const box = el("input", {
    type: "checkbox",
    checked: selected.has(keyOf(tool)),
    "aria-label": `Select ${tool.server}/${tool.name}`,
    onchange: () => select([{ tool, box }], box.checked),
  });
  shown.push({ tool, box });
  return box;
}

function select(rows, isSelected) {
  for (const { tool, box } of rows) {
    box.checked = isSelected;
    if (isSelected) selected.set(keyOf(tool), tool);
    else selected.delete(keyOf(tool));
  }
  drawBar();
}

function clear() {
  selected.clear();
  select(shown, false);
}

function drawBar() {
  const hadFocus = bar.contains(document.activeElement);
  const tools = [...selected.values()];
  const isAll = shown.every(({ box }) => box.checked);
  const all = el("button.link", { onclick: () => select(shown, true) }, `Select the ${shown.length} shown`);
  const none = el("button.link", { onclick: clear }, "Select none");
  fill(bar, !isAll && all, tools.length > 0 && [none, el("p", summary(tools)), action(tools)]);
  bar.hidden = !bar.hasChildNodes();
  bar.classList.toggle("active", tools.length > 0);
  if (hadFocus) bar.firstChild?.focus();
}

function summary(tools) {
  const names = tools.slice(0, maxNamed).map((tool) => `${tool.server}/${tool.name}`);
  const more = tools.length > maxNamed ? ` and ${tools.length - maxNamed} more` : "";
  const tokens = tools.reduce((sum, tool) => sum + tool.tokens, 0);
  return `${count(tokens, "token")}: ${names.join(", ")}${more}`;
}

function action(tools) {
  const refs = tools.map((tool) => tool.ref);
  if (refs.some((ref) => ref.lock !== refs[0].lock)) {
    return el("small.problem", "These are in several locks. One decision covers one lock.");
  }
  const label = `Switch off ${tools.length.toLocaleString("en")} selected`;
  return el("button.button.block.switch-off", { id: "switch-off", onclick: () => switchOff(refs, clear) }, label);
}
