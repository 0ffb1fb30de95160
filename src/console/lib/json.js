// JSON that keeps its digits. An order number in metadata can have more than a JavaScript number.

/** @param {string} text @param {(value: number) => boolean} isKept */
function parse(text, isKept) {
  /** @param {string} _ @param {unknown} value @param {{source?: string}} [context] */
  const revive = (_, value, context) =>
    typeof value === "number" && isKept(value) && context?.source ? JSON.rawJSON(context.source) : value;
  return JSON.parse(text, revive);
}

/** @param {string} text */
export const parseAnswer = (text) => parse(text, (value) => Math.abs(value) > Number.MAX_SAFE_INTEGER);

/** For passing on: every number is sent as it was written. @param {string} text */
export const parseTyped = (text) => parse(text, () => true);

/** Empty for null. @param {unknown} value @param {number} [indent] */
export const jsonText = (value, indent) => (value == null ? "" : JSON.stringify(value, null, indent));
