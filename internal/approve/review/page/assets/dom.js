// Everything on the page is built here, from elements and text nodes. Nothing is ever parsed as markup.

/** el("button.quiet", { onclick }, "text", child). The properties are optional. */
export function el(selector, ...children) {
  const [tagName, ...classes] = selector.split(".");
  const node = document.createElement(tagName || "div");
  node.className = classes.join(" ");
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) node.setAttribute(name, value);
    else node[name] = value;
  }
  return fill(node, children);
}

/** Replaces a node's children. Lists are flattened, and false, null, undefined and "" are left out. */
export function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) node.append(child);
  }
  return node;
}

export const byId = (id) => document.getElementById(id);

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${Math.abs(n) === 1 ? "" : "s"}`;

export const tag = (tone, text, title = "") => el(`span.tag.${tone}`, { title }, text);

export const callout = (tone, ...children) => el(`.callout.${tone}`, ...children);

export const blank = (title, ...children) => el(".blank", el("h1", title), ...children);

/** Has a screen reader say what a sighted person notices anyway. */
export const announce = (text) => fill(byId("spoken"), text);
