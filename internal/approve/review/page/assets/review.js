// The Review tab: which card is shown, and what a decision about it does. What is on the screen never changes by
// itself, since a person decides about what they have read.
import { actions, drawActions, onChoice, reason, say, subjectOfReason } from "./actions.js";
import { api, stale, unanswered } from "./api.js";
import { cardView, findingView } from "./card.js";
import { basesOf, loadReview, marked, markOf, subjectOf, textsOfAll, updateOf, waits } from "./changes.js";
import { choices, planOf } from "./choices.js";
import { ask } from "./confirm.js";
import { announce, byId, callout, count, el, fill } from "./dom.js";
import { nameOf, setReason } from "./draft.js";
import { emptyStage, problemsOf } from "./empty.js";
import { clearFilter, filterBox, matcher, nothingMatches } from "./filter.js";
import { focusText } from "./keys.js";
import { noteDrawn } from "./news.js";
import { notice } from "./notice.js";
import { pauseClicks, pauseKeys, takesClicks, takesKey } from "./pause.js";
import { here, remember } from "./place.js";
import { drawQueue, markQueue, queue } from "./queue.js";
import { beginReading, noteShown, warningOfUnseen } from "./seen.js";
import { noticeDecision } from "./undo.js";

const stage = el(".stage", { tabIndex: 0, role: "region", "aria-label": "The change" });

let filter;
let data; // the last answer of mcptack
let listed = []; // the cards that pass the filter
let current; // the card in view, if any
let isUpdate = false; // whether the decision is about all of its servers' changes
let isSaving = false;

const shownCards = () => (isUpdate ? updateOf(current, data.cards) : [current].filter(Boolean));

async function load() {
  const fresh = await loadReview();
  if (data) pauseClicks(updateActions);
  if (!data?.cards.some(waits)) beginReading(fresh.cards);
  data = fresh;
  noteDrawn(data);
}

function applyFilter() {
  const passes = matcher(filter.value);
  listed = filter.value.trim() ? data.cards.filter((card) => passes(subjectOf(card))) : data.cards;
  drawQueue(listed, (card) => select(card));
}

function onFilter() {
  applyFilter();
  if (!listed.includes(current)) select(firstCard());
  else if (isUpdate) select(current); // the update has cards that the filter may now hide
  else markQueue(current, [current]);
}

/** A card that is decided already is opened only if it was searched for. */
const firstCard = () => listed.find(waits) ?? (filter.value.trim() ? listed[0] : undefined);

function select(card, { wholeUpdate = false, seen, warning } = {}) {
  const hadFocus = stage.contains(document.activeElement);
  current = card;
  isUpdate = wholeUpdate && card !== undefined && updateOf(card, data.cards).length > 1;
  markQueue(current, shownCards());
  warning ??= warningOfUnseen(shownCards(), seen);
  noteShown(shownCards());
  fill(stage, warning && callout("bad", { id: "warning", role: "alert" }, warning), problemsOf(data), stageContent());
  stage.scrollTop = 0;
  byId("main").scrollTop = 0;
  updateActions();
  pauseKeys();
  if (hadFocus) focusText();
  if (card) announce(`${card.where}: ${isUpdate ? "all changes" : card.title}`);
  if (stage.isConnected) remember(place());
}

const place = () => ({ card: current && markOf(current, shownCards()), wholeUpdate: isUpdate });

function stageContent() {
  if (!current) return listed.length === 0 && data.cards.length > 0 ? nothingMatches(filter) : emptyStage(data);
  const update = updateOf(current, data.cards);
  const title = data.updates[current.update].title;
  const toggle = (label) =>
    el("button.link.whole-server", { onclick: () => select(current, { wholeUpdate: !isUpdate }) }, label);
  if (!isUpdate) {
    const extra = update.length > 1 && waits(current) && toggle(`All ${title}`);
    return cardView(current, { onTick: updateActions, extra });
  }
  const banner = callout("info",
    `This is one decision for all ${title}. Untick what you don't want. `,
    update.some((card) => card.change === "added") &&
      "Trust both versions and Keep using the approved version leave new definitions waiting. ",
    toggle("Back to one at a time"));
  return [banner, update.map((card) => cardView(card, { inUpdate: true, onTick: updateActions }))];
}

function updateActions() {
  drawActions({ cards: shownCards(), isUpdate, lock: data.locks[current?.lock], isSaving, isPaused: !takesClicks() });
}

async function decide(choice) {
  const cards = shownCards();
  const { shown, leftOut, alarming } = planOf(choice, cards, isUpdate);
  const subject = subjectOfReason(cards, isUpdate);
  const position = listed.findIndex((card) => cards.includes(card));
  const cameFrom = place();
  const confirmed = basesOf(alarming);
  const request = { choice: choice.id, lock: current.lock, shown, leftOut, confirmed, reason: reason.value };
  if (alarming.length > 0 && !(await confirmAlarms(alarming))) return;

  focusText(); // away from the button, which the next Enter would press for the next card
  isSaving = true;
  updateActions();
  try {
    const outcome = await save(request);
    setReason(subject, "");
    noticeDecision(request.lock, outcome, cameFrom);
    await load();
    applyFilter();
    const waiting = listed.filter(waits);
    select(waiting[position] ?? waiting[0]);
  } catch (error) {
    if (error.status !== stale) throw error;
    await showNewer(cards);
  } finally {
    isSaving = false;
    updateActions();
  }
}

function confirmAlarms(texts) {
  const titleOf = (text) => (text.files ? text.server : `${text.server}/${text.name}`);
  return ask({
    title: `Trust text with ${count(texts.flatMap((text) => text.alarms).length, "serious finding")}?`,
    story: "The model would read this text, and may do as it says.",
    details: texts.map((text) => [el("h3.name", titleOf(text)), text.alarms.map(findingView)]),
    isAlarming: true,
    yes: "Trust it anyway",
  });
}

async function save(request) {
  try {
    return await api("decide", request);
  } catch (error) {
    if (error.status === unanswered) notice("bad", "The decision may not be saved.", error.message);
    throw error;
  }
}

/** After a decision came too late, shows the text that the person has not seen yet. */
async function showNewer(decided) {
  const versionOf = (text) => JSON.stringify([text.name, text.rows, text.files]);
  const seen = new Set(textsOfAll(data.cards).map(versionOf));
  const names = new Set(decided.flatMap((card) => card.members).map(nameOf));
  await load();
  clearFilter(filter);
  const related = data.cards.filter((card) => card.members.some((member) => names.has(nameOf(member))));
  const newer = related.find((card) => card.texts.some((text) => !seen.has(versionOf(text))));
  const why = newer
    ? "it changed again after this page was drawn. This is the newer text."
    : "a change was taken back, or it was decided elsewhere. This is what waits now.";
  select(newer ?? related[0] ?? firstCard(), { warning: `Nothing was saved: ${why}` });
}

function move(step) {
  const next = listed[listed.indexOf(current) + step];
  if (next) select(next);
}

/** The button that a key with Shift stands for, if it is there. */
function buttonFor(key) {
  if (key === "U") return document.querySelector("#toasts .undo");
  const choice = choices.find((one) => one.key === key);
  return current && choice && byId(choice.id);
}

function press(button, inTime) {
  if (!inTime) say("That key came too soon after the card changed, or after another key. Press it again.");
  else if (button.disabled) say(button.title);
  else button.click();
}

function actionFor(event) {
  if (isSaving) return undefined;
  const button = event.shiftKey && buttonFor(event.key.toUpperCase());
  const inTime = takesKey(event);
  if (button) return () => press(button, inTime);
  const arrows = queue.contains(event.target) && { ArrowDown: () => move(1), ArrowUp: () => move(-1) };
  const keys = {
    ...arrows,
    j: () => move(1),
    k: () => move(-1),
    a: () => stage.querySelector(".whole-server")?.click(),
    i: () => stage.querySelector(".history")?.click(),
    r: () => reason.focus(),
  };
  return keys[event.key];
}

onChoice(decide);

export const review = {
  async show(pane) {
    await load();
    if (!pane.isConnected) return;
    const { card: mark, wholeUpdate } = here();
    filter = filterBox("reviewFilter", "Filter: name, class, severity, text", onFilter);
    const list = el("aside", { "aria-label": "Changes" }, filter, queue);
    fill(pane, el(".review", list, el("section.desk", stage, actions)));
    applyFilter();
    const card = marked(listed, mark);
    if (card) select(card, { wholeUpdate, seen: new Set(mark.shown) });
    else select(firstCard());
  },

  key(event) {
    const action = actionFor(event);
    if (event.key.length === 1) pauseKeys();
    return action;
  },

  isSaving: () => isSaving,
  /** Reports whether the page could be drawn again without taking anything from the person. */
  isEmpty: () => !current && !filter?.value && document.activeElement !== filter,
};
