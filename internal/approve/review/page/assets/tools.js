// The Tools tab: what is approved.
import { blank, fill } from "./dom.js";

export const tools = {
  async show(pane) {
    fill(pane, blank("Approved tools"));
  },
};
