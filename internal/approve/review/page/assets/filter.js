// The filter that every tab has: what its words mean, and the box that takes them. Lists that are too long to send
// whole are filtered by filter.go, and testdata/filters.json holds both to one meaning.
import { el } from "./dom.js";
import { here, remember } from "./place.js";

// In a text these match only as whole words, or "low" would find every "allow".
const keywords = new Set([
  ...["wording", "compatible", "breaking", "authority", "added"],
  ...["info", "low", "medium", "high", "critical"],
]);

/**
 * Returns a test of whether a subject has every word of the query, in any case. A subject has any of these fields:
 *
 *   names  pairs of a server and a definition's name, which server/tool, server.tool and server/get_* match
 *   tags   its class, its severities and the like
 *   text   its words
 */
export function matcher(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return ({ names = [], tags = [], text = "" }) => {
    const lowerText = words.length > 0 ? text.toLowerCase() : "";
    const has = (word) =>
      names.some(([server, name = ""]) => isCalled(server.toLowerCase(), name.toLowerCase(), word)) ||
      tags.some((tag) => tag && tag.toLowerCase().startsWith(word)) ||
      mentions(lowerText, word);
    return words.every(has);
  };
}

function mentions(text, word) {
  if (!keywords.has(word)) return text.includes(word);
  return new RegExp(`(?<![a-z])${word}(?![a-z])`).test(text);
}

function isCalled(server, name, word) {
  if (keywords.has(word)) return mentions(`${server} ${name}`, word);
  const plainServer = server.replace(/(?<=.)@[^@]*$/, ""); // memory@user is called memory too
  const titles = [server, plainServer].flatMap((prefix) => [`${prefix}/${name}`, `${prefix}.${name}`]);
  return titles.some((title) => hasInOrder(title, word.split("*")));
}

function hasInOrder(text, parts) {
  let from = 0;
  for (const part of parts) {
    const at = text.indexOf(part, from);
    if (at < 0) return false;
    from = at + part.length;
  }
  return true;
}

/** A filter box whose text is the place's field of that name. It calls onChange with each new text. */
export function filterBox(field, placeholder, onChange) {
  const box = el("input.filter", {
    type: "search",
    value: here()[field] ?? "",
    placeholder,
    spellcheck: false,
    "aria-label": "Filter",
  });
  box.addEventListener("input", () => {
    remember({ [field]: box.value });
    onChange(box.value);
  });
  return box;
}

export function clearFilter(box) {
  if (!box?.value) return;
  box.value = "";
  box.dispatchEvent(new Event("input"));
}

/** What a list shows in place of its entries when the filter in the box leaves none. */
export function nothingMatches(box) {
  const clear = () => {
    clearFilter(box);
    box.focus();
  };
  return el(".no-match", { role: "status" },
    el("p", "Nothing matches ", el("code", box.value.trim()), "."),
    el("button.link", { onclick: clear }, "Clear the filter"));
}
