// Lists that mcptack filters and cuts into pages, since they can be too long to send whole.
import { api } from "./api.js";
import { el } from "./dom.js";

const typingPause = 120; // milliseconds
let latest; // the AbortController of the last search, in whatever list

/**
 * Returns the means to fill a list from a route. Each search ends the one before it, so the answer to an earlier
 * keystroke never replaces that to a later one. Values returns the route's values, and draw is given its answer.
 * A search resolves to whether it was drawn.
 */
export function searcher(route, list, values, draw) {
  const search = async (pause) => {
    latest?.abort();
    latest = new AbortController();
    const { signal } = latest;
    list.ariaBusy = "true";
    await new Promise((resolve) => setTimeout(resolve, pause));
    try {
      const answer = await api(`${route}?${query(values())}`, undefined, signal);
      signal.throwIfAborted();
      draw(answer);
      list.ariaBusy = "false";
      return true;
    } catch (error) {
      if (signal.aborted) return false;
      throw error;
    }
  };
  return { now: () => search(0), afterTyping: () => search(typingPause) };
}

const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

/** Buttons to the pages before and after, each a label and what it does. One that does nothing is left out. */
export function pager(...turns) {
  const open = turns.filter(([, turn]) => turn);
  const buttons = open.map(([label, turn]) => el("button.button", { onclick: turn }, label));
  return buttons.length > 0 && el("nav.pager", { "aria-label": "Pages" }, buttons);
}

/** Shows a list from its start, and lets Tab go on from there. */
export function goToStart(list) {
  list.closest("main")?.scrollTo(0, 0);
  list.focus({ preventScroll: true });
}

export function checkbox(label, checked, onChange) {
  const box = el("input", { type: "checkbox", checked: Boolean(checked), onchange: () => onChange(box.checked) });
  return el("label", box, label);
}
