// Which texts came after the person began reading. The page reads the changes anew after each decision and each visit
// to another tab, and a text that is different then may be far down an update.
import { basesOf, textsOfAll } from "./changes.js";

const maxNamed = 8;

let known; // the bases that were there at the beginning, or have been shown since

export function beginReading(cards) {
  known = new Set(basesOf(textsOfAll(cards)));
}

export function noteShown(cards) {
  for (const basis of basesOf(textsOfAll(cards))) known.add(basis);
}

/** Names the texts of the cards that are not among the bases seen, if there are any. */
export function warningOfUnseen(cards, seen = known) {
  const unseen = textsOfAll(cards).filter((text) => text.members.some((member) => !seen.has(member.basis)));
  if (unseen.length === 0) return undefined;
  const names = unseen.slice(0, maxNamed).map((text) => text.name);
  if (unseen.length > maxNamed) names.push(`${unseen.length - maxNamed} more`);
  return `This has changed since you began reading. Look at ${new Intl.ListFormat("en").format(names)}.`;
}
