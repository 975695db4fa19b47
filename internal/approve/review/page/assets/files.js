// The files in the update of a skill or plugin. Each is drawn when it is opened, since there may be hundreds.
import { diff, isCut, whole } from "./diff.js";
import { callout, count, el, tag } from "./dom.js";
import { go } from "./place.js";

const mostLinesOpen = 300;
const toneOf = { changed: "warn", added: "new", renamed: "plain", removed: "plain" };

/** The first files are open, as far as they fit. */
export function filesView(files) {
  let room = mostLinesOpen;
  const views = files.map((file, i) => {
    const isOpen = file.lines > 0 && (file.lines <= room || (i === 0 && file.change !== "added"));
    if (isOpen) room -= file.lines;
    return fileView(file, isOpen);
  });
  const openAll = (open) => () => views.forEach((view) => (view.open = open));
  const closed = files.filter((file, i) => file.lines > 0 && !views[i].open).length;
  return el("section.files",
    el("h3", count(files.length, "file"),
      el("button.link", { onclick: openAll(true) }, "Open all"),
      el("button.link", { onclick: openAll(false) }, "Close all")),
    closed > 0 && callout("info", `Trusting approves all of them, with the ${count(closed, "closed file")}.`),
    views);
}

function fileView(file, isOpen) {
  const summary = el("summary",
    el("code", file.name),
    tag(toneOf[file.change], file.change),
    file.findings.length > 0 && tag("alarm", count(file.findings.length, "finding")),
    isCut(file.rows) && tag("bad", "too long for the page"),
    file.lines > 0 && el("small", count(file.lines, "line")));
  const view = el("details.file", { open: isOpen }, summary);
  const draw = () => view.open && view.childElementCount === 1 && view.append(contentOf(file));
  view.ontoggle = draw;
  draw();
  return view;
}

function contentOf(file) {
  const history = el("button.link", { onclick: () => go({ history: file.ref }) }, "History");
  if (file.change === "removed") return el("", whole(file.whole, "Approved, and no longer there"), history);
  if (file.change === "added") return el("", whole(file.rows, "Nobody has approved any of this here", "added"));
  const all = el("details", el("summary", "The whole file, as it is now"));
  all.ontoggle = () => all.childElementCount === 1 && all.append(el("", whole(file.whole)));
  return el("", diff(file.rows), all, history);
}
