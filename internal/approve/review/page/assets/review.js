// The queue and the decisions. What is on the screen never changes by itself: a person decides about what they read.
import { api } from "./api.js";
import { cardView, isAlarming, tags } from "./card.js";
import { spans } from "./diff.js";
import { blank, byId, callout, count, el, fill } from "./dom.js";
import { notice } from "./notice.js";

const choices = [
  { choice: "hold", key: "H", label: "Keep using the approved version", hint: "Agents keep the approved text, and calls run." },
  { choice: "both", key: "B", label: "Trust both versions", hint: "For text that depends on the login or the client." },
  { choice: "block", key: "K", label: "Keep blocking", hint: "You are not asked again until it changes again.", look: ".block" },
  { choice: "trust", key: "T", label: "Trust this change", hint: "The new text replaces the approved one.", look: ".trust" },
];

let data = { cards: [], locks: {}, problems: [] };
let current; // the card in view
let wholeServer = false;
let left = new Set(); // members that were unticked
let warning = "";
let saving = false;

const filter = el("input.filter", { type: "search", placeholder: "Filter by server or name", "aria-label": "Filter", oninput: () => select(visible()[0]) });
const reason = el("input.reason", { placeholder: "Reason, for the log (optional)", "aria-label": "Reason", maxLength: 500 });
const queue = el(".queue");
const stage = el(".stage", { tabIndex: -1 });
const actions = el("footer.actions");

const waits = (card) => card.standing === "waiting";
const size = (cards) => cards.reduce((sum, card) => sum + card.members.length, 0);
const siblings = () => data.cards.filter((card) => card.lock === current.lock && card.server === current.server && waits(card));
const shownCards = () => (wholeServer ? siblings() : [current]);
const chosen = () => shownCards().flatMap((card) => card.members).filter((member) => !left.has(member));

function visible() {
  const words = filter.value.toLowerCase().split(/\s+/);
  return data.cards.filter((card) => {
    const text = [card.server, card.class, card.change, ...card.members.map((member) => member.name)].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

function entry(card) {
  return el("button.entry", { "aria-current": card === current || (wholeServer && siblings().includes(card)), onclick: () => select(card) },
    el(".first", el("span.server", card.server), el(card.members.length > 1 ? "span.what" : "span.what.name", card.title), waits(card) ? tags(card) : tags(card)[0]),
    el(".gist", spans(card.gist)));
}

function drawQueue() {
  const cards = visible();
  const [waiting, decided] = [cards.filter(waits), cards.filter((card) => !waits(card))];
  fill(queue,
    waiting.length > 0 && el("h2", `${count(waiting.length, "decision")}, riskiest first`), waiting.map(entry),
    decided.length > 0 && el("h2", "Decided, and still listed"), decided.map(entry));
  queue.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
}

function drawStage() {
  const notes = [warning && callout("bad", { id: "warning", role: "alert" }, warning), data.problems.map((problem) => callout("bad", problem))];
  if (!current) {
    const title = filter.value ? "Nothing matches" : data.problems.length ? "Not everything could be checked" : "Nothing waits for review";
    return fill(stage, notes, blank(title, el("p", "A change shows up here when the guard, check or watch sees one.")));
  }
  const all = siblings();
  const toggle = (label) => el("button.link.whole-server", { onclick: () => select(current, !wholeServer) }, label);
  const extra = !wholeServer && all.length > 1 && waits(current) && toggle(`All ${size(all)} changes of this server`);
  fill(stage, notes,
    wholeServer && callout("info", `This is one decision for all ${size(all)} changes of ${current.server}. Where your choice cannot apply, the change stays blocked. `, toggle("Back to one at a time")),
    shownCards().map((card) => cardView(card, { left, onChange: drawActions, extra })));
  stage.scrollTop = 0;
}

function drawActions() {
  actions.hidden = !current;
  if (!current) return;
  const members = chosen();
  const lock = data.locks[current.lock];
  const buttons = choices.map(({ choice, key, label, hint, look = "" }) => {
    const open = members.some((member) => !member.closed[choice]);
    const text = members.length > 1 && choice === "trust" ? `Trust these ${members.length} changes` : label;
    return el(`button.button${look}`, {
      id: choice,
      disabled: saving || !open || Boolean(lock.problem),
      title: open ? hint : (members[0]?.closed[choice] ?? ""),
      "aria-keyshortcuts": `Shift+${key}`,
      onclick: (event) => event.detail <= 1 && decide(choice), // the second click of two would land on the next change
    }, text, look && el("kbd", `⇧${key}`));
  });
  let where = ["Saved in ", el("code", lock.title), lock.signedBy && [", signed with ", el("code", lock.signedBy)]];
  if (lock.problem) where = el("span.problem", lock.problem);
  else if (saving && lock.signedBy) where = "Signing. Touch your key if it asks.";
  fill(actions, el(".note", reason, el("p", where)), el(shownCards().some(isAlarming) ? ".choices.alarmed" : ".choices", buttons));
}

function select(card, all = false, note = "") {
  [current, wholeServer, warning, left] = [card, all, note, new Set()];
  const inQueue = queue.contains(document.activeElement);
  drawQueue();
  drawStage();
  drawActions();
  if (inQueue) queue.querySelector("[aria-current=true]")?.focus();
}

async function load() {
  data = await api("review");
  const waiting = size(data.cards.filter(waits));
  byId("count").textContent = waiting || "";
  byId("fresh").hidden = true;
  document.title = `${waiting ? `(${waiting}) ` : ""}mcptack review`;
}

async function decide(choice) {
  const members = chosen();
  const [lock, place] = [current.lock, visible().indexOf(shownCards()[0])];
  saving = true;
  drawActions();
  try {
    const outcome = await api("decide", { choice, lock, shown: members.map((member) => member.basis), reason: reason.value });
    reason.value = "";
    notice("good", outcome.summary, outcome.restarts);
    await load();
    const waiting = visible().filter(waits);
    select(waiting[place] ?? waiting[0]);
  } catch (error) {
    if (error.status !== 409) throw error;
    await showNewer(members);
  } finally {
    saving = false;
    drawActions();
  }
}

/** After a decision came too late, shows the text that the person has not seen yet. */
async function showNewer(members) {
  const texts = (member) => JSON.stringify([member.ref, member.rows]);
  const seen = new Set(data.cards.flatMap((card) => card.members.map(texts)));
  const refs = new Set(members.map((member) => JSON.stringify(member.ref)));
  await load();
  filter.value = "";
  const about = (test) => data.cards.find((card) => card.members.some((member) => refs.has(JSON.stringify(member.ref)) && test(member)));
  const newer = about((member) => !seen.has(texts(member)));
  if (newer) select(newer, false, "Nothing was saved: it changed again after this page was drawn. This is the newer text.");
  else select(about(() => true) ?? data.cards.find(waits), false, "Nothing was saved: the server took a change back, or it was decided elsewhere. This is what waits now.");
}

function move(step) {
  const cards = visible();
  const next = cards[cards.indexOf(current) + step];
  if (next) select(next);
}

export const review = {
  async show(main) {
    await load();
    const basis = current?.members[0].basis;
    fill(main, el(".review", el("aside", { "aria-label": "Changes" }, filter, queue), el("section.desk", stage, actions)));
    select(visible().find((card) => card.members[0].basis === basis) ?? visible().find(waits));
  },

  /** Reports whether there is something newer than what is shown. */
  outdated: async () => !saving && (await api("stamp")).stamp !== data.stamp && !saving,
  isEmpty: () => !current && !filter.value,

  key(event) {
    const choice = event.shiftKey && choices.find(({ key }) => key === event.key.toUpperCase());
    const inQueue = !stage.contains(document.activeElement);
    if (choice) return () => !event.repeat && current && byId(choice.choice).click();
    return {
      j: () => move(1),
      k: () => move(-1),
      ArrowDown: inQueue && (() => move(1)),
      ArrowUp: inQueue && (() => move(-1)),
      a: () => stage.querySelector(".whole-server")?.click(),
      i: () => stage.querySelector(".history")?.click(),
      r: () => reason.focus(),
    }[event.key];
  },
};
