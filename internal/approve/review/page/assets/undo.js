// Taking a decision back, from its notice or from the log.
import { api } from "./api.js";
import { findingView } from "./card.js";
import { ask } from "./confirm.js";
import { change } from "./diff.js";
import { el } from "./dom.js";
import { focusText } from "./keys.js";
import { notice } from "./notice.js";
import { refresh, remember } from "./place.js";

/** Says what was decided. Its Undo returns to the place given, such as the card that the decision was about. */
export function noticeDecision(lock, { id, summary, restarts }, place) {
  notice("good", summary, restarts, id > 0 && undoButton({ lock, id }, { isRecent: true, place }));
}

/**
 * A button that undoes a decision. An undo may approve text again, and cannot be undone itself. So the button first
 * shows what it would do, unless the person has just made the decision and nothing alarming comes back.
 */
export function undoButton(decision, { isRecent = false, place = {} } = {}) {
  let isBusy = false;
  async function onclick() {
    if (isBusy) return;
    isBusy = true;
    try {
      if (await isWanted(decision, isRecent)) await undo(decision, place);
    } finally {
      isBusy = false;
    }
  }
  return el("button.button.undo", { onclick }, isRecent ? "Undo" : "Undo…");
}

async function isWanted(decision, isRecent) {
  const { effects, texts } = await api("undo-plan", decision);
  const isAlarming = texts.some(hasAlarms);
  if (isRecent && !isAlarming) return true;
  const alarmingFirst = texts.toSorted((a, b) => hasAlarms(b) - hasAlarms(a));
  const details = alarmingFirst.map((text) => [el("h3.name", text.title), text.alarms.map(findingView), change(text)]);
  return ask({ title: "Undo this decision?", story: effects.join(" "), details, isAlarming, yes: "Undo it" });
}

const hasAlarms = (text) => text.alarms.length > 0;

async function undo(decision, place) {
  const outcome = await api("undo", decision);
  remember(place);
  await refresh().finally(() => notice("good", outcome.summary, outcome.restarts));
  if (document.activeElement === document.body) focusText();
}
