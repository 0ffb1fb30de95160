// A stock file: choose it, see what it would change, apply it.

import { Problem, queryString, send } from "../lib/api.js";
import { identify } from "../lib/clock.js";
import { h, patch } from "../lib/dom.js";
import { counted, number, signed, words } from "../lib/format.js";
import { href } from "../lib/links.js";
import { button, field, linkButton, select, textInput, typed } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { card, empty, facts, heading, loading, tile, tiles, twoLines } from "../parts/frame.js";
import { errorSlot } from "../parts/notices.js";
import { numberColumn, shortTable } from "../parts/table.js";

const MAX_FILE_BYTES = 128 * 1024 * 1024;

/** @type {Column<Change>[]} */
const CHANGES = [
  { label: "Item", cell: (change) => twoLines(change.sku, change.name) },
  { label: "Location", cell: (change) => change.location },
  { label: "Now", kind: "number", cell: ({ from }) => (from === null ? "New" : number(from)) },
  numberColumn("After", (change) => change.to),
  {
    label: "Change",
    kind: "number",
    cell: ({ from, to }) => (to === (from ?? 0) ? "Details" : signed(to - (from ?? 0))),
  },
];

/** What the lower counts would take that is already promised. @param {Change[]} changes */
function harm(changes) {
  const sum = (/** @type {"lost_to_sales" | "shortfall"} */ field) =>
    changes.reduce((units, change) => units + (change[field] ?? 0), 0);
  const skus = changes.filter((change) => change.lost_to_sales || change.shortfall).map(({ sku }) => sku);
  const effects = [
    sum("lost_to_sales") > 0 && `takes ${counted(sum("lost_to_sales"), "unit")} out of sales`,
    sum("shortfall") > 0 && `leaves orders short by ${counted(sum("shortfall"), "unit")}`,
  ];
  const items = skus.slice(0, 5).join(", ") + (skus.length > 5 ? ` and ${number(skus.length - 5)} more` : "");
  return (
    skus.length > 0 && h("p", { class: "notice warn" }, `This ${effects.filter(Boolean).join(" and ")}: ${items}.`)
  );
}

/** @param {string} title @param {{line: number, detail?: string, reason?: string}[]} rows */
function lineTable(title, rows) {
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    { label: "Line", cell: (row) => `Line ${number(row.line)}` },
    { label: "Why", kind: "wide", cell: (row) => row.detail ?? row.reason },
  ];
  return rows.length > 0 && card(title, shortTable(columns, rows));
}

/** @param {Imported} answer */
const summary = ({ created, updated, unchanged, skipped_count }) =>
  tiles(
    tile("New", number(created)),
    tile("Changed", number(updated)),
    tile("Unchanged", number(unchanged)),
    tile("Skipped", number(skipped_count)),
  );

/** How the file was read, so that a wrong column or encoding is seen. @param {Imported} answer */
function reading({ encoding, columns, new_locations, notes, skipped }) {
  const label = (/** @type {string} */ name) => `${name === "sku" ? "SKU" : words(name)} from`;
  const headers = Object.entries(columns).map(([name, header]) => [label(name), header]);
  const read = { ...Object.fromEntries(headers), Encoding: encoding, "New locations": new_locations.join(", ") };
  return [card("What was read", facts(read)), lineTable("Notes", notes), lineTable("Skipped rows", skipped)];
}

/** For files that Earmark cannot read without a hint. @param {() => void} onchange */
function optionFields(onchange) {
  const [sku, quantity, location] = [textInput(), textInput(), textInput()];
  const [place, sheet, encoding] = [textInput(), textInput(), textInput()];
  const decimal = select([
    ["", "Detect"],
    ["point", "Point: 1,800.00"],
    ["comma", "Comma: 1.800,00"],
  ]);
  const fields = [
    field("SKU column", sku),
    field("Quantity column", quantity),
    field("Warehouse column", location),
    field("Location", place, "For rows that name none. Empty: main."),
    field("Sheet", sheet),
    field("Encoding", encoding, "Such as shift_jis. Empty: detected."),
    field("Decimal mark", decimal),
  ];
  function query() {
    const given = { location: typed(place), sheet: typed(sheet), encoding: typed(encoding), decimal: decimal.value };
    const parameters = new URLSearchParams(queryString(given));
    for (const [name, input] of Object.entries({ sku, quantity, location })) {
      if (typed(input)) parameters.append("column", `${name}=${typed(input)}`);
    }
    return parameters.toString();
  }
  const element = h(
    "details",
    { onchange },
    h("summary", {}, "Columns and formats"),
    h("div", { class: "row" }, fields),
  );
  return { element, query };
}

/** @param {Page} page */
export function importPage({ root }) {
  const [result, error] = [h("div", { class: "page" }), errorSlot()];
  const options = optionFields(preview);
  const chosen = h("b", {}, "Drop a file here, or choose one");
  /** @type {HTMLInputElement} */
  const picker = h("input", { type: "file", onchange: () => choose(picker.files?.[0]) });
  /** @type {File | undefined} */
  let file;
  let latest = 0;

  /** @param {File | undefined} fresh */
  function choose(fresh) {
    if (!fresh) return;
    file = fresh;
    // So that the same file, once corrected, can be chosen again.
    picker.value = "";
    patch(chosen, fresh.name);
    void preview();
  }

  async function preview() {
    if (!file) return;
    const [turn, name] = [++latest, file.name];
    error.report(null);
    patch(result, loading());
    try {
      if (file.size > MAX_FILE_BYTES) throw new Error("A stock file may have up to 128 MiB.");
      // A copy, so that what is applied is what was shown.
      const bytes = new Blob([await file.arrayBuffer()]);
      // What is shipped or adjusted while the person looks is then applied on top.
      const query = `as_of=${encodeURIComponent((await identify()).now)}&${options.query()}`;
      /** @type {Imported} */
      const answer = await send("POST", `imports?dry_run=true&${query}`, bytes);
      if (turn === latest) showDryRun(answer, () => apply(answer, name, bytes, query));
    } catch (failure) {
      if (turn !== latest) return;
      error.report(failure);
      patch(result, failure instanceof Problem && lineTable("Errors", failure.errors));
    }
  }

  /** @param {Imported} answer @param {() => void} onApply */
  function showDryRun(answer, onApply) {
    const changes = answer.changes?.length
      ? card(
          "Dry run: nothing has changed yet",
          shortTable(CHANGES, answer.changes),
          button("Apply", onApply, { tone: "primary" }),
        )
      : card("Dry run", empty("The file changes nothing."));
    patch(result, summary(answer), harm(answer.changes ?? []), changes, reading(answer));
  }

  /** @param {Imported} dryRun @param {string} name @param {Blob} bytes @param {string} query */
  function apply({ created, updated, changes = [] }, name, bytes, query) {
    ask({
      title: "Apply this file?",
      text: `${name} changes ${counted(created + updated, "row")}. Items that it leaves out stay as they are.`,
      fields: harm(changes),
      submit: "Apply the file",
      async run(key) {
        /** @type {Imported} */
        const answer = await send("POST", `imports?${query}`, bytes, key);
        const done = card(
          "Applied",
          empty(
            "The stock now matches the file, with any movements since the dry run on top.",
            linkButton("See the items", href("items")),
          ),
        );
        patch(result, summary(answer), done, reading(answer));
        return "The file is applied.";
      },
    });
  }

  /** @param {DragEvent} event */
  function ondrag(event) {
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") choose(event.dataTransfer?.files[0]);
  }
  const sources = "CSV, TSV or Excel, or an export from Shopify, WooCommerce, Magento or PrestaShop";
  const kinds = h("span", { class: "muted" }, sources);
  const zone = h(
    "label",
    { class: "drop", ondragover: ondrag, ondragleave: ondrag, ondrop: ondrag },
    chosen,
    kinds,
    picker,
  );
  const about = "Each row sets an item's units on hand. You see the changes before they are made.";
  root.append(
    heading("Import a stock file", { back: "items", about }),
    h("div", { class: "card sheet page" }, zone, options.element),
    error.element,
    result,
  );
}
