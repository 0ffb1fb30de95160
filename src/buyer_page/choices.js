// What a buyer may ask a sale for: its items, and the kits that are made of them.

/**
 * @typedef {import("./earmark.js").Sale} Sale
 * @typedef {import("./earmark.js").Figures & {canWait: boolean}} Choice
 */

/** Its figures count whole kits. @param {import("./earmark.js").Kit} kit @param {Sale} sale @returns {Choice} */
function kitChoice({ sku, components }, { items }) {
  const parts = components.map((part) => ({ item: items.find(({ sku }) => sku === part.sku), each: part.quantity }));
  /** @param {(item: import("./earmark.js").Item) => number} units */
  const kits = (units) => Math.min(...parts.map(({ item, each }) => (item ? Math.floor(units(item) / each) : 0)));
  const available = kits((item) => item.available);
  // A kit waits in its component's queue, so one of several cannot.
  const canWait = parts.length === 1;
  return {
    sku,
    quantity: kits((item) => item.quantity),
    available,
    planned: kits((item) => item.available + item.planned) - available,
    held: kits((item) => item.available + item.held) - available,
    waiting: canWait ? (parts[0]?.item?.waiting ?? 0) : 0,
    canWait,
  };
}

/** A kit goes with any of its components. @param {Sale} sale @param {string} [sku] */
export function isWithdrawn({ items, kit_terms }, sku) {
  const parts = kit_terms.find((kit) => kit.sku === sku)?.components ?? [{ sku }];
  return items.some((item) => item.withdrawn && parts.some((part) => part.sku === item.sku));
}

/** Planned units count: the sale takes them before it answers anyone. @param {Choice} choice */
export const isFree = ({ available, planned }) => available + planned > 0;

/** @param {Choice} choice */
export const isAllSold = (choice) => !isFree(choice) && choice.held === 0;

/** @param {Sale} sale @returns {Choice[]} */
export function choicesOf(sale) {
  const items = sale.items
    .filter((item) => !item.component_only && !item.withdrawn)
    .map((item) => ({ ...item, canWait: true }));
  const kits = sale.kit_terms
    .filter((kit) => kit.components.length > 0 && !isWithdrawn(sale, kit.sku))
    .map((kit) => kitChoice(kit, sale));
  // In a queue or a draw, everyone waits.
  return [...items, ...kits.filter((kit) => kit.canWait || sale.mode === "instant")];
}

/** @param {Sale} sale @param {string} [sku] */
export const choiceOf = (sale, sku) => choicesOf(sale).find((choice) => choice.sku === sku);

/** The buyer's own choice while it is on offer, else one that can be had. @param {Sale} sale @param {string} [sku] */
export function chosenSku(sale, sku) {
  const choices = choicesOf(sale);
  const own = choices.find((choice) => choice.sku === sku);
  return (own ?? choices.find(isFree) ?? choices[0])?.sku;
}
