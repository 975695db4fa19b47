// One definition's history, in a sheet over the tab.
import { api } from "./api.js";
import { bounded, whole } from "./diff.js";
import { byId, callout, count, el, fill } from "./dom.js";
import { here } from "./place.js";
import { timeline } from "./timeline.js";

export async function showHistory(ref) {
  const history = await api(`history?${new URLSearchParams(ref)}`);
  if (here().history !== ref) return; // the person has moved on meanwhile
  const sheet = byId("history");
  const close = el("button.button", { onclick: () => sheet.close() }, "Close");
  fill(sheet, el(".inside",
    el("p.crumb", el("strong", history.server), history.kind !== history.name && ` / ${history.kind}`),
    el(".title", el("h2.name", history.name), el("span.spacer"), close),
    standing(history),
    variants(history.approved),
    history.lines.length > 0 ? timeline(history.lines) : el("p.story", "The log has nothing more about it.")));
  if (!sheet.open) sheet.showModal();
  close.focus({ preventScroll: true });
}

function standing({ problems, switchOn, approved, calls }) {
  if (problems) return problems.map((problem) => callout("bad", problem));
  if (switchOn) return el("p.story", "It is switched off. ", howToSwitchOn(switchOn));
  if (approved.length === 0) return el("p.story", "No version of it is approved.");
  return calls > 0 && el("p.story", `The log has ${count(calls, "call")} that ran as pinned.`);
}

/** All of the approved text of a definition. */
export function variants(approved) {
  return approved.map((rows, i) => bounded(rows, whole(rows, i === 0 ? "Approved" : "Also approved")));
}

export function howToSwitchOn({ command }) {
  if (!command) return "To switch it on, undo that decision, or import a lock that pins it.";
  return ["To switch it on, undo that decision, or run ", el("code.command", command)];
}
