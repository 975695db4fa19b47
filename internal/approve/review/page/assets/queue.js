// The list of cards beside the one that is being read.
import { tags } from "./card.js";
import { waits } from "./changes.js";
import { spans } from "./diff.js";
import { count, el, fill } from "./dom.js";

export const queue = el(".queue");

let entries = new Map(); // by card

export function drawQueue(cards, onSelect) {
  entries = new Map(cards.map((card) => [card, entry(card, onSelect)]));
  const waiting = cards.filter(waits);
  const decided = cards.filter((card) => !waits(card));
  const section = (heading, some) => some.length > 0 && [el("h2", heading), some.map((card) => entries.get(card))];
  fill(queue,
    section(`${count(waiting.length, "decision")}, riskiest first`, waiting),
    section("Decided, and still listed", decided));
}

function entry(card, onSelect) {
  const { files } = card.texts[0];
  const moreServers = card.texts[0].members.length - 1;
  return el("button.entry", { onclick: () => onSelect(card) },
    el(".first",
      el("span.server", { title: card.where }, card.server),
      moreServers > 0 && el("span.server", { title: card.where }, `+${moreServers}`),
      el(card.texts.length > 1 || files ? "span.what" : "span.what.name", files ? "update" : card.title),
      waits(card) ? tags(card) : tags(card)[0]),
    el(".gist", spans(card.gist)));
}

/** Marks the cards that are shown. Tab stops only at the current one, and the arrow keys go on from there. */
export function markQueue(current, shown) {
  const stop = entries.get(current) ?? queue.querySelector(".entry");
  const marked = new Set(shown);
  for (const [card, button] of entries) {
    button.setAttribute("aria-current", marked.has(card));
    button.tabIndex = button === stop ? 0 : -1;
  }
  if (queue.contains(document.activeElement)) stop.focus({ preventScroll: true });
  stop?.scrollIntoView({ block: "nearest" });
}
