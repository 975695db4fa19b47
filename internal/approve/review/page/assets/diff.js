import { callout, el, fill, tag } from "./dom.js";

const classes = {
  wording: ["warn", "Text changed."],
  compatible: ["info", "A schema changed, and every call that was valid still is."],
  breaking: ["bad", "A schema changed in a way that may break calls."],
  authority: ["grave", "What it claims about its behaviour, or how it is started, changed."],
};

export const classTag = (name) => classes[name] && tag(classes[name][0], name, classes[name][1]);

export function spans(list) {
  return list.map(({ op, text, mark }) => {
    const content = mark ? el(`span.${mark}`, text) : text;
    return [el({ kept: "span", lost: "del", gained: "ins" }[op], content), mark === "break" && el("br")];
  });
}

function side(list, without, name) {
  const shown = list.filter((span) => span.op !== without);
  const last = shown.at(-1);
  if (last?.op === "kept" && last !== list.at(-1) && last.text.endsWith('", ')) {
    shown[shown.length - 1] = { ...last, text: last.text.slice(0, -2) }; // the comma belongs to an item of the other side
  }
  return el(`.side.${name}`, shown.length ? spans(shown) : el("span.none", without === "gained" ? "not there before" : "removed"));
}

function sideBySide(row) {
  const node = el(row.class === "wording" ? ".row" : ".row.code");
  const draw = (brief) => {
    const list = brief ? row.brief : row.spans;
    const more = brief && el("button.link", { onclick: () => draw(false) }, "Show the unchanged text too");
    return fill(node, el(".place", el("span", row.place), classTag(row.class), more), side(list, "gained", "old"), side(list, "lost", "new"));
  };
  return draw(Boolean(row.brief));
}

/** Draws the rows that have text. A notice of what was left out goes above them, where it cannot be missed. */
const withNotice = (rows, draw) => [rows.filter((row) => row.missing).map((row) => callout("bad", { role: "alert" }, row.missing)), draw(rows.filter((row) => !row.missing))];

/** The approved text and the new one beside each other, place by place. */
export function diff(rows, [before, after] = ["Approved", "Now"]) {
  return withNotice(rows, (shown) => el(".diff", el(".row.heads", el("span", before), el("span", after)), shown.map(sideBySide)));
}

/** One definition, place by place. */
export function whole(rows, heading, tone = "plain") {
  const line = (row) => el(".line", el(".place", row.place), el(".side", spans(row.spans.map((span) => ({ ...span, op: "kept" })))));
  return withNotice(rows, (shown) =>
    el(`.diff.whole.${tone}`, heading && el(".heads", heading), rows.length ? shown.map(line) : el(".side.none", "It has a name and nothing else.")));
}
