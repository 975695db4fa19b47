// The frame of the page: the code, the tabs, and the keys that work everywhere.
//
// A view is an object with show(pane), which reads its data and fills the pane, and optionally key(event), which
// returns what a key does. The frame calls show when the person comes to the tab, and again to refresh it.
import { api, hasSession, redeem } from "./api.js";
import { blank, byId, el, fill } from "./dom.js";
import { showHistory } from "./history.js";
import { notice } from "./notice.js";
import { log, servers } from "./overview.js";
import { followPlace, go, here, refresh, takeCode } from "./place.js";
import { review } from "./review.js";
import { restoreTheme, switchTheme } from "./theme.js";
import { tools } from "./tools.js";

const views = { review, servers, tools, log };
const main = byId("main");
let view; // undefined while the page is locked, and after it has ended

/** Draws what differs from the place that was left, or everything if there is none. */
async function draw(from) {
  const { history: ref, ...rest } = here();
  const { history: refBefore, ...restBefore } = from ?? {};
  if (!view || JSON.stringify(rest) !== JSON.stringify(restBefore)) await showTab(rest.tab);
  if (!ref) byId("history").close();
  else if (ref !== refBefore) await showHistory(ref);
}

async function showTab(name) {
  // Each visit has a pane of its own, so a slow answer cannot draw over the tab that was opened after it.
  if (view !== views[name]) fill(main, el(".pane"));
  view = views[name];
  for (const id of ["tabs", "done"]) byId(id).hidden = false;
  for (const tab of byId("tabs").children) tab.setAttribute("aria-current", tab.dataset.tab === name);
  await view.show(main.firstChild);
}

function leave(...content) {
  view = undefined;
  for (const id of ["tabs", "done", "fresh"]) byId(id).hidden = true;
  byId("history").close();
  fill(main, blank(...content));
}

function askForCode(message) {
  const code = el("input.code", {
    id: "code",
    placeholder: "XXXXX-XXXXX",
    autocomplete: "off",
    spellcheck: false,
    required: true,
    "aria-label": "Code",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    enter(code.value.split("#").pop());
  };
  leave("Enter the code from your terminal",
    el("p", "It works once, and only you can see it. That keeps an agent from approving its own tools."),
    el("form", { onsubmit }, code, el("button.button.trust", "Open")),
    message && el("p.problem", { role: "alert" }, message));
  code.focus();
}

const end = () => leave("The review has ended", el("p", "You can close this tab."));

async function enter(code) {
  if (code) await redeem(code);
  if (hasSession()) await refresh();
  else askForCode();
}

async function poll() {
  try {
    if (view && (await review.outdated())) {
      if (view === review && review.isEmpty()) await refresh();
      else byId("fresh").hidden = false;
    }
  } finally {
    setTimeout(poll, 3000);
  }
}

function onKey(event) {
  if (!view || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches("input:not([type=checkbox])")) {
    if (event.key === "Escape" || event.key === "Enter") event.target.blur();
    return;
  }
  const action = view.key?.(event) || {
    1: () => go({ tab: "review" }),
    2: () => go({ tab: "servers" }),
    3: () => go({ tab: "tools" }),
    4: () => go({ tab: "log" }),
    "/": () => main.querySelector(".filter")?.focus(),
    "?": () => byId("keys").showModal(),
  }[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
}

addEventListener("unhandledrejection", ({ reason }) => {
  if (reason.status === 401) askForCode(reason.message);
  else if (reason.status === 0) end();
  else notice("bad", "That did not work.", reason.message);
});
addEventListener("keydown", onKey);
addEventListener("hashchange", () => enter(takeCode()));
for (const tab of byId("tabs").children) tab.onclick = () => go({ tab: tab.dataset.tab });
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.onclick = (event) => event.target === dialog && dialog.close();
}
byId("history").onclose = () => view && here().history && !byId("history").open && go({ history: undefined });
byId("fresh").onclick = refresh;
byId("theme").onclick = switchTheme;
byId("help").onclick = () => byId("keys").showModal();
byId("done").onclick = () => api("done", {}).then(end);

restoreTheme();
followPlace(draw);
enter(takeCode());
poll();
