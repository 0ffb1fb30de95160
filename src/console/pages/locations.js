// Where stock can lie.

import { getAll, mayHaveWorked, route, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { can } from "../lib/session.js";
import { button, field, numberInput, textInput } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { FieldError, named } from "../parts/field-errors.js";
import { heading } from "../parts/frame.js";
import { valueIn } from "../parts/inputs.js";
import { askToDelete } from "../parts/removal.js";
import { actionColumn, numberColumn, pagedList, table } from "../parts/table.js";

/** Without a place it makes one. @param {() => void} refresh @param {Place} [place] */
function edit(refresh, place) {
  const { location, priority } = named({
    location: textInput({ required: true, maxlength: 255, value: place?.location }),
    priority: numberInput({
      required: Boolean(place),
      min: -1_000_000,
      max: 1_000_000,
      value: place?.priority,
      placeholder: 100,
    }),
  });
  let maybeMade = "";
  ask({
    title: place ? `Change ${place.location}` : "New location",
    fields: [!place && field("Name", location), field("Priority", priority, "Lower ones are drawn on first.")],
    submit: "Save",
    async run() {
      const name = place?.location ?? location.value.trim();
      // The same call would change a location that exists. A second try may find the first one's.
      /** @type {Place[]} */
      const others = place || name === maybeMade ? [] : await getAll("locations");
      if (others.some((other) => other.location === name)) {
        throw new FieldError(location, "A location has that name already.");
      }
      await send("PUT", route`locations/${name}`, { priority: valueIn(priority) ?? undefined }).catch((error) => {
        if (mayHaveWorked(error)) maybeMade = name;
        throw error;
      });
      refresh();
      return "The location is saved.";
    },
  });
}

/** @param {Place} place @param {() => void} refresh */
function actionsFor(place, refresh) {
  const name = place.location;
  const text = "It must have no units, no open order and no part in a live sale. Its history stays.";
  const remove = () => askToDelete({ noun: "location", name, path: route`locations/${name}`, text, onGone: refresh });
  return [
    button("Change", () => edit(refresh, place), { tone: "quiet", name: `Change ${name}` }),
    name !== "main" && button("Delete", remove, { tone: "quiet", name: `Delete ${name}` }),
  ];
}

/** @param {Page} page */
export function locationsPage({ root, signal }) {
  const refresh = () => void list.refresh();
  /** @type {Column<Place>[]} */
  const columns = [
    { label: "Location", cell: ({ location }) => h("bdi", {}, location) },
    numberColumn("Priority", (place) => place.priority),
    actionColumn((place) => can("stock") && actionsFor(place, refresh)),
  ];
  /** @param {Place[]} places @returns {Content} */
  const show = (places) => table(columns, places, ({ location }) => location);
  const list = pagedList({ path: () => "locations", signal, show });

  const about = "Where stock can lie. An order draws first on the lowest priority.";
  const actions = can("stock") && button("New location", () => edit(refresh), { tone: "primary" });
  root.append(heading("Locations", { back: "items", about, actions }), h("div", { class: "card" }, list.element));
  refresh();
}
