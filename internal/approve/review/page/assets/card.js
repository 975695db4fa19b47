// One card, as the review shows it: what changed, what the rules found, and which definitions it covers.
import { classTag, diff, whole } from "./diff.js";
import { callout, count, el, fill, tag } from "./dom.js";
import { go } from "./place.js";

const severities = { critical: "bad", high: "bad", medium: "warn", low: "plain", info: "plain" };

export const standings = { waiting: ["warn", "waiting"], blocked: ["bad", "kept blocked"], held: ["info", "on hold"] };

export const isAlarming = (card) => severities[card.findings[0]?.severity] === "bad";

export function tags(card) {
  const worst = card.findings[0]?.severity;
  return [
    card.standing !== "waiting" && tag(...standings[card.standing]),
    isAlarming(card) ? tag("alarm", worst) : worst === "medium" && tag("warn", "finding"),
    card.change === "added" ? tag("new", "added") : classTag(card.class),
  ];
}

function finding({ severity, rule, message, evidence }) {
  const headline = el("p", el("strong.severity", severity), message, el("code.rule", rule));
  return callout(severities[severity], headline, evidence && el("blockquote", evidence));
}

function text(card, member) {
  if (card.change === "added") return whole(member.rows, "Nobody has approved any of this", "added");
  return [
    diff(member.rows),
    el("details", el("summary", "The whole definition, as it is now", member.equivalent > 0 && ` (it also has ${count(member.equivalent, "edit")} of spelling only)`), whole(member.whole)),
  ];
}

/** Left holds the members that the person has taken out of the decision. */
function members(card, left, onChange, onPreview) {
  const boxes = card.members.map((member) =>
    el("input", {
      type: "checkbox",
      checked: !left.has(member),
      "aria-label": `Include ${member.name}`,
      onchange: (event) => set([member], event.target.checked),
    }));
  const set = (some, included) => {
    for (const member of some) left[included ? "delete" : "add"](member);
    boxes.forEach((box, i) => (box.checked = !left.has(card.members[i])));
    onChange();
  };
  return el("section.members",
    el("h3", `The same edit in ${count(card.members.length, card.kind)}`,
      el("button.link", { onclick: () => set(card.members, true) }, "All"),
      el("button.link", { onclick: () => set(card.members, false) }, "None")),
    el("ul", card.members.map((member, i) => el("li", boxes[i], el("button", { title: member.name, onclick: () => onPreview(member) }, member.name)))));
}

export function cardView(card, { left, onChange, extra }) {
  const body = el("");
  const several = card.members.length > 1;
  let current;
  const preview = (member) => {
    current = member;
    fill(body, several && el("p.example", "As it reads in ", el("code", member.name)), text(card, member));
  };
  preview(card.members[0]);
  const tokens = `${card.tokens > 0 ? "+" : ""}${count(card.tokens, "token")}`;
  return el("article.card",
    el("header",
      el(".title", el("p.crumb.spacer", el("strong", card.server), ` / ${card.kind}`), el("button.link.history", { onclick: () => go({ history: current.ref }) }, "History"), extra),
      el(".title", el(several ? "h2" : "h2.name", card.title), tags(card), card.hidden && tag("grave", "invisible characters"), card.tokens !== 0 && tag("plain", tokens)),
      el("p.story", card.story, " ", card.effect)),
    card.findings.map(finding),
    card.advice && callout("info", card.advice),
    several && card.members.some((member) => member.rows.at(-1)?.missing) && callout("bad", "Some of these are too long for the page. Read them with mcptack decide --terminal."),
    body,
    several && members(card, left, onChange, preview));
}
