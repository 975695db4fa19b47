// The Updates tab: the newer releases of frozen servers. They are on offer and don't wait, so they are apart from the
// review. As there, the card that a person is reading never changes by itself.
import { destinationOf } from "./actions.js";
import { api, stale, unanswered } from "./api.js";
import { findingView } from "./card.js";
import { ask } from "./confirm.js";
import { isCut } from "./diff.js";
import { announce, blank, byId, callout, count, el, fill } from "./dom.js";
import { focusText } from "./keys.js";
import { noteDrawn } from "./news.js";
import { notice } from "./notice.js";
import { offerTag, offerView } from "./offer.js";
import { pauseClicks, pauseKeys, takesClicks, takesKey } from "./pause.js";
import { here, remember } from "./place.js";
import { noticeDecision } from "./undo.js";

const followEvery = 400;

const keyHint = (key) => el("kbd", { "aria-hidden": true }, `⇧${key}`);

const stage = el(".stage", { tabIndex: 0, role: "region", "aria-label": "The update" });
const queue = el(".queue");
const progress = el("small", { id: "progress", role: "status" });
const look = el("button.button", { id: "look", onclick: () => begin("look", {}) }, "Look for updates");
const decline = el("button.button.block",
  { id: "decline", ariaKeyShortcuts: "Shift+D", onclick: () => decide("decline") }, "Decline", keyHint("D"));
const start = el("button.button.trust", { id: "start", onclick: askToStart }, "Start it, to list its tools…");
const accept = el("button.button.trust",
  { id: "accept", ariaKeyShortcuts: "Shift+A", onclick: () => decide("accept") });
const remark = el("p.remark", { role: "status" });
const destination = el("p");
const actions = el("footer.actions", remark, el(".note", destination, el(".choices", decline, start, accept)));

let data; // the last answer of mcptack
let current; // the offer in view, if any
let saving; // the decision that is being saved, if any
let isFollowing = false;

const sameAs = (offer) => data.offers.find((other) => other.subject === offer?.subject);

async function load() {
  data = await api("updates");
  noteDrawn(data);
  if (data.work.isRunning) follow();
}

function drawQueue() {
  const entry = (offer) =>
    el("button.entry", { onclick: () => select(offer), "aria-current": offer.subject === current?.subject },
      el(".first", el("span.what", offer.server), offerTag(offer)),
      el(".gist", offer.step));
  const hadFocus = queue.contains(document.activeElement);
  fill(queue, data.offers.length > 0 && el("h2", `${count(data.offers.length, "update")} on offer`),
    data.offers.map(entry),
    data.work.problems.map((problem) => callout("warn", problem)));
  if (hadFocus) queue.querySelector("[aria-current=true]")?.focus();
}

function select(offer, warning) {
  current = offer;
  pauseKeys();
  drawQueue();
  fill(stage,
    warning && callout("bad", { id: "warning", role: "alert" }, warning),
    data.problems.map((problem) => callout("bad", problem)),
    offer ? offerView(offer) : emptyStage());
  stage.scrollTop = 0;
  byId("main").scrollTop = 0;
  drawActions();
  if (offer) announce(`${offer.server}: ${offer.step}`);
  if (stage.isConnected) remember({ offer: offer && { subject: offer.subject, digest: offer.digest } });
}

/** Shows an offer as it is now, or else the first, and says so if it is not what the person saw. */
function selectAgain(seen) {
  const offer = sameAs(seen);
  const hasChanged = offer && offer.digest !== seen.digest;
  pauseClicks(drawActions);
  select(offer ?? data.offers[0], hasChanged && "This is not the card that you saw before. Read it again.");
}

function emptyStage() {
  if (!data.hasFrozen) return blank("No server is frozen", el("p", "The Servers tab says which could be."));
  if (data.offered > 0) {
    return blank(`${count(data.offered, "update")} on offer`,
      el("p", "The lock is signed, so no card is taken from a file. Click “Look for updates” to make it now."));
  }
  return blank("No update is on offer",
    el("p", "That is as of the last look. The Servers tab says when that was, and how far behind each server is."));
}

function drawActions() {
  look.disabled = data.work.isRunning || !data.hasFrozen || Boolean(saving);
  if (progress.textContent !== data.work.progress) fill(progress, data.work.progress);
  actions.hidden = !current;
  if (!current) return;
  const lock = current.destination;
  const isAlarming = current.alarms.length > 0;
  fill(destination, destinationOf(lock, Boolean(saving)));
  fill(accept, isAlarming ? "Accept…" : "Accept", keyHint("A"));
  fill(remark, remarkOnCurrent());
  actions.classList.toggle("alarmed", isAlarming);
  start.hidden = !current.needsStart;
  accept.hidden = current.needsStart;
  for (const button of [decline, start, accept]) {
    button.disabled = Boolean(saving || lock.problem) || data.work.isRunning || !takesClicks();
  }
}

function remarkOnCurrent() {
  if (saving === "accept") return "Saving, and installing the release.";
  if (data.work.isRunning) return "You can decide when mcptack has finished.";
  return current.blocks.some((block) => isCut(block.rows)) && "The page does not show all of this text.";
}

/** Has mcptack begin something that takes a while. */
async function begin(route, request) {
  data.work = await api(`updates/${route}`, request);
  drawActions();
  await follow(route === "start" ? current : undefined);
}

/** Shows the progress, and at the end the new list. Only a card that was started is replaced. */
async function follow(started) {
  if (isFollowing) return;
  isFollowing = true;
  try {
    while (data.work.isRunning && stage.isConnected) {
      await new Promise((resolve) => setTimeout(resolve, followEvery));
      data.work = await api("updates/work");
      drawActions();
    }
  } finally {
    isFollowing = false;
  }
  if (!stage.isConnected) return;
  await load();
  if (current && current !== started) {
    drawQueue();
    drawActions();
    return;
  }
  pauseClicks(drawActions);
  select(sameAs(started) ?? data.offers[0]);
}

async function askToStart() {
  const offer = current;
  const story = "Its code, which nobody has approved, runs outside the sandbox with this server's real login. " +
    "mcptack only lists its definitions, and runs no install script. You decide on the update afterwards.";
  const question = { title: `Start the new release of ${offer.server}?`, story, yes: "Start it" };
  if (await ask(question)) await unlessStale(offer, () => begin("start", { digest: offer.digest }));
}

function confirmAlarms(offer) {
  return ask({
    title: `Accept a release with ${count(offer.alarms.length, "serious finding")}?`,
    story: "Its code would run with your secrets, and the model would read its text.",
    details: offer.alarms.map(findingView),
    isAlarming: true,
    pledge: "I have read the findings, and trust this release",
    yes: "Accept it anyway",
  });
}

async function decide(choice) {
  const offer = current;
  const confirmed = choice === "accept" && offer.alarms.length > 0;
  if (confirmed && !(await confirmAlarms(offer))) return;
  focusText(); // away from the button, which the next Enter would press for the next card
  saving = choice;
  drawActions();
  try {
    await unlessStale(offer, async () => {
      const outcome = await api(`updates/${choice}`, { digest: offer.digest, confirmed });
      noticeDecision(offer.lock, outcome, { tab: "updates", offer: here().offer });
      await load();
      selectAgain();
    });
  } catch (error) {
    if (error.status === unanswered) notice("bad", "The decision may not be saved.", error.message);
    throw error;
  } finally {
    saving = undefined;
    drawActions();
  }
}

async function unlessStale(offer, action) {
  try {
    await action();
  } catch (error) {
    if (error.status !== stale) throw error;
    await load();
    pauseClicks(drawActions);
    const why = "the update changed after this page was drawn, or was decided elsewhere. This is on offer now.";
    select(sameAs(offer) ?? data.offers[0], `Nothing was done: ${why}`);
  }
}

function move(step) {
  const next = data.offers[data.offers.indexOf(sameAs(current)) + step];
  if (next) select(next);
}

function press(button, inTime) {
  if (!inTime) fill(remark, "That key came too soon after the card changed, or after another key. Press it again.");
  else if (!button.hidden) button.click();
}

function actionFor(event) {
  if (saving || !data) return undefined;
  const buttons = { U: document.querySelector("#toasts .undo"), ...(current && { A: accept, D: decline }) };
  const button = event.shiftKey && buttons[event.key.toUpperCase()];
  const inTime = takesKey(event);
  if (button) return () => press(button, inTime);
  return { j: () => move(1), k: () => move(-1) }[event.key];
}

export const updates = {
  async show(pane) {
    await load();
    if (!pane.isConnected) return;
    const list = el("aside", { "aria-label": "Updates" }, el(".look", look, progress), queue);
    fill(pane, el(".review.updates", list, el("section.desk", stage, actions)));
    selectAgain(here().offer);
  },

  key(event) {
    const action = actionFor(event);
    if (event.key.length === 1) pauseKeys();
    return action;
  },

  isSaving: () => Boolean(saving),
};
