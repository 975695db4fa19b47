// Lines of the log, newest first under their days, as the Log tab and a definition's history show them.
import { diff, whole } from "./diff.js";
import { el, fill } from "./dom.js";
import { go } from "./place.js";
import { undoButton } from "./undo.js";

export function timeline(lines) {
  const day = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });
  const clock = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  const days = Map.groupBy(lines, (line) => day.format(new Date(line.time)));
  const section = ([heading, ofDay]) => [el("h3", heading), ofDay.map((line) => moment(line, clock))];
  const node = el(".timeline", Array.from(days, section));
  node.addEventListener("click", ignoreSecondClick, { capture: true });
  return node;
}

/** By then, another decision's Undo may be under the pointer. */
function ignoreSecondClick(event) {
  if (event.detail > 1) event.stopPropagation();
}

function moment(line, clock) {
  const time = el("time", { dateTime: line.time }, clock.format(new Date(line.time)));
  const id = line.id && el("span.id", `ID ${line.id}`);
  const said = el(".said", sentence(line), id);
  return el(`.moment.${line.tone || "plain"}`, time, el("", said, line.undo && undoOffer(line.undo), text(line)));
}

function sentence(line) {
  if (!line.ref) return el("p.sentence", line.sentence);
  return el("button.sentence", { onclick: () => go({ history: line.ref }), title: "History" }, line.sentence);
}

function text(line) {
  if (!line.rows) return null;
  if (line.added) return bounded(line.rows, whole(line.rows, line.after));
  if (line.removed) return bounded(line.rows, whole(line.rows, line.before));
  return bounded(line.rows, diff(line.rows, [line.before, line.after]));
}

/** Rows that are very long scroll by themselves, so that they cannot push all that follows out of reach. */
export function bounded(rows, drawn) {
  const [maxCharacters, maxRuns] = [8000, 200];
  const runs = rows.flatMap((row) => row.brief ?? row.spans);
  const characters = runs.reduce((sum, run) => sum + run.text.length, 0);
  if (runs.length <= maxRuns && characters <= maxCharacters) return drawn;
  return el(".long-text", { tabIndex: 0, role: "region", "aria-label": "A long text" }, drawn);
}

function undoOffer({ lock, id, obstacle, covers, unpins }) {
  const node = el(".offer");
  if (obstacle) return fill(node, el("small", covers, covers && " ", obstacle));
  if (!unpins) return fill(node, undoButton(lock, id), covers && el("small", covers));

  // An undo cannot be undone, and this one would stop whole servers working.
  const offer = el("button.button", { onclick: ask }, "Undo…");
  const drawOffer = () => fill(node, offer, el("small", covers));
  function ask() {
    const cancel = el("button.button", { onclick: () => drawOffer().firstChild.focus() }, "Cancel");
    const warning = "Undo leaves those servers with no pins, so a guard refuses all their calls.";
    fill(node, cancel, el("small.problem", { role: "alert" }, `${covers} ${warning}`), undoButton(lock, id));
    cancel.focus();
  }
  return drawOffer();
}
