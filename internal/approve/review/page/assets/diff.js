// A definition's text: two versions beside each other, or one alone.
import { callout, el, fill, tag } from "./dom.js";

const classes = {
  wording: { tone: "warn", meaning: "Text changed." },
  compatible: { tone: "info", meaning: "A schema changed, and every call that was valid still is." },
  breaking: { tone: "bad", meaning: "A schema changed in a way that may break calls." },
  authority: { tone: "grave", meaning: "What it claims about its behaviour, or how it is started, changed." },
};

const elementFor = { kept: "span", lost: "del", gained: "ins" };

export const classTag = (name) => classes[name] && tag(classes[name].tone, name, classes[name].meaning);

export function spans(list) {
  return list.map(({ op, text, mark }) => {
    const content = mark ? el(`span.${mark}`, text) : text;
    return [el(elementFor[op], content), mark === "break" && el("br")];
  });
}

/** The approved text and the new one beside each other, place by place. */
export function diff(rows, [before, after] = ["Approved", "Now"]) {
  const heads = el(".row.heads", el("span", before), el("span", after));
  const places = withText(rows).map((row) => sideBySide(row, before, after));
  return [cutNotice(rows), el(".diff", heads, places, cutMark(rows))];
}

/** One definition, place by place. */
export function whole(rows, heading, tone = "plain") {
  const lines = rows.length > 0 ? withText(rows).map(line) : el(".side.none", "It has a name and nothing else.");
  return [cutNotice(rows), el(`.diff.whole.${tone}`, heading && el(".heads", heading), lines, cutMark(rows))];
}

/** A change that is not up for a decision. */
export function change({ rows, added, removed, before, after }) {
  if (added || removed) return bounded(rows, whole(rows, added ? after : before));
  return bounded(rows, diff(rows, [before, after]));
}

/** Rows that are very long scroll by themselves, so that they cannot push all that follows out of reach. */
export function bounded(rows, drawn) {
  const [maxCharacters, maxRuns] = [8000, 200];
  const runs = rows.flatMap((row) => row.brief ?? row.spans);
  const characters = runs.reduce((sum, run) => sum + run.text.length, 0);
  if (runs.length <= maxRuns && characters <= maxCharacters) return drawn;
  return el(".long-text", { tabIndex: 0, role: "region", "aria-label": "A long text" }, drawn);
}

export const isCut = (rows) => Boolean(rows.at(-1)?.missing);

/** It goes above the text, where it cannot be missed. */
const cutNotice = (rows) => isCut(rows) && callout("bad", { role: "alert" }, rows.at(-1).missing);

const cutMark = (rows) => isCut(rows) && el("p.cut", "The text goes on, but the page stops here.");

const withText = (rows) => rows.filter((row) => !row.missing);

function line(row) {
  const unmarked = row.spans.map((span) => ({ ...span, op: "kept" }));
  return el(".line", el(".place", row.place), el(".side", spans(unmarked)));
}

function sideBySide(row, before, after) {
  const node = el(row.class === "wording" ? ".row" : ".row.code", { tabIndex: -1 });
  const draw = (list, more) =>
    fill(node,
      el(".place", el("span", row.place), classTag(row.class), more),
      el(".side.old", { "data-head": before }, side(list, "gained", "not there before")),
      el(".side.new", { "data-head": after }, side(list, "lost", "removed")));
  if (!row.brief) return draw(row.spans);
  const showAll = () => draw(row.spans).focus({ preventScroll: true });
  return draw(row.brief, el("button.link", { onclick: showAll }, "Show the unchanged text too"));
}

/** The spans but those of the other side. */
function side(list, otherOp, ifEmpty) {
  const shown = list.filter((span) => span.op !== otherOp);
  if (shown.length === 0) return el("span.none", ifEmpty);
  const last = shown.at(-1);
  const endsInOthersComma = last.op === "kept" && last !== list.at(-1) && last.text.endsWith('", ');
  if (endsInOthersComma) return spans(shown.with(-1, { ...last, text: last.text.slice(0, -2) }));
  return spans(shown);
}
