// Switching definitions off and forgetting servers. Each call is one decision, with Undo on its notice.
import { api } from "./api.js";
import { ask } from "./confirm.js";
import { refresh } from "./place.js";
import { noticeDecision } from "./undo.js";

let isSaving = false;

/** The definitions must be of one lock. */
export function switchOff(refs, onSaved) {
  return save("switch-off", { lock: refs[0].lock, definitions: refs }, onSaved);
}

export async function forget({ ref, name, lock }) {
  const story = `All its pins and decisions are taken out of ${lock}.`;
  if (await ask({ title: `Forget ${name}?`, story, yes: "Forget it" })) {
    await save("forget", { lock: ref.lock, server: ref.server, confirmed: true });
  }
}

async function save(route, request, onSaved) {
  if (isSaving) return;
  isSaving = true;
  try {
    const outcome = await api(route, request);
    onSaved?.();
    await refresh().finally(() => noticeDecision(request.lock, outcome));
    document.querySelector(".toast p").focus(); // the button that had the focus is gone, and Undo is next from here
  } finally {
    isSaving = false;
  }
}
