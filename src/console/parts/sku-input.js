// A text input that suggests the shop's items.

import { get } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { textInput } from "./controls.js";

let lists = 0;

/** @param {AbortSignal} signal */
export function skuInput(signal) {
  const list = h("datalist", { id: `skus-${++lists}` });
  const input = textInput({ required: true, maxlength: 255, list: list.id, oninput: later, onfocus: later });
  let timer = 0;

  function later() {
    clearTimeout(timer);
    timer = setTimeout(suggest, 200);
  }

  async function suggest() {
    const asked = input.value.trim();
    // The form does without suggestions, and reports what is wrong when it is sent.
    /** @type {List<Item> | null} */
    const found = await get("items", { q: asked, limit: 10 }, signal).catch(() => null);
    if (!found || asked !== input.value.trim()) return;
    /** @param {Item} item */
    const about = (item) => `${item.name ? `${item.name} · ` : ""}${number(item.available)} available`;
    patch(
      list,
      found.data.map((item) => h("option", { value: item.sku }, about(item))),
    );
  }

  return { input, list };
}
