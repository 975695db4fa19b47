// The choices, and what each would cover. It draws nothing.
import { basesOf, textsOfAll } from "./changes.js";
import { isTicked } from "./draft.js";

/** In the order of their buttons. One that approves lets calls run, so it never covers what is unticked. */
export const choices = [
  {
    id: "hold",
    key: "H",
    label: "Keep using the approved version",
    hint: "Agents keep the approved text, and calls run.",
    approves: true,
  },
  {
    id: "both",
    key: "B",
    label: "Trust both versions",
    hint: "For text that depends on the login or the client.",
    approves: true,
    trusts: true,
  },
  {
    id: "off", // it stops a tool that works, so it has no key
    label: "Switch off",
    labelFor: (n) => `Switch these ${n} off`,
    hint: "Agents are no longer shown it in any version, and you are not asked about it again.",
  },
  {
    id: "block",
    key: "K",
    label: "Keep blocking",
    hint: "You are not asked again until it changes again.",
    isUsual: true,
  },
  {
    id: "trust",
    key: "T",
    label: "Trust this change",
    labelFor: (n) => `Trust these ${n} changes`,
    hint: "The new text replaces the approved one.",
    isUsual: true,
    approves: true,
    trusts: true,
  },
];

/**
 * What a choice would do with the cards:
 *
 *   shown, leftOut  the bases to send
 *   covered         the texts that it would apply to
 *   alarming        those of them that need the second action
 *   whyNot          why it cannot be made, or ""
 */
export function planOf(choice, cards, isUpdate) {
  const all = textsOfAll(cards);
  const ticked = all.filter(isTicked);
  const unticked = all.filter((text) => !isTicked(text));
  // What was unticked comes up again by itself, and can then be refused as it stands.
  const included = ticked.length === 0 && !choice.approves ? all : ticked;
  const covered = included.filter((text) => !text.closed[choice.id]);
  let whyNot = "";
  if (included.length === 0) whyNot = "Nothing is ticked.";
  else if (covered.length === 0) whyNot = included[0].closed[choice.id];
  return {
    shown: basesOf(included),
    leftOut: isUpdate && choice.approves ? basesOf(unticked) : [],
    covered,
    alarming: choice.trusts ? covered.filter((text) => text.alarms.length > 0) : [],
    whyNot,
  };
}
