// A text input that suggests the shop's items.

import { get, hasCode } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { quotes } from "../lib/refusals.js";
import { textInput } from "./controls.js";
import { blame } from "./field-errors.js";

let lists = 0;

/** @param {AbortSignal} signal @param {string} [value] */
export function skuInput(signal, value) {
  const list = h("datalist", { id: `skus-${++lists}` });
  const input = textInput({ required: true, maxlength: 255, value, list: list.id, oninput: later, onfocus: later });
  blame(input, (error) => hasCode(error, "unknown_item") && quotes(error, input.value.trim()));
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
    const about = (item) =>
      [item.name, item.components && "Kit", `${number(item.available)} available`].filter(Boolean).join(" · ");
    patch(
      list,
      found.data.map((item) => h("option", { value: item.sku }, about(item))),
    );
  }

  return { input, list };
}
