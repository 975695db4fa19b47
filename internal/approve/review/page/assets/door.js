// The screens before and after a review.
import { blank, callout, count, el } from "./dom.js";
import { goneLocks, problemsOf, verdictOf } from "./empty.js";

/** Asks for the code, and hands it to onCode. A whole link will do as well. */
export function codeScreen(onCode, problem) {
  const field = el("input.code", {
    id: "code",
    placeholder: "XXXXX-XXXXX",
    autocomplete: "off",
    spellcheck: false,
    required: true,
    "aria-label": "Code",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    onCode(field.value.split("#").pop());
  };
  return blank("Enter the code from your terminal",
    el("p", "It works once, and only you can see it. That keeps an agent from approving its own tools."),
    el("form", { onsubmit }, field, el("button.button.trust", "Open")),
    problem && el("p.problem", { role: "alert" }, problem));
}

/** It takes how the review stood when it ended. */
export function endScreen(last) {
  const stillWaits = `${count(last.waiting, "change")} still ${last.waiting === 1 ? "waits" : "wait"} for review.`;
  return blank("The review has ended",
    last.waiting > 0 ? callout("warn", { role: "alert" }, stillWaits) : el("p", `${verdictOf(last).title}.`),
    problemsOf(last),
    goneLocks(last),
    el("p", "You can close this tab. To review again, run ", el("code", "mcptack decide"), "."));
}
