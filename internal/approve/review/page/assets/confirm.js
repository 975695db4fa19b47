// Asks once more before a decision that may do harm. The focus starts on Cancel, so no key that is repeated, no Enter
// and no double click can answer yes.
import { byId, el, fill } from "./dom.js";

const textIsSafe = "I have read the findings, and the text is safe";

/**
 * Resolves to whether the person goes ahead.
 *
 *   title, story  the question, and what a yes means
 *   details       what they should read first, if anything
 *   isAlarming    whether it approves text with a high or critical finding, which takes a tick as well
 *   pledge        what the tick says
 *   yes           the label of the button
 */
export function ask({ title, story, details, isAlarming = false, pledge = textIsSafe, yes }) {
  const dialog = byId("confirm");
  const cancel = el("button.button", { id: "confirm-cancel", onclick: () => dialog.close() }, "Cancel");
  const accept = el("button.button.block", { id: "confirm-yes", disabled: isAlarming }, yes);
  const tick = el("input", { id: "confirm-read", type: "checkbox" });
  tick.onchange = () => (accept.disabled = !tick.checked);
  accept.onclick = () => dialog.close("yes");

  fill(dialog, el(".inside",
    el("h2", { id: "confirm-title" }, title),
    el("p.story", { id: "confirm-story" }, story),
    details?.length > 0 && el(".details", { tabIndex: 0, role: "region", "aria-label": "Details" }, details),
    isAlarming && el("label", tick, pledge),
    el(".choices", accept, cancel)));
  dialog.returnValue = "";
  dialog.showModal();
  cancel.focus();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      if (!dialog.open) resolve(dialog.returnValue === "yes"); // or else it was the question before that closed
    };
  });
}
