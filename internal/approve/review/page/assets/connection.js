// Keeps in touch with mcptack. A call that fails proves nothing: a tunnel may be down, or the laptop just woke up.
// So the page keeps trying, and says that the review has ended only when mcptack has told it so.
import { api, needsCode } from "./api.js";
import { byId, el, fill } from "./dom.js";

const pollEvery = 3000;
const answerWithin = 20000;

let listening = false;

/**
 * Polls for as long as the page is open.
 *
 *   isDue()            reports whether to poll now
 *   onStamp(stamp)     takes each answer
 *   onEnd(farewell)    is called when the review ends
 *   onShutOut(error)   is called when the session is no longer good
 */
export async function keepInTouch(page) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, pollEvery));
    if (page.isDue()) await poll(page);
  }
}

async function poll(page) {
  listenForEnd(page);
  try {
    const stamp = await api("stamp", undefined, AbortSignal.timeout(answerWithin));
    showInTouch();
    if (page.isDue()) await page.onStamp(stamp);
  } catch (error) {
    if (!page.isDue()) return;
    if (error.status === needsCode) page.onShutOut(error);
    else showOutOfTouch();
  }
}

/** mcptack answers this call as it ends. */
async function listenForEnd(page) {
  if (listening) return;
  listening = true;
  const farewell = await api("end").catch(() => undefined); // the next poll listens again
  listening = false;
  if (farewell) page.onEnd(farewell);
}

export function showOutOfTouch() {
  if (byId("connection").firstChild) return;
  fill(byId("connection"), el("p.warn",
    el("strong", "mcptack does not answer."),
    " What you see may be out of date. The page keeps trying. If the review has ended, run ",
    el("code", "mcptack decide"),
    " again."));
}

export const showInTouch = () => fill(byId("connection"));
