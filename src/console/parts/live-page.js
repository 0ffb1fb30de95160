// A page about one thing, which it reads again and again.

import { h, patch } from "../lib/dom.js";
import { keepFresh } from "../lib/live.js";
import { heading, loading } from "./frame.js";
import { errorSlot } from "./notices.js";

/**
 * `body` appears after the first good read. When a later one fails, it stays, dimmed, under the error.
 * @param {Page} page
 * @param {{back?: string, interval: number, body: Content, update: () => Promise<Parameters<typeof heading>[1]>}} parts
 *   `update` refreshes the body, and answers what belongs in the heading
 */
export function livePage({ root, name, signal }, { back, interval, body, update }) {
  const head = h("div", {}, heading(name, { back }));
  const [error, waiting] = [errorSlot(), loading()];
  const content = h("div", { class: "page", hidden: true }, body);
  root.append(head, error.element, waiting, content);

  async function work() {
    patch(head, heading(name, { back, ...(await update()) }));
    content.hidden = false;
  }
  return keepFresh(signal, interval, work, (failure) => {
    waiting.remove();
    error.report(failure);
    content.classList.toggle("stale", failure !== null);
  });
}
