// The sale form's named limits.

import { getAll, hasCode } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { quotes } from "../lib/refusals.js";
import { button, field, textInput } from "./controls.js";
import { entryList } from "./entry-list.js";
import { blame } from "./field-errors.js";
import { newLimit } from "./limit-actions.js";

/** @param {AbortSignal} signal @param {string[]} joined */
export function limitFields(signal, joined) {
  const known = h("datalist", { id: "limits" });
  /** @param {Limit} limit */
  const option = ({ name, limit_per_buyer }) => h("option", { value: name }, counted(limit_per_buyer, "unit"));
  // The form does without suggestions, and reports what is wrong when it is sent.
  getAll("limits", {}, signal).then(
    (limits) => patch(known, limits.map(option)),
    () => {},
  );

  /** @param {string} [name] */
  function entry(name) {
    const input = textInput({ required: true, maxlength: 255, list: known.id, value: name });
    blame(input, (error) => hasCode(error, "unknown_limit") && quotes(error, input.value.trim()));
    return { fields: field("Shared limit", input), value: () => (input.value === name ? name : input.value.trim()) };
  }
  const maker = button("Make a new one", () => newLimit((name) => void list.add(name)), { tone: "quiet" });
  /** @type {ReturnType<typeof entryList<string, string>>} */
  const list = entryList("Join a shared limit", entry, maker);
  for (const name of joined) list.add(name);

  return {
    elements: [list.element, known],
    value: () => (JSON.stringify(list.values()) === JSON.stringify(joined) ? {} : { limits: list.values() }),
  };
}
