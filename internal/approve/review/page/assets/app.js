import { api, hasSession, redeem } from "./api.js";
import { blank, byId, el, fill, toast } from "./dom.js";
import { log, servers } from "./overview.js";
import { review } from "./review.js";

const views = { review, servers, log };
const main = byId("main");
let view; // undefined while the page is locked, and after it has ended

async function open(name) {
  await views[name].show(main);
  view = views[name];
  byId("tabs").hidden = byId("done").hidden = false;
  for (const tab of byId("tabs").children) tab.setAttribute("aria-current", tab.dataset.tab === name);
}

function leave(...content) {
  view = undefined;
  byId("tabs").hidden = byId("done").hidden = byId("fresh").hidden = true;
  byId("history").close();
  fill(main, blank(...content));
}

function askForCode(message) {
  const code = el("input.code", { id: "code", placeholder: "XXXXX-XXXXX", autocomplete: "off", spellcheck: false, required: true, "aria-label": "Code" });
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

const end = () => leave("The review has ended", el("p", "You can close this tab. To review again, run mcptack decide."));

async function enter(code) {
  history.replaceState(null, "", "/");
  if (code) await redeem(code);
  if (hasSession()) await open("review");
  else askForCode();
}

async function poll() {
  try {
    if (view && (await review.outdated())) {
      if (view === review && review.isEmpty()) await open("review");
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
    1: () => open("review"),
    2: () => open("servers"),
    3: () => open("log"),
    "/": () => main.querySelector(".filter")?.focus(),
    "?": () => byId("keys").showModal(),
  }[event.key];
  if (action) {
    event.preventDefault();
    action();
  }
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

addEventListener("unhandledrejection", ({ reason }) => {
  if (reason.status === 401) askForCode(reason.message);
  else if (reason.status === 0) end();
  else toast("bad", "That did not work.", reason.message);
});
addEventListener("keydown", onKey);
addEventListener("hashchange", () => enter(location.hash.slice(1)));
for (const tab of byId("tabs").children) tab.onclick = () => open(tab.dataset.tab);
for (const dialog of document.querySelectorAll("dialog")) dialog.onclick = (event) => event.target === dialog && dialog.close();
byId("fresh").onclick = () => open("review");
byId("theme").onclick = switchTheme;
byId("help").onclick = () => byId("keys").showModal();
byId("done").onclick = () => api("done", {}).then(end);

enter(location.hash.slice(1));
poll();
