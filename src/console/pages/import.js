// A stock file: choose it, see what it would change, apply it.

import { hasCode, Problem, send } from "../lib/api.js";
import { identify } from "../lib/clock.js";
import { h, patch } from "../lib/dom.js";
import { counted, number, signed, words } from "../lib/format.js";
import { href } from "../lib/links.js";
import { button, linkButton } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { fileDrop } from "../parts/file-drop.js";
import { card, empty, facts, heading, loading, tile, tiles, twoLines } from "../parts/frame.js";
import { importOptions, inFormWords } from "../parts/import-options.js";
import { harmWords } from "../parts/item-figures.js";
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
  const effects = harmWords(sum("lost_to_sales"), sum("shortfall"));
  const items = skus.slice(0, 5).join(", ") + (skus.length > 5 ? ` and ${number(skus.length - 5)} more` : "");
  return skus.length > 0 && h("p", { class: "notice warn" }, `This ${effects}: ${items}.`);
}

/** @param {string} title @param {{line: number, detail?: string, reason?: string}[]} rows */
function lineTable(title, rows) {
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    { label: "Line", cell: (row) => `Line ${number(row.line)}` },
    { label: "Why", kind: "wide", cell: (row) => inFormWords(row.detail ?? row.reason) },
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

/**
 * How the file was read, so that a wrong column or encoding is seen.
 * @param {Imported} answer @param {Content} [chooser]
 */
function reading({ encoding, columns, new_locations, notes, skipped }, chooser) {
  const label = (/** @type {string} */ name) => `${name === "sku" ? "SKU" : words(name)} from`;
  const headers = Object.entries(columns).map(([name, header]) => [label(name), header]);
  const read = { ...Object.fromEntries(headers), Encoding: encoding, "New locations": new_locations.join(", ") };
  return [lineTable("Skipped rows", skipped), lineTable("Notes", notes), card("What was read", facts(read), chooser)];
}

/** @param {Imported} answer */
function outcome({ skipped_count, note_count }) {
  if (skipped_count > 0)
    return `The file is applied but for ${counted(skipped_count, "skipped row")}, whose stock is as it was. See why below.`;
  if (note_count > 0) return `The file is applied, with ${counted(note_count, "note")} on how it was read. See below.`;
  return "The stock now matches the file, with any later movements on top.";
}

/** @param {Page} page */
export function importPage({ root }) {
  const [result, error] = [h("div", { class: "page" }), errorSlot()];
  const options = importOptions(preview);
  const chosen = h("b", {}, "Drop a file here, or choose one");
  /** @type {File | undefined} */
  let file;
  let latest = 0;

  /** @param {File} fresh */
  function choose(fresh) {
    file = fresh;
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
      const query = options.query((await identify()).now);
      /** @type {Imported} */
      const answer = await send("POST", `imports${query}&dry_run=true`, bytes);
      if (turn === latest) showDryRun(answer, () => apply(answer, name, bytes, query));
    } catch (failure) {
      if (turn !== latest) return;
      const errors = failure instanceof Problem ? failure.errors : [];
      const advice = hasCode(failure, "stale_count")
        ? ". Tick the box above to skip such rows and apply the rest."
        : "";
      error.report(
        errors.length ? "The file cannot be read as it is. Nothing has changed." : inFormWords(failure) + advice,
      );
      patch(result, lineTable("Errors", errors));
      options.showRead(null);
      if (errors.some(({ detail }) => /`\w+` option/.test(detail))) options.unfold();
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
    const chooser = button("Choose other columns", options.chooseColumns, { tone: "quiet" });
    patch(result, summary(answer), harm(answer.changes ?? []), changes, reading(answer, chooser));
    options.showRead(answer.columns);
  }

  /** @param {Imported} dryRun @param {string} name @param {Blob} bytes @param {string} query */
  function apply({ created, updated, skipped_count, changes = [] }, name, bytes, query) {
    ask({
      title: "Apply this file?",
      text: `${name} changes ${counted(created + updated, "row")}${skipped_count ? `, and skips ${number(skipped_count)}` : ""}. Items that it leaves out stay as they are.`,
      fields: harm(changes),
      submit: "Apply the file",
      async run(key) {
        /** @type {Imported} */
        const answer = await send("POST", `imports${query}`, bytes, key).catch((failure) => {
          if (!hasCode(failure, "stale_count")) throw failure;
          throw new Error(`${inFormWords(failure)}. Cancel, and tick the box to skip such rows.`);
        });
        const done = card("Applied", empty(outcome(answer), linkButton("See the items", href("items"))));
        patch(result, summary(answer), done, reading(answer));
        return answer.skipped_count
          ? `Applied, with ${counted(answer.skipped_count, "row")} skipped.`
          : "The file is applied.";
      },
    });
  }

  const sources = "CSV, TSV or Excel, or an export from Shopify, WooCommerce, Magento or PrestaShop";
  const zone = fileDrop(chosen, sources, choose);
  const about = "Each row sets an item's units on hand. You see the changes before they are made.";
  root.append(
    heading("Import a stock file", { back: "items", about }),
    h("div", { class: "card sheet page" }, zone, options.element),
    error.element,
    result,
  );
}
