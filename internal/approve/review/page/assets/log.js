// The Log tab. The place keeps its filter, whether it has the pinned calls, and where each page so far has started.
import { callout, count, el, fill } from "./dom.js";
import { filterBox, nothingMatches } from "./filter.js";
import { here, remember } from "./place.js";
import { checkbox, goToStart, pager, searcher } from "./search.js";
import { timeline } from "./timeline.js";

const starts = () => here().logStarts ?? [];

export const log = {
  async show(pane) {
    const proof = el("");
    const list = el(".results", { tabIndex: -1 });
    const values = () => ({
      q: here().logFilter,
      all: here().logCalls,
      before: starts().at(-1),
      unverified: proof.hasChildNodes(), // once for each visit is enough
    });
    const search = searcher("log", list, values, draw);
    const box = filterBox("logFilter", "Filter by server/tool, agent or any words", () => {
      remember({ logStarts: [] });
      search.afterTyping();
    });
    const calls = checkbox("Include calls that ran as pinned", here().logCalls, (logCalls) => {
      remember({ logCalls, logStarts: [] });
      search.now();
    });

    async function turnTo(logStarts) {
      remember({ logStarts });
      if (await search.now()) goToStart(list);
    }

    function draw(answer) {
      if (answer.proof) fill(proof, callout(answer.intact ? "good" : "bad", answer.proof));
      const newer = starts().length > 0 && (() => turnTo(starts().slice(0, -1)));
      const older = answer.cut && (() => turnTo([...starts(), answer.before]));
      fill(list,
        answer.problems.map((problem) => callout("bad", problem)),
        answer.lines.length > 0 ? timeline(answer.lines) : emptiness(box),
        !answer.cut && answer.gap && el("p.story.gap", answer.gap),
        pager(["Newer", newer], [`Older (${count(answer.older, "more line")})`, older]));
    }

    if (!(await search.now())) return;
    fill(pane, el(".sheet-page", el("h1", "Log"), proof, el(".controls", box, calls), list));
  },
};

function emptiness(box) {
  if (starts().length > 0) return el("p.no-match", "Nothing older is left in the log.");
  const leftOut = !here().logCalls && el("p", "Calls that ran as pinned are left out, unless you include them above.");
  if (box.value.trim() === "") return el(".no-match", el("p", "The log has nothing about this review."), leftOut);
  const none = nothingMatches(box);
  if (leftOut) none.firstChild.after(leftOut);
  return none;
}
