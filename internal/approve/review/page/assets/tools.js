// The Tools tab: all that is approved or switched off. The place keeps its filter, its order and its page.
import { api } from "./api.js";
import { standings } from "./card.js";
import { spans } from "./diff.js";
import { byId, callout, count, el, fill, tag } from "./dom.js";
import { filterBox, nothingMatches } from "./filter.js";
import { howToSwitchOn, variants } from "./history.js";
import { go, here, remember } from "./place.js";
import { switchOff } from "./revoke.js";
import { checkbox, goToStart, pager, searcher } from "./search.js";
import { selectBox, selectionBar } from "./selection.js";

export const tools = {
  async show(pane) {
    const total = el("p.story", { role: "status" });
    const list = el(".results", { tabIndex: -1 });
    const values = () => ({
      q: here().toolsFilter,
      off: here().toolsOff,
      order: here().toolsByCost && "tokens",
      from: here().toolsFrom,
    });
    const search = searcher("tools", list, values, draw);
    const box = filterBox("toolsFilter", "Filter by server/tool or any words", () => {
      remember({ toolsFrom: 0 });
      search.afterTyping();
    });
    const option = (label, field) => checkbox(label, here()[field], (checked) => {
      remember({ [field]: checked, toolsFrom: 0 });
      search.now();
    });

    async function turnTo(toolsFrom) {
      remember({ toolsFrom });
      if (await search.now()) goToStart(list);
    }

    function draw(answer) {
      const previous = answer.from > 0 && (() => turnTo(answer.from - answer.pageSize));
      const isLast = answer.from + answer.tools.length >= sizeOf(answer.matched);
      const next = !isLast && (() => turnTo(answer.from + answer.pageSize));
      fill(total, totals(answer));
      fill(list,
        answer.problems.map((problem) => callout("bad", problem)),
        selectionBar(),
        answer.tools.length > 0 ? el("ul.table.tools", answer.tools.map(row)) : emptiness(answer, box),
        pager(["Previous", previous], ["Next", next]));
    }

    if (!(await search.now())) return;
    const options = [option("Costliest first", "toolsByCost"), option("Only switched off", "toolsOff")];
    fill(pane, el(".sheet-page", el("h1", "Approved tools"), total, el(".controls", box, options), list));
  },

  key(event) {
    return { j: () => moveFocus(1), k: () => moveFocus(-1), x: toggleFocused }[event.key];
  },
};

const sizeOf = (tally) => tally.approved + tally.off;

function totals({ all, matched, from, tools: shown }) {
  const number = (n) => n.toLocaleString("en");
  const off = all.off > 0 ? `, and ${number(all.off)} switched off` : "";
  const sentences = [
    `${count(all.approved, "definition")} approved${off}.`,
    `The tools and instructions come to ${count(all.tokens, "token")}.`,
  ];
  if (shown.length > 0 && sizeOf(matched) < sizeOf(all)) {
    sentences.push(`Matching: ${number(sizeOf(matched))}, with ${count(matched.tokens, "token")}.`);
  }
  if (shown.length < sizeOf(matched)) sentences.push(`Showing ${number(from + 1)} to ${number(from + shown.length)}.`);
  return sentences.join(" ");
}

function emptiness({ all, problems }, box) {
  if (sizeOf(all) === 0 && problems.length > 0) return el("p.no-match", "Nothing could be read.");
  if (sizeOf(all) === 0) return el("p.no-match", "No tool is approved yet. Run mcptack in a terminal to begin.");
  if (here().toolsOff && all.off === 0) return el("p.no-match", "Nothing is switched off.");
  return nothingMatches(box);
}

function row(tool) {
  const title = el("h2.name", el("span.server", `${tool.server}/`), tool.name);
  const cost = !tool.switchOn && el("span.cost", count(tool.tokens, "token"));
  const history = el("button.link", { onclick: () => go({ history: tool.ref }) }, "History");
  const body = tool.switchOn ? switchedOff(tool, history) : approved(tool, history);
  return el("li.tool", { tabIndex: -1 }, selectBox(tool), el("", el(".first", title, tags(tool), cost), body));
}

function tags(tool) {
  const [tone, standing] = standings[tool.standing] ?? [];
  return [
    tool.kind !== "tool" && tool.kind !== tool.name && tag("plain", tool.kind),
    tool.switchOn && tag("bad", "switched off"),
    tool.variants > 1 && tag("info", count(tool.variants, "variant")),
    tool.findings.map((severity) => tag("warn", `${severity} finding`)),
    standing && tag(tone, `a change is ${standing}`),
    tool.lock && el("small", tool.lock),
  ];
}

const switchedOff = (tool, history) => [el("small", howToSwitchOn(tool.switchOn)), el(".links", history)];

function approved(tool, history) {
  const start = el("p.start", spans(tool.start));
  const found = tool.found && el("p.start.found", el("code", tool.found.place), " ", spans(tool.found.spans));
  const all = el(".definition", { hidden: true });
  const more = el("button.link.more", { "aria-expanded": false, onclick: toggle }, "Whole definition");
  const off = el("button.link.switch-off", { onclick: () => switchOff([tool.ref]) }, "Switch off");

  async function toggle() {
    if (all.hidden) {
      const answer = await api(`definition?${new URLSearchParams(tool.ref)}`);
      fill(all, variants(answer.approved));
    }
    all.hidden = !all.hidden;
    more.ariaExpanded = !all.hidden;
  }
  return [start, found, el(".links", more, history, off), all];
}

const focusedRow = () => document.activeElement.closest(".tool");

function moveFocus(step) {
  const rows = [...byId("main").querySelectorAll(".tool")];
  const next = rows[Math.max(rows.indexOf(focusedRow()) + step, 0)];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}

const toggleFocused = () => focusedRow()?.querySelector("input")?.click();
