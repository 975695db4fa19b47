// Switching definitions off and forgetting servers. Each call is one decision, with Undo on its notice.
import { api } from "./api.js";
import { notice } from "./notice.js";
import { refresh } from "./place.js";
import { undoButton } from "./undo.js";

let isSaving = false;

/** The definitions must be of one lock. */
export function switchOff(refs, onSaved) {
  return save("switch-off", { lock: refs[0].lock, definitions: refs }, onSaved);
}

export const forget = ({ lock, server }) => save("forget", { lock, server, confirmed: true });

async function save(route, request, onSaved) {
  if (isSaving) return;
  isSaving = true;
  try {
    const outcome = await api(route, request);
    onSaved?.();
    const undo = outcome.id > 0 && undoButton(request.lock, outcome.id);
    await refresh().finally(() => notice("good", outcome.summary, outcome.restarts, undo));
    document.querySelector(".toast p").focus(); // the button that had the focus is gone, and Undo is next from here
  } finally {
    isSaving = false;
  }
}

/** A button whose second click of two does nothing, since another row may be under the pointer by then. */
export const onSingleClick = (action) => ({ onclick: (event) => event.detail <= 1 && action() });
