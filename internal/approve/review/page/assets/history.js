import { api } from "./api.js";
import { diff, whole } from "./diff.js";
import { byId, count, el, fill } from "./dom.js";

const dayOf = (line) => new Date(line.time).toLocaleDateString(undefined, { dateStyle: "full" });
const clockOf = (line) => new Date(line.time).toLocaleTimeString(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

/** Lines of the log, newest first, under their days. */
export function timeline(lines) {
  return el(".timeline", lines.map((line, i) => [
    (i === 0 || dayOf(line) !== dayOf(lines[i - 1])) && el("h3", dayOf(line)),
    el(`.moment.${line.tone || "plain"}`,
      el("time", { dateTime: line.time }, clockOf(line)),
      el("", line.ref ? el("button.sentence", { onclick: () => showHistory(line.ref) }, line.sentence) : el("p.sentence", line.sentence),
        line.rows && (line.added ? whole(line.rows) : diff(line.rows, ["Approved then", "Listed"])))),
  ]));
}

export async function showHistory(ref) {
  const history = await api(`history?${new URLSearchParams(ref)}`);
  const sheet = byId("history");
  fill(sheet, el(".inside",
    el("p.crumb", el("strong", history.server), ` / ${history.kind}`),
    el(".title", el("h2.name", history.name), el("span.spacer"), el("button.button", { onclick: () => sheet.close() }, "Close")),
    el("p.story", history.approved.length ? `The log has ${count(history.calls, "call")} that ran as pinned.` : "No version of it is approved."),
    history.approved.map((rows, i) => whole(rows, i === 0 ? "Approved" : "Also approved")),
    timeline(history.lines)));
  sheet.showModal();
}
