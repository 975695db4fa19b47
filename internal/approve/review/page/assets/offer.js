// One update's card. mcptack has worded it, in the sentences that the terminal shows too.
import { findingView } from "./card.js";
import { bounded, classTag, diff, whole } from "./diff.js";
import { count, el, tag } from "./dom.js";

const weighing = (offer, weight) =>
  offer.sections.flatMap((section) => section.lines).filter((line) => line.weight === weight).length;

/** The one tag that says most. An update with nothing to remark has none, since that is no promise. */
export function offerTag(offer) {
  const points = weighing(offer, "attention");
  if (offer.alarms.length > 0) return tag("alarm", offer.alarms[0].severity);
  if (points > 0) return tag("warn", `${count(points, "point")} to look at`);
  return weighing(offer, "gap") > 0 && tag("plain", "partly unknown");
}

export function offerView(offer) {
  return el("article.card.update",
    el("header",
      el("p.crumb", el("strong", offer.server), " / update"),
      el(".title", el("h2.name", offer.step), offerTag(offer)),
      el("p.effect", "The approved release runs until you accept this one.")),
    el(".told", offer.sections.map(sectionView)),
    offer.blocks.map(blockView));
}

const sectionView = ({ title, lines }) => el("section", el("h3", title), el("", lines.map(lineView)));

function lineView({ weight, text, quote }) {
  return el(`.fact.is-${weight}`, el("p", text), quote && el("blockquote", quote));
}

function blockView({ heading, name, change, class: className, facts, rows, findings, servers, sharers }) {
  const text = change === "added" ? whole(rows, "New in this release", "added") : diff(rows, ["Approved", "New"]);
  return el("section.change",
    el(".title",
      el("h3", heading, " ", name && el("span.name", name), servers && ` on ${servers}`),
      change !== "added" && classTag(className),
      facts.map((fact) => el("small", fact))),
    sharers && el("p.example", "In ", el("code", sharers)),
    findings.map(findingView),
    rows.length > 0 && bounded(rows, text));
}
