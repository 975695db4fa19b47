// A decision must be about what the person has read. So one that comes too soon after the card changed is ignored:
// it was aimed at the card before. So is a letter in the middle of typing, which was aimed at a field.

const length = 700;

let keysFrom = 0;
let clicksFrom = 0;
let timer;

/** Starts the pause for keys. Each key that is typed starts it again, so that hammering never gets through. */
export function pauseKeys() {
  keysFrom = performance.now() + length;
  clearTimeout(timer);
  document.body.classList.add("paused");
  timer = setTimeout(() => document.body.classList.remove("paused"), length);
}

/** Starts the pause for clicks as well, for a card that came while the pointer may have been on a choice. */
export function pauseClicks(onEnd) {
  const until = performance.now() + length;
  clicksFrom = until;
  setTimeout(() => {
    if (clicksFrom !== until) return;
    clicksFrom = 0;
    onEnd();
  }, length);
}

export const takesClicks = () => clicksFrom === 0;

/** It goes by when the key was pressed: a page that is busy drawing a long text hears of it only later. */
export const takesKey = (event) => !event.repeat && event.timeStamp >= keysFrom;
