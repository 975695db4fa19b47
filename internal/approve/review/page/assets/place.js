// Where the person is: the tab, each tab's filter, the card and the open history.
//
// The place is the state of the browser's history entry, so Reload, Back and Forward restore it. None of it is in the
// address. The fragment there belongs to the one-use code, and a server's words stay out of the list of visited pages.

let place = { tab: "review", ...history.state };
let onMove = () => {};

/** The current place, such as { tab: "log", logFilter: "ops", history: ref }. A view may keep its own fields in it. */
export const here = () => place;

/** Notes what the caller has already drawn, such as a filter. It is no step for Back. */
export function remember(changes) {
  place = { ...place, ...changes };
  history.replaceState(place, "", "/");
}

/** Moves to another place and has it drawn: go({ tab: "log" }), or go({ history: ref }). Back returns from there. */
export function go(changes) {
  const from = place;
  place = { ...place, ...changes };
  if (JSON.stringify(place) !== JSON.stringify(from)) history.pushState(place, "", "/");
  return onMove(from);
}

/** Has the place drawn again, from new data. */
export const refresh = () => onMove();

/** Sets the function that draws. It is given the place that was left, or nothing if everything must be read again. */
export function followPlace(draw) {
  onMove = draw;
  addEventListener("popstate", ({ state }) => {
    if (!state) return; // a link with a new code was opened in this tab
    const from = place;
    place = state;
    draw(from);
  });
}

/** Returns the code that the address holds, or "", and takes it out of the address. */
export function takeCode() {
  const code = location.hash.slice(1);
  remember({});
  return code;
}
