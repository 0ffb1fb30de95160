// Makes, changes and deletes named limits.

import { route, send } from "../lib/api.js";
import { button, field, numberInput, textInput } from "./controls.js";
import { creator } from "./creation.js";
import { ask } from "./dialog.js";
import { askToDelete } from "./removal.js";

/** @param {HTMLInputElement} units */
const unitsField = (units) => field("Units per buyer", units, "Over all the sales that join it.");

/** @param {(name: string) => void} onMade */
export function newLimit(onMade) {
  const [input, units] = [textInput({ required: true, maxlength: 255 }), numberInput({ required: true })];
  const create = creator(input, "A limit has that name already.");
  ask({
    title: "New shared limit",
    text: "It never starts afresh, so a daily limit needs one for each day. A sale joins it before its first request.",
    fields: [field("Name", input), unitsField(units)],
    submit: "Make the limit",
    async run() {
      const name = input.value.trim();
      await create(route`limits/${name}`, { limit_per_buyer: units.valueAsNumber });
      onMade(name);
      return "The limit is made.";
    },
  });
}

/** @param {Limit} limit @param {() => void} refresh */
function change({ name, limit_per_buyer }, refresh) {
  const units = numberInput({ required: true, value: limit_per_buyer });
  ask({
    title: `Change ${name}`,
    text: "What buyers have already stays theirs.",
    fields: unitsField(units),
    submit: "Save",
    async run() {
      await send("PUT", route`limits/${name}`, { limit_per_buyer: units.valueAsNumber });
      refresh();
      return "The limit is changed.";
    },
  });
}

/** @param {Limit} limit @param {() => void} refresh */
function remove({ name }, refresh) {
  const text = "Its sales must have ended, or left it. One that is made later under this name starts from nothing.";
  askToDelete({ noun: "limit", name, path: route`limits/${name}`, text, onGone: refresh });
}

/** @param {Limit} limit @param {() => void} refresh */
export const limitActions = (limit, refresh) => [
  button("Change", () => change(limit, refresh), { tone: "quiet", name: `Change ${limit.name}` }),
  button("Delete", () => remove(limit, refresh), { tone: "quiet", name: `Delete ${limit.name}` }),
];
