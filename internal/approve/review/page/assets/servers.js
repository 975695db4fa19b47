// The Servers tab. What it says of protection is what mcptack status says, in the same words.
import { api } from "./api.js";
import { standings } from "./card.js";
import { callout, count, el, fill, tag } from "./dom.js";
import { filterBox, matcher, nothingMatches } from "./filter.js";
import { go, here, refresh, remember } from "./place.js";
import { forget } from "./revoke.js";

const maxListed = 200;
let drawn; // the claims on the screen

/** All but the times at which servers were seen, which are different every minute. */
const claimsOf = (status) => JSON.stringify(status, (key, value) => (["seen", "facts"].includes(key) ? null : value));

// The advice is for a terminal, so the claims are most likely to be out of date when the person comes back.
addEventListener("focus", async () => {
  const isShown = () => document.querySelector(".servers-page") && !document.querySelector("dialog[open]");
  if (!isShown()) return;
  const now = claimsOf(await api("status"));
  if (isShown() && now !== drawn) await refresh();
});

export const servers = {
  async show(pane) {
    const status = await api("status");
    drawn = claimsOf(status);
    const list = el(".results");
    const box = filterBox("serversFilter", "Filter by server, agent or state", draw);
    function draw() {
      const matches = matcher(box.value);
      const shown = status.servers.filter((server) => matches(subjectOf(server)));
      fill(list, shown.length > 0 ? table(shown, status.hasSettings) : nothingMatches(box));
    }
    draw();
    const hasServers = status.servers.length > 0;
    fill(pane, el(".sheet-page.servers-page",
      el("h1", title(status.servers)),
      el("p.story", summary(status)),
      status.problems.map(({ tone, text }) => callout(tone, withCommands(text))),
      hasServers && [el(".controls", box), list],
      status.freezing.length > 0 && [el("h2", "Releases"), el(".claims", status.freezing.map(remark))],
      status.hooks.length > 0 && [el("h2", "Hooks"), el(".claims", status.hooks.map(claim))],
      status.locks.length > 0 && [el("h2", "Locks"), el(".claims", status.locks.map(remark))]));
  },
};

function title(all) {
  const addons = all.filter((server) => server.isAddon).length;
  const servers = count(all.length - addons, "server");
  return addons === 0 ? servers : `${servers}, ${addons} ${addons === 1 ? "skill or plugin" : "skills and plugins"}`;
}

function summary(status) {
  if (!status.hasSettings) return "This review has no agents' settings, so it cannot say how these are protected.";
  if (status.summary) return `Counting each agent's entries: ${status.summary}.`;
  return "No MCP servers were found in any agent's settings.";
}

function subjectOf(server) {
  const ofClaim = (one) => [one.agent, one.label, one.entry, one.policy, one.remarks.map(({ text }) => text)];
  const words = [server.lock, server.protection.map(ofClaim), server.remarks.map(({ text }) => text), server.facts];
  const names = server.definitions.map(({ name }) => [server.name, name]);
  return { names: [[server.name], ...names], text: words.flat(Infinity).join(" ") };
}

function table(shown, hasSettings) {
  const columns = [
    { head: shown.some((one) => one.isAddon) ? "Name" : "Server", cell: name },
    hasSettings && { head: "Protection", cell: protection },
    { head: "Approved", cell: (server) => approved(server, hasSettings) },
    { head: "Seen and changed", cell: (server) => server.facts.map((fact) => el("small", fact)) },
  ].filter(Boolean);
  const heads = el(".columns", { "aria-hidden": true }, columns.map(({ head }) => el("span", head)));
  return el(hasSettings ? ".table.servers" : ".table.servers.bare", heads, shown.map((one) => row(one, columns)));
}

/** Each cell has its head too, for a narrow window and for a screen reader. */
function row(server, columns) {
  const cells = columns.map(({ head, cell }) => el(".cell", el("span.head", head), el("", cell(server))));
  const key = JSON.stringify(server.ref);
  const opened = () => here().serversOpen ?? [];
  const details = el("details", { open: opened().includes(key) }, el("summary", cells));
  const drawContents = () => details.open && details.children.length === 1 && details.append(contents(server));
  details.ontoggle = () => {
    const others = opened().filter((other) => other !== key);
    if (details.isConnected) remember({ serversOpen: details.open ? [...others, key] : others });
    drawContents();
  };
  drawContents();
  const offer = server.canForget && el("button.button.forget", { onclick: () => forget(server) }, "Forget…");
  return el(".server-row", details, offer && el(".offer", offer));
}

const name = (server) => [el("strong", server.name), el("small", server.lock)];

function protection(server) {
  const isExplained = server.protection.length > 0 || server.canForget || server.isAddon;
  return [
    groupAlike(server.protection).map(claim),
    !isExplained && el("small", "in no agent's settings here"),
    server.remarks.map(remark),
  ];
}

/** Entries of which the same is said are told of once. */
function groupAlike(claims) {
  const said = ({ label, tone, policy, remarks }) => JSON.stringify([label, tone, policy, remarks]);
  const titleOf = ({ agent, entry }) => (entry ? `${agent}: ${entry}` : agent);
  const groups = Map.groupBy(claims, said).values();
  return Array.from(groups, (group) => ({ ...group[0], agent: group.map(titleOf).join(", ") }));
}

function claim({ tone, label, agent, policy, remarks }) {
  const onChange = policy && el("span.policy", `policy ${policy}`);
  return el(".claim", el("p", tag(tone, label), " ", agent, " ", onChange), remarks.map(remark));
}

const remark = ({ tone, text }) => el(`small.claim-remark.${tone}`, withCommands(text));

/** Status puts each command in backticks. Those that this very page stands for become links. */
function withCommands(text) {
  const link = (place, label) => el(`button.link.to-${place.tab}`, { onclick: () => go(place) }, label);
  const toReview = () => link({ tab: "review", reviewFilter: "" }, "go to Review");
  const toUpdates = () => link({ tab: "updates" }, "go to Updates");
  const piece = (part, i) => {
    if (i % 2 === 0) return part;
    if (part.startsWith("`")) return el("code.command", part.slice(1, -1));
    return part.startsWith("run `mcptack update") ? toUpdates() : toReview();
  };
  return text.split(/(run `mcptack (?:decide|update)[^`]*`|`[^`]*`)/).map(piece);
}

/** Where there are settings, Protection says what waits. */
function approved(server, hasSettings) {
  if (server.lockUnusable) return el("span.problem", "unknown");
  const showsWaiting = server.waiting > 0 && (!hasSettings || server.isAddon);
  return [
    el("p", server.pinned || "nothing"),
    server.tokens > 0 && el("small", count(server.tokens, "token")),
    showsWaiting && tag("warn", `${server.waiting.toLocaleString("en")} waiting`),
  ];
}

function contents(server) {
  const filter = `${server.name}/`;
  const toTools = () => go({ tab: "tools", toolsFilter: filter, toolsFrom: 0, toolsOff: false });
  const toLog = () => go({ tab: "log", logFilter: filter, logStarts: [] });
  const unlisted = server.definitions.length - maxListed;
  return el(".contents",
    el("ul", server.definitions.slice(0, maxListed).map(definition)),
    el(".links",
      unlisted > 0 && el("small", `and ${unlisted.toLocaleString("en")} more`),
      server.pinned && !server.isAddon && el("button.link", { onclick: toTools }, "Read its tools"),
      el("button.link", { onclick: toLog }, "Its log")));
}

function definition({ ref, name: title, standing, off }) {
  return el("li",
    el("button", { title, onclick: () => go({ history: ref }) }, title),
    ref.kind !== "tool" && ref.kind !== ref.name && el("small", ref.kind),
    standings[standing] && tag(...standings[standing]),
    off && tag("plain", "off"));
}
