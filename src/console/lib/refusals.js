// The API's refusals, in the words and the zone of the person who reads them.

import { capitalized, moment } from "./format.js";

/** A name that the API quotes is the user's own text, and stays as it is. */
const PARTS = /"(?:[^"\\]|\\.)*"|(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d))|([a-z]+(?:_[a-z]+)+|^[a-z]+)/g;

/** @param {unknown} error */
export const detailOf = (error) => (error instanceof Error ? error.message : String(error));

/** What may be names of the API's fields, in the order in which they come. @param {unknown} error */
export const fieldsIn = (error) => [...detailOf(error).matchAll(PARTS)].flatMap(([, , name]) => name ?? []);

/** @param {unknown} error @param {string} name */
export const quotes = (error, name) => detailOf(error).includes(JSON.stringify(name));

/**
 * A field without a label stays as the API spells it.
 * @param {unknown} error @param {(field: string) => string | undefined} [labelOf]
 */
export function sentence(error, labelOf) {
  const reworded = detailOf(error).replace(PARTS, (part, time, name) => {
    if (time && Date.parse(time)) return moment(time);
    const label = name && labelOf?.(name);
    return label ? `“${label}”` : part;
  });
  return reworded.replace(/^[a-z]+(?= )/, capitalized);
}
