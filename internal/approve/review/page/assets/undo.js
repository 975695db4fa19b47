// Taking a decision back, from its notice or from History.
import { api } from "./api.js";
import { el } from "./dom.js";
import { focusText } from "./keys.js";
import { notice } from "./notice.js";
import { refresh, remember } from "./place.js";

/**
 * A button that undoes the decision with that id in that lock, draws the page again and says what it did.
 * It returns to the place given, such as the card that was decided.
 */
export function undoButton(lock, id, place = {}) {
  const button = el("button.button.undo", "Undo");
  button.onclick = async () => {
    button.disabled = true;
    try {
      const outcome = await api("undo", { lock, id });
      remember(place);
      await refresh().finally(() => notice("good", outcome.summary, outcome.restarts));
      if (document.activeElement === document.body) focusText();
    } finally {
      button.disabled = false;
    }
  };
  return button;
}
