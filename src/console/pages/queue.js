// How a sale's queue or draw came out: who got units, and in what order they stood.

import { get, getAll, pagesOf, route } from "../lib/api.js";
import { saveCsv } from "../lib/csv.js";
import { h, patch } from "../lib/dom.js";
import { counted, moment, number, percent, words } from "../lib/format.js";
import { buyerLink, link } from "../lib/links.js";
import { outlastOutage } from "../lib/live.js";
import { button } from "../parts/controls.js";
import { card, empty, facts, heading, remark, tile, tiles } from "../parts/frame.js";
import { errorSlot } from "../parts/notices.js";
import { numberColumn, shortTable } from "../parts/table.js";

/** @typedef {{id: string, buyer: string, skus: string, outcome: string}} Entry */
/** @typedef {Entry & {place: number}} Placed */

/** In the order of their tiles. @type {Record<string, string>} */
const OUTCOMES = {
  confirmed: "Paid",
  held: "Awaiting payment",
  queued: "Waiting",
  expired: "Did not pay",
  released: "Released",
  rejected: "Turned away",
};

/** @type {Column<Placed>[]} */
const COLUMNS = [
  { ...numberColumn("Place", (/** @type {Placed} */ entry) => entry.place), kind: "time" },
  { label: "Reservation", cell: ({ id }) => link("reservations", id) },
  { label: "Buyer", cell: ({ buyer }) => buyer && buyerLink(buyer) },
  { label: "Item", cell: ({ skus }) => skus },
  { label: "Outcome", cell: ({ outcome }) => outcome },
];

/** @param {Reservation} reservation @returns {Entry} */
function entryOf({ id, buyer, lines, state, reason }) {
  const why = state === "rejected" && reason ? `: ${words(reason).toLowerCase()}` : "";
  return {
    id,
    buyer,
    skus: lines.map(({ sku }) => sku).join(", "),
    outcome: `${OUTCOMES[state] ?? words(state)}${why}`,
  };
}

/**
 * The drawn entries in their order, and then the others as they came.
 * @param {Sale} sale @param {AbortSignal} signal @param {(read: number) => void} onProgress @returns {Promise<Placed[]>}
 */
async function readEntries({ sale, draw }, signal, onProgress) {
  /** @type {DrawEntry[]} */
  const drawn = draw?.drawn_at ? await getAll(route`sales/${sale}/draw`, {}, signal) : [];
  // A map keeps a key's first place.
  const entries = new Map(drawn.map(({ id, sku }) => [id, { id, buyer: "", skus: sku, outcome: "No longer kept" }]));
  let read = 0;
  for await (const page of pagesOf("reservations", { sale }, signal)) {
    for (const reservation of page) entries.set(reservation.id, entryOf(reservation));
    read += page.length;
    onProgress(read);
  }
  return [...entries.values()].map((entry, index) => ({ ...entry, place: index + 1 }));
}

/** @param {Placed[]} entries */
function tally(entries) {
  /** @param {string} outcome */
  const rank = (outcome) => Object.values(OUTCOMES).findIndex((label) => outcome.startsWith(label));
  const groups = [...Map.groupBy(entries, ({ outcome }) => outcome)].sort(([a], [b]) => rank(a) - rank(b));
  return tiles(
    tile("Took part", number(entries.length)),
    groups.map(([outcome, { length }]) => tile(outcome, number(length), { note: percent(length, entries.length) })),
  );
}

/** @param {Sale} sale @param {Placed[]} entries */
function orderCard({ draw }, entries) {
  if (!entries.length) return card("Order", empty("Nobody has taken part yet."));
  const rows = shortTable(COLUMNS, entries);
  if (!draw?.drawn_at) return card("Order of arrival", rows, draw && remark("The draw is still to come"));
  const hasLatecomers = entries.length > (draw.entries ?? 0);
  return card(
    "Drawn order",
    rows,
    hasLatecomers && remark(`Those after place ${number(draw.entries ?? 0)} were not in the draw`),
  );
}

/** @param {Sale} sale */
const drawCard = ({ draw }) =>
  draw?.drawn_at &&
  card(
    "The draw",
    facts({
      Drawn: moment(draw.drawn_at),
      "Seed's hash": h("code", {}, draw.seed_hash),
      Seed: h("code", {}, draw.seed),
    }),
    remark("The order is that of the SHA-256 of seed:id"),
  );

/** It reads all of the sale's reservations, so only when asked. @param {Page} page */
export function queuePage({ root, name, signal }) {
  const [content, error] = [h("div", { class: "page" }), errorSlot()];
  /** @type {Placed[]} */
  let entries = [];

  async function read() {
    /** @type {Sale} */
    const sale = await get(route`sales/${name}`, {}, signal);
    entries = await readEntries(sale, signal, (read) => patch(content, empty(`Read ${counted(read, "reservation")}…`)));
    patch(content, tally(entries), orderCard(sale, entries), drawCard(sale));
  }

  async function download() {
    await reading;
    if (!entries.length) throw new Error("There is nothing to download.");
    const rows = entries.map(({ place, id, buyer, skus, outcome }) => [place, id, buyer, skus, outcome]);
    saveCsv(`${name}-order.csv`, [["place", "reservation", "buyer", "sku", "outcome"], ...rows]);
  }

  let reading = outlastOutage(signal, read, error.report);
  async function readAgain() {
    reading = reading.then(() => outlastOutage(signal, read, error.report));
    await reading;
  }

  const actions = [button("Read again", readAgain), button("Download as CSV", download)];
  const about = ["Of the sale ", link("sales", name)];
  root.append(heading("How it came out", { back: "sales", about, actions }), error.element, content);
}
