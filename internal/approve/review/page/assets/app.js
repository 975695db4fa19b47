// The frame of the page: it lets the person in, shows the tab that they are on, and says when there is news.
//
// A view is an object with show(pane), which reads its data and fills the pane, and optionally key(event), which
// returns what a key does. The frame calls show when the person comes to the tab, and again to refresh it.
import { api, hasSession, needsCode, redeem, unanswered } from "./api.js";
import { keepInTouch, showInTouch, showOutOfTouch } from "./connection.js";
import { byId, el, fill } from "./dom.js";
import { codeScreen, endScreen } from "./door.js";
import { showHistory } from "./history.js";
import { focusText, handleKey } from "./keys.js";
import { log } from "./log.js";
import { isNews, noteDrawn, showCount, showNews } from "./news.js";
import { clearNotice, notice } from "./notice.js";
import { followPlace, go, here, refresh, takeCode } from "./place.js";
import { review } from "./review.js";
import { servers } from "./servers.js";
import { restoreTheme, switchTheme } from "./theme.js";
import { tools } from "./tools.js";
import { updates } from "./updates.js";

const views = { review, servers, tools, log, updates };
const main = byId("main");
let view; // undefined while the page asks for the code, and after the review has ended
let failedToDraw = false;

/** Draws what differs from the place that was left, or everything if there is none. */
async function draw(from) {
  const { history: ref, ...rest } = here();
  const { history: refBefore, ...restBefore } = from ?? {};
  if (!ref) byId("history").close();
  if (JSON.stringify(rest) !== JSON.stringify(restBefore)) await showTab(rest.tab);
  if (ref && ref !== refBefore) await showHistory(ref);
}

async function showTab(name) {
  // Each visit has a pane of its own, so a slow answer cannot draw over the tab that was opened after it.
  if (view !== views[name]) fill(main, el(".pane"));
  const pane = main.firstChild;
  byId("confirm").close(); // Back works while it is open
  view = views[name];
  byId("tabs").hidden = false;
  byId("done").hidden = false;
  for (const tab of byId("tabs").children) tab.setAttribute("aria-current", tab.dataset.tab === name);
  try {
    if (view !== review && view !== updates) noteDrawn(await api("stamp")); // their data has a stamp of its own
    await views[name].show(pane);
    failedToDraw = false;
  } catch (error) {
    failedToDraw = error.status === unanswered;
    throw error;
  }
}

/** Text that a person may be reading is never replaced. They are offered a button. */
async function onStamp(stamp) {
  showCount(stamp);
  const isIdle = view === review && review.isEmpty() && !document.querySelector("dialog[open]");
  if (failedToDraw || (isIdle && isNews(stamp))) await refresh();
  else showNews(stamp);
}

function leave(screen) {
  view = undefined;
  for (const id of ["tabs", "done", "fresh"]) byId(id).hidden = true;
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  clearNotice();
  showInTouch();
  fill(main, screen);
}

function askForCode(problem) {
  leave(codeScreen(enter, problem));
  byId("code").focus();
}

function end(farewell) {
  leave(endScreen(farewell));
  showCount(farewell);
  main.focus();
}

async function enter(code) {
  try {
    if (code) await redeem(code);
  } catch (error) {
    if (!(await isLetIn())) throw error; // the link that opened this very tab may be followed again
  }
  if (hasSession()) await refresh();
  else askForCode();
}

const isLetIn = () => hasSession() && api("stamp").then(() => true, () => false);

function onFailure(error) {
  if (error.status === needsCode) askForCode(error.message);
  else if (error.status === unanswered) showOutOfTouch();
  else notice("bad", "That did not work.", error.message);
}

function onHistoryClosed() {
  const wasByPerson = view && here().history && !byId("history").open;
  if (wasByPerson) go({ history: undefined });
}

function closeOnClickBeside(event) {
  if (event.target === event.currentTarget) event.target.close();
}

/**
 * The first click of two may have put something else under the pointer: the next card's Trust, another decision's Undo,
 * or a dialog. So the second never presses what decides. Elsewhere it counts, as when a box is unticked again.
 */
function ignoreSecondClick(event) {
  if (event.detail <= 1 || !event.target.closest(".actions, .undo, .switch-off, dialog")) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("click", ignoreSecondClick, { capture: true });
addEventListener("unhandledrejection", (event) => onFailure(event.reason));
addEventListener("keydown", (event) => handleKey(event, view));
addEventListener("hashchange", () => enter(takeCode()));
for (const tab of byId("tabs").children) {
  tab.onclick = () => (here().tab === tab.dataset.tab ? refresh() : go({ tab: tab.dataset.tab }));
}
for (const dialog of document.querySelectorAll("dialog")) dialog.onclick = closeOnClickBeside;
byId("history").onclose = onHistoryClosed;
byId("fresh").onclick = () => refresh().then(focusText);
byId("theme").onclick = switchTheme;
byId("help").onclick = () => byId("keys").showModal();
byId("close-keys").onclick = () => byId("keys").close();
byId("done").onclick = () => api("done", {}).then(end);

restoreTheme();
followPlace((from) => (view || !from) && draw(from)); // Back and Forward do nothing outside a review
enter(takeCode());
keepInTouch({
  isDue: () => view !== undefined && !review.isSaving() && !updates.isSaving(),
  onStamp,
  onEnd: end,
  onShutOut: onFailure,
});
