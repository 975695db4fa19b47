// What the person has prepared and not yet decided: the definitions that they unticked, and the reasons that they
// typed. It lasts as long as the browser's tab. It is no part of the place, since Back must not tick anything again.

const read = (name) => JSON.parse(sessionStorage.getItem(name)) ?? [];
const write = (name, collection) => sessionStorage.setItem(name, JSON.stringify([...collection]));

const unticked = new Set(read("unticked"));
const reasons = new Map(read("reasons"));

/** Names a definition in whatever version, so that a server cannot tick it again by changing its text. */
export const nameOf = ({ ref }) => JSON.stringify([ref.lock, ref.server, ref.kind, ref.name]);

/** A text that was unticked on one server is unticked on any that comes to share it. */
export const isTicked = (text) => !text.members.some((member) => unticked.has(nameOf(member)));

export function setTicked(texts, ticked) {
  for (const member of texts.flatMap((text) => text.members)) {
    if (ticked) unticked.delete(nameOf(member));
    else unticked.add(nameOf(member));
  }
  write("unticked", unticked);
}

/** The subject names what the reason was typed for. */
export const reasonFor = (subject) => reasons.get(subject) ?? "";

export function setReason(subject, reason) {
  if (reason) reasons.set(subject, reason);
  else reasons.delete(subject);
  write("reasons", reasons);
}
