// Where stock can lie.

import { getAll, route, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { can } from "../lib/session.js";
import { button, field, numberInput, textInput } from "../parts/controls.js";
import { creator } from "../parts/creation.js";
import { ask } from "../parts/dialog.js";
import { named } from "../parts/field-errors.js";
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
  const isTaken = async () => {
    /** @type {Place[]} */
    const others = await getAll("locations");
    return others.some((other) => other.location === location.value.trim());
  };
  const create = creator(location, "A location has that name already.", isTaken);
  ask({
    title: place ? `Change ${place.location}` : "New location",
    fields: [!place && field("Name", location), field("Priority", priority, "Lower ones are drawn on first.")],
    submit: "Save",
    async run() {
      const name = place?.location ?? location.value.trim();
      const [path, body] = [route`locations/${name}`, { priority: valueIn(priority) ?? undefined }];
      await (place ? send("PUT", path, body) : create(path, body));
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
