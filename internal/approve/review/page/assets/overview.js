// The two views that only read: the servers, and the log.
import { api } from "./api.js";
import { standings } from "./card.js";
import { blank, callout, count, el, fill, tag } from "./dom.js";
import { showHistory, timeline } from "./history.js";

const states = { guarded: "good", "hook-only": "warn", unprotected: "bad", disabled: "plain" };

function protection({ agent, state, reason }) {
  return el("p", tag(states[state], state.replace("-", " ")), " ", agent, reason && el("small", reason));
}

function definition({ ref, name, standing }) {
  const kind = ref.kind !== "tool" && ref.kind !== ref.name && el("small", ref.kind);
  return el("li", el("button", { title: name, onclick: () => showHistory(ref) }, name), kind, standing && tag(...standings[standing]));
}

function server(s) {
  const node = el("details.server-row", {
    ontoggle: () => node.querySelector("ul") ?? node.append(el("ul", s.definitions.map(definition))),
  }, el("summary",
    el("", el("strong", s.name), el("small", s.lock)),
    el("", s.protection.length ? s.protection.map(protection) : el("small", "in no agent's settings here")),
    el("", s.pinned || "nothing", s.tokens > 0 && el("small", count(s.tokens, "token"))),
    el("", s.seen[0] ?? "never", s.seen.slice(1).map((seen) => el("small", seen))),
    el("", s.waiting > 0 && tag("warn", `${s.waiting} waiting`))));
  return node;
}

export const servers = {
  async show(main) {
    const all = await api("servers");
    if (!all.length) return fill(main, blank("No servers yet", el("p", "Run mcptack in a terminal to find and protect them.")));
    const heads = el(".columns", ["Server", "Protection", "Pinned", "Last listed to", ""].map((text) => el("span", text)));
    fill(main, el(".sheet-page", el("h1", count(all.length, "server")), el("p.story", "Open a server for its definitions, and a definition for its history."), el(".table", heads, all.map(server))));
  },
};

export const log = {
  async show(main) {
    const [verdict, list] = [el(""), el("")];
    let data;
    const draw = () => {
      const lines = data.lines.filter((line) => line.sentence.toLowerCase().includes(filter.value.toLowerCase()));
      fill(verdict, callout(data.intact ? "good" : "bad", data.proof));
      fill(list, lines.length ? timeline(lines) : el("p.story", "Nothing in the log matches."), data.cut && el("p.story", "Older entries are in mcptack log."));
    };
    const load = async () => {
      data = await api(`log${all.checked ? "?all=1" : ""}`);
      draw();
    };
    const filter = el("input.filter", { type: "search", placeholder: "Filter by server, tool or agent", "aria-label": "Filter", oninput: draw });
    const all = el("input", { type: "checkbox", onchange: load });
    await load();
    fill(main, el(".sheet-page", el("h1", "Log"), verdict, el(".controls", filter, el("label", all, " Include calls that ran as pinned")), list));
  },
};
