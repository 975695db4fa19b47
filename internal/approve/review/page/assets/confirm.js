// The second action that trusting a high or critical finding takes: a tick, and then a button elsewhere. The focus
// starts on Cancel, so no key that is repeated, no Enter and no double click can supply it.
import { findingView } from "./card.js";
import { byId, count, el, fill } from "./dom.js";

/** Shows the texts' alarms, and resolves to whether the person trusts them all the same. */
export function confirmAlarms(texts) {
  const dialog = byId("confirm");
  const cancel = el("button.button", { id: "confirm-cancel", onclick: () => dialog.close() }, "Cancel");
  const accept = el("button.button.block", { id: "confirm-trust", disabled: true }, "Trust it anyway");
  const tick = el("input", { id: "confirm-read", type: "checkbox" });
  const alarms = texts.flatMap((text) => text.alarms);
  tick.onchange = () => (accept.disabled = !tick.checked);
  accept.onclick = () => dialog.close("trust");
  const findings = texts.map((text) => [el("h3.name", text.name), text.alarms.map(findingView)]);

  fill(dialog, el(".inside", { onclick: ignoreSecondClick },
    el("h2", { id: "confirm-title" }, `Trust text with ${count(alarms.length, "serious finding")}?`),
    el("p.story", "The model would read this text, and may do as it says."),
    el(".alarms", { id: "confirm-findings", tabIndex: 0, role: "region", "aria-label": "Findings" }, findings),
    el("label", tick, "I have read the findings, and the text is safe"),
    el(".choices", accept, cancel)));
  dialog.returnValue = "";
  dialog.showModal();
  cancel.focus();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue === "trust");
  });
}

function ignoreSecondClick(event) {
  if (event.detail > 1) event.preventDefault();
}
