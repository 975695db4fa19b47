// One card, as the review shows it: what changed, what the rules found, and which definitions it covers.
import { alarmsOf, waits } from "./changes.js";
import { classTag, diff, isCut, whole } from "./diff.js";
import { callout, count, el, fill, tag } from "./dom.js";
import { isTicked, setTicked } from "./draft.js";
import { filesView } from "./files.js";
import { go } from "./place.js";

const toneOf = { critical: "bad", high: "bad", medium: "warn", low: "plain", info: "plain" };

export const standings = {
  waiting: ["warn", "waiting"],
  blocked: ["bad", "kept blocked"],
  held: ["info", "on hold"],
};

/** The most telling first. */
export function tags(card) {
  const all = [
    !waits(card) && tag(...standings[card.standing]),
    severityTag(card),
    card.change === "added" ? tag("new", "added") : classTag(card.class),
  ];
  return all.filter(Boolean);
}

function severityTag(card) {
  const severities = [...alarmsOf(card), ...card.findings].map((finding) => finding.severity);
  const alarm = ["critical", "high"].find((severity) => severities.includes(severity));
  if (alarm) return tag("alarm", alarm);
  return severities.includes("medium") && tag("warn", "medium", "The scanner has a finding of medium severity.");
}

export function findingView({ severity, rule, message, evidence }) {
  const headline = el("p", el("strong.severity", severity), " ", message, " ", el("code.rule", rule));
  return callout(toneOf[severity], headline, evidence && el("blockquote", evidence));
}

/**
 * Draws a card. The options are:
 *
 *   inUpdate  whether it is one of several in the decision, so that it can be left out even if it has one text
 *   onTick    is called when a definition was ticked or unticked
 *   extra     a link for its header
 */
export function cardView(card, { inUpdate, onTick, extra }) {
  const isGroup = card.texts.length > 1;
  const body = el("");
  let shown;
  const show = (text) => {
    shown = text;
    fill(body, isGroup && el("p.example", "As it reads in ", el("code", text.name)), textView(card, text));
  };
  show(card.texts[0]);
  const history = !shown.files && el("button.link.history", { onclick: () => go({ history: shown.ref }) }, "History");
  const canLeaveOut = !isGroup && !shown.files && (inUpdate || !isTicked(card.texts[0]));
  const hasCutText = isGroup && card.texts.some((text) => isCut(text.rows));
  return el("article.card",
    header(card, history, extra),
    canLeaveOut && soleTick(card.texts[0], onTick),
    card.findings.map(findingView),
    standingAlarms(card),
    card.precedent && callout("good", card.precedent),
    card.advice && callout("info", card.advice),
    hasCutText && callout("bad", "Some of these are too long for the page. Read them with mcptack decide --terminal."),
    newFacts(card),
    body,
    isGroup && memberList(card, onTick, show));
}

function header(card, ...links) {
  const tokens = `${card.tokens > 0 ? "+" : ""}${count(card.tokens, "token")}`;
  return el("header",
    el(".title", el("p.crumb.spacer", el("strong", card.where), card.kind !== card.title && ` / ${card.kind}`), links),
    el(".title",
      el(card.texts.length > 1 || card.texts[0].files ? "h2" : "h2.name", card.title),
      tags(card),
      card.hidden && tag("grave", "invisible characters"),
      card.tokens !== 0 && tag("plain", tokens)),
    el("p.story", card.story),
    el("p.effect", card.runs && tag("warn", card.runs), card.runs && " ", card.effect));
}

/** Findings are about the words that a change brings. A serious one on the words that it keeps counts too. */
function standingAlarms(card) {
  const isListed = (alarm) => card.findings.some((finding) => finding.rule === alarm.rule);
  const byRule = new Map(alarmsOf(card).map((alarm) => [alarm.rule, alarm]));
  return [...byRule.values()].filter((alarm) => !isListed(alarm)).map(findingView);
}

function newFacts(card) {
  const lines = card.newFacts.length > 8 ? ` (${count(card.newFacts.length, "line")})` : "";
  const heading = `New in this update: facts, not findings${lines}`;
  return card.newFacts.length > 0 && el("section.new-facts", whole(card.newFacts, heading, "added"));
}

function textView(card, text) {
  if (text.files) return filesView(text.files);
  if (card.change === "added") return whole(text.rows, "Nobody has approved any of this here", "added");
  const spelling = text.equivalent > 0 && ` (it also has ${count(text.equivalent, "edit")} of spelling only)`;
  const details = el("details", el("summary", "The whole definition, as it is now", spelling), whole(text.whole));
  return [diff(text.rows), details];
}

function tickBox(text, onTick) {
  const box = el("input", { type: "checkbox", checked: isTicked(text), "aria-label": `Include ${text.name}` });
  box.onchange = () => {
    setTicked([text], box.checked);
    onTick();
  };
  return box;
}

const soleTick = (text, onTick) => el("label.include", tickBox(text, onTick), "Include it in the decision");

function memberList(card, onTick, show) {
  const boxes = card.texts.map((text) => tickBox(text, onTick));
  const tickAll = (ticked) => {
    setTicked(card.texts, ticked);
    for (const box of boxes) box.checked = ticked;
    onTick();
  };
  const name = (text) => el("button", { title: text.name, onclick: () => show(text) }, text.name);
  return el("section.members",
    el("h3", `The same edit in ${count(card.texts.length, card.kind)}`,
      el("button.link", { onclick: () => tickAll(true) }, "All"),
      el("button.link", { onclick: () => tickAll(false) }, "None")),
    el("ul", card.texts.map((text, i) => el("li", boxes[i], name(text)))));
}
