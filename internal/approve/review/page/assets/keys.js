// The keys that work on every tab.
import { byId } from "./dom.js";
import { clearFilter } from "./filter.js";
import { go } from "./place.js";

const scrollKeys = ["ArrowDown", "ArrowUp", "PageDown", "PageUp", "Home", "End", " "];

const actions = {
  1: () => go({ tab: "review" }),
  2: () => go({ tab: "servers" }),
  3: () => go({ tab: "tools" }),
  4: () => go({ tab: "log" }),
  5: () => go({ tab: "updates" }),
  "/": () => {
    filter()?.focus();
    filter()?.select();
  },
  Escape: () => clearFilter(filter()),
  "?": () => byId("keys").showModal(),
};

export function handleKey(event, view) {
  const pressesButton = event.target.matches("button, summary, [type=checkbox]") && ["Enter", " "].includes(event.key);
  if (pressesButton) {
    if (event.repeat) event.preventDefault(); // it would press whatever gets the focus next
    return;
  }
  if (!view || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input:not([type=checkbox])")) {
    if (event.key === "Escape" && event.target === filter()) clearFilter(filter());
    if (event.key === "Escape" || event.key === "Enter") focusText();
    return;
  }
  const action = view.key?.(event) ?? actions[event.key];
  if (action) {
    event.preventDefault();
    action();
  } else if (scrollKeys.includes(event.key) && !text().contains(event.target)) {
    focusText(); // the browser then scrolls it
  }
}

const filter = () => document.querySelector("main .filter");

/** What the person reads: the card if there is one, or else the whole view. */
const text = () => document.querySelector(".stage") ?? byId("main");

export const focusText = () => text().focus({ preventScroll: true });
