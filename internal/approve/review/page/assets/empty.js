// What the review could not read, and what it shows when there is no card to read.
import { waits } from "./changes.js";
import { blank, callout, count, el } from "./dom.js";
import { go } from "./place.js";

export function problemsOf({ problems, unread }) {
  const unseen = (problem) => callout("warn", `A changed launch would go unseen in ${problem}`);
  return [problems.map((problem) => callout("bad", problem)), unread.map(unseen)];
}

/** No agent is held to a lock that is gone, or that would be a problem. Mostly its project was deleted. */
export function goneLocks({ gone }) {
  return gone.map((lock) => el("small", "The lock ", el("code", lock), " no longer exists, so it is left out."));
}

export function emptyStage(review) {
  const hidden = review.cards.filter(waits).length;
  if (hidden > 0) {
    return blank("Nothing that the filter finds is waiting", el("p", `It hides ${count(hidden, "open decision")}.`));
  }
  const { title, advice } = verdictOf(review);
  return blank(title, el("p", advice), linkToUpdates(review), goneLocks(review));
}

function linkToUpdates({ offered }) {
  const onclick = () => go({ tab: "updates" });
  return offered > 0 && el("button.link.to-updates", { onclick }, `${count(offered, "update")} on offer`);
}

/** "Nothing waits" is a claim. It is made only if there is a lock, and all that is in use was read. */
export function verdictOf({ problems, unread, noLock }) {
  if (problems.length + unread.length > 0) {
    return { title: "Not everything could be checked", advice: "Run mcptack status for what to do." };
  }
  if (noLock) return { title: "There is no lock", advice: "Nothing is approved. Run mcptack to set it up." };
  return { title: "Nothing waits for review", advice: "A change shows up here when a guard, check or watch sees it." };
}
