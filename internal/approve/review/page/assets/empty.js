// What the review says about its locks, and what it shows when there is no card to read.
import { waits } from "./changes.js";
import { blank, callout, count, el } from "./dom.js";

export function lockProblems({ problems, gone }) {
  const missing = (lock) => callout("warn", "The lock ", el("code", lock), " is gone, so its servers are not checked.");
  return [problems.map((problem) => callout("bad", problem)), gone.map(missing)];
}

/** "Nothing waits" is a claim. It is made only if every lock was read. */
export function emptyStage(review) {
  const hidden = review.cards.filter(waits).length;
  if (hidden > 0) {
    return blank("Nothing that the filter finds is waiting", el("p", `It hides ${count(hidden, "open decision")}.`));
  }
  const { title, advice } = verdictOf(review);
  return blank(title, el("p", advice));
}

export function verdictOf({ problems, gone, noLock }) {
  const title = "Not everything could be checked";
  if (problems.length > 0) return { title, advice: "Run mcptack status for what to do." };
  if (gone.length > 0) return { title, advice: "Restore a lock that is gone, unless you deleted it on purpose." };
  if (noLock) return { title: "There is no lock", advice: "Nothing is approved yet. Run mcptack to set it up." };
  return { title: "Nothing waits for review", advice: "A change shows up here when a guard, check or watch sees it." };
}
