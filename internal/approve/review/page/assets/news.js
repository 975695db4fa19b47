// Whether what is on the screen is still so. mcptack's stamp changes when there is something else to review.
import { announce, byId } from "./dom.js";

let drawn;

/** Notes the stamp of what is being drawn. */
export function noteDrawn(stamp) {
  drawn = stamp.stamp;
  showCount(stamp);
  showNews(stamp);
}

export const isNews = ({ stamp }) => stamp !== drawn;

export function showNews(stamp) {
  const button = byId("fresh");
  if (button.hidden && isNews(stamp)) announce(button.textContent);
  button.hidden = !isNews(stamp);
}

export function showCount({ waiting, offered, hasFrozen }) {
  byId("offered").textContent = offered || "";
  byId("offered").parentElement.hidden = !hasFrozen;
  byId("count").textContent = waiting || "";
  document.title = waiting ? `(${waiting}) mcptack review` : "mcptack review";
}
