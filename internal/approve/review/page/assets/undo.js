// Taking a decision back, from its notice or from History.
import { api } from "./api.js";
import { el } from "./dom.js";
import { notice } from "./notice.js";
import { refresh } from "./place.js";

/** A button that undoes the decision with that id in that lock, draws the page again and says what it did. */
export function undoButton(lock, id) {
  const button = el("button.button.undo", "Undo");
  button.onclick = async () => {
    button.disabled = true;
    try {
      const outcome = await api("undo", { lock, id });
      await refresh();
      notice("good", outcome.summary, outcome.restarts);
    } finally {
      button.disabled = false;
    }
  };
  return button;
}
