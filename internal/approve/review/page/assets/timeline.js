// Lines of the log, newest first under their days, as the Log tab and a definition's history show them.
import { change } from "./diff.js";
import { el } from "./dom.js";
import { go } from "./place.js";
import { undoButton } from "./undo.js";

export function timeline(lines) {
  const day = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });
  const clock = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  const days = Map.groupBy(lines, (line) => day.format(new Date(line.time)));
  const section = ([heading, ofDay]) => [el("h3", heading), ofDay.map((line) => moment(line, clock))];
  return el(".timeline", Array.from(days, section));
}

function moment(line, clock) {
  const time = el("time", { dateTime: line.time }, clock.format(new Date(line.time)));
  const id = line.id && el("span.id", `ID ${line.id}`);
  const said = el(".said", sentence(line), id);
  const body = el("", said, line.undo && undoOffer(line.undo), line.rows && change(line));
  return el(`.moment.${line.tone || "plain"}`, time, body);
}

function sentence(line) {
  if (!line.ref) return el("p.sentence", line.sentence);
  return el("button.sentence", { onclick: () => go({ history: line.ref }), title: "History" }, line.sentence);
}

const undoOffer = ({ lock, id, obstacle }) => el(".offer", obstacle ? el("small", obstacle) : undoButton({ lock, id }));
