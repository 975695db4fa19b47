// The bar below the card: the reason, where the decision is saved, and a button for each choice. Its elements are made
// once and then updated, so the focus stays where the person put it.
import { basesOf, textsOfAll } from "./changes.js";
import { choices, planOf } from "./choices.js";
import { isCut } from "./diff.js";
import { count, el, fill } from "./dom.js";
import { isTicked, reasonFor, setReason } from "./draft.js";

export const reason = el("input.reason", {
  placeholder: "Reason, for the log (optional)",
  "aria-label": "Reason",
  maxLength: 500,
});

const destination = el("p");
const remark = el("p.remark", { role: "status" });
const buttons = new Map(choices.map((choice) => [choice, buttonFor(choice)]));
const usual = choices.filter((choice) => choice.isUsual).map((choice) => buttons.get(choice));
const others = choices.filter((choice) => !choice.isUsual).map((choice) => buttons.get(choice));

export const actions = el("footer.actions",
  remark,
  el(".note", el(".choices.others", others), destination),
  el(".note", reason, el(".choices", usual)));

function buttonFor({ id, key }) {
  return el(`button.button.${id}`, { id, ariaKeyShortcuts: key && `Shift+${key}` });
}

/** Calls decide with the choice whose button is clicked. */
export function onChoice(decide) {
  for (const [choice, button] of buttons) button.onclick = () => decide(choice);
}

/** What a reason is typed for: this card with this text, or this update. */
export const subjectOfReason = (cards, isUpdate) => `${isUpdate ? "update" : "card"} ${basesOf(cards[0].texts)[0]}`;

export function drawActions({ cards, isUpdate, lock, isSaving, isPaused }) {
  actions.hidden = cards.length === 0;
  if (actions.hidden) return;
  const subject = subjectOfReason(cards, isUpdate);
  reason.value = reasonFor(subject);
  reason.oninput = () => setReason(subject, reason.value);
  fill(destination, destinationOf(lock, isSaving));
  say([remarkOnUnticked(cards, isUpdate), remarkOnCut(cards)].filter(Boolean).join(" "));

  for (const [choice, button] of buttons) {
    const plan = planOf(choice, cards, isUpdate);
    button.disabled = isSaving || isPaused || Boolean(plan.whyNot || lock.problem);
    button.hidden = Boolean(cards[0].texts[0].files) && !choice.isUsual;
    button.title = plan.whyNot || choice.hint;
    fill(button, labelOf(choice, plan), choice.key && el("kbd", { "aria-hidden": true }, `⇧${choice.key}`));
    if (choice.id === "trust") actions.classList.toggle("alarmed", plan.alarming.length > 0);
  }
}

export function say(text) {
  if (remark.textContent !== text) fill(remark, text); // or a screen reader would say it again
}

function labelOf(choice, { covered, alarming }) {
  let label = choice.labelFor && covered.length > 1 ? choice.labelFor(covered.length) : choice.label;
  if (choice.trusts && covered[0]?.files) label = "Trust this update";
  return alarming.length > 0 ? `${label}…` : label;
}

export function destinationOf(lock, isSaving) {
  if (lock.problem) return el("span.problem", lock.problem);
  if (isSaving && lock.signedBy) return "Signing. Touch your key if it asks.";
  return ["Saved in ", el("code", lock.title), lock.signedBy && [", signed with ", el("code", lock.signedBy)]];
}

/** The boxes may be far out of sight, so the bar says what is unticked. */
function remarkOnUnticked(cards, isUpdate) {
  const all = textsOfAll(cards);
  const unticked = all.filter((text) => !isTicked(text));
  if (unticked.length === 0) return "";
  const which = unticked.length === 1 ? unticked[0].name : count(unticked.length, "definition");
  const it = unticked.length === 1 ? "it" : "them";
  if (unticked.length === all.length) return `You unticked ${which}. You can refuse ${it}, or tick ${it} to approve.`;
  if (isUpdate) return `You unticked ${which}. Approving the rest keeps ${it} blocked.`;
  return `You unticked ${which}. This decision leaves ${it} out.`;
}

/** So may the notice above a text that is cut. */
function remarkOnCut(cards) {
  const isAnyCut = (text) => (text.files ?? [text]).some((part) => isCut(part.rows));
  const hasCutText = textsOfAll(cards).some((text) => isTicked(text) && isAnyCut(text));
  return hasCutText ? "The page does not show all of this text." : "";
}
