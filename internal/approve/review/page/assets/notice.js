// The notice of what just happened. It has a row of its own above the view, so it covers nothing. It stays until it is
// closed or replaced: if it left by itself, the page would move under the pointer.
import { byId, el, fill } from "./dom.js";

/** Shows a notice in place of the last one. The tone is "good", "warn" or "bad". Buttons, such as Undo, may follow. */
export function notice(tone, title, detail, ...buttons) {
  clearNotice();
  const close = el("button.quiet", { onclick: dismiss, "aria-label": "Close this notice" }, "✕");
  const words = el("p", { tabIndex: -1 }, el("strong", title), detail && [" ", detail]);
  const node = el(`.toast.${tone}`, words, buttons, close);
  const dialog = document.querySelector("dialog[open]");
  if (!dialog) return fill(byId("toasts"), node);

  // The page behind a dialog can be neither used nor heard.
  node.role = "alert";
  dialog.prepend(node);
  dialog.addEventListener("close", () => node.isConnected && fill(byId("toasts"), node), { once: true });
}

export function clearNotice() {
  document.querySelector(".toast")?.remove();
}

function dismiss() {
  clearNotice();
  byId("main").focus();
}
