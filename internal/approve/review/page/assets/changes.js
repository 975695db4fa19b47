// The cards as mcptack sends them, and what can be told from them without drawing anything.
//
// A card has a member for each definition on each of its servers. The same definition on several servers is one text,
// which is read, ticked and decided once.
import { api } from "./api.js";
import { nameOf } from "./draft.js";

export async function loadReview() {
  const review = await api("review");
  for (const card of review.cards) card.texts = textsOf(card);
  return review;
}

function textsOf(card) {
  const texts = [];
  for (const member of card.members) {
    if (member.copy) texts.at(-1).members.push(member);
    else texts.push({ ...member, members: [member] });
  }
  return texts;
}

export const waits = (card) => card.standing === "waiting";

export const textsOfAll = (cards) => cards.flatMap((card) => card.texts);

export const basesOf = (texts) => texts.flatMap((text) => text.members).map((member) => member.basis);

export const alarmsOf = (card) => card.texts.flatMap((text) => text.alarms);

/** The cards that one decision about the card's servers would cover. */
export const updateOf = (card, cards) => cards.filter((other) => other.update === card.update);

/** What finds the card again in newer data, with the bases of all that was shown along with it. */
export function markOf(card, shown) {
  return { basis: card.members[0].basis, name: nameOf(card.members[0]), shown: basesOf(textsOfAll(shown)) };
}

/** The card with the marked text, or else with another text of that definition. */
export function marked(cards, mark) {
  const find = (test) => cards.find((card) => card.members.some(test));
  return mark && (find((member) => member.basis === mark.basis) ?? find((member) => nameOf(member) === mark.name));
}

/** The card as the filter sees it. */
export function subjectOf(card) {
  card.subject ??= {
    names: card.members.map((member) => [member.server, member.name]),
    tags: [card.class, card.change, card.kind, card.standing, ...severitiesOf(card)],
    text: [...card.findings.flatMap(wordsOfFinding), ...card.texts.flatMap(wordsOfText)].join("\n"),
  };
  return card.subject;
}

const severitiesOf = (card) => [...card.findings, ...alarmsOf(card)].map((finding) => finding.severity);

const wordsOfFinding = (finding) => [finding.rule, finding.message];

/** Each version is joined by itself, since an edit may fall in the middle of a word. */
function wordsOfText(text) {
  const without = (row, op) => row.spans.filter((span) => span.op !== op).map((span) => span.text).join("");
  if (text.files) return text.files.flatMap((file) => [file.name, ...wordsOfText(file)]);
  return [...text.rows, ...text.whole].flatMap((row) => [row.place, without(row, "lost"), without(row, "gained")]);
}
