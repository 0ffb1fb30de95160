// Saves rows as a CSV file.

import { saveFile } from "./files.js";

/** A spreadsheet would run the first as a formula, and rewrite the others as a number or a date. */
const NOT_TAKEN_AS_TEXT = [
  /^\s*[=+\-@'＝＋－＠]/,
  /^\s*[\d.,]+(e[+-]?\d+)?%?\s*$/i,
  /^\s*\d{1,4}([-/:]\d{1,2}){1,2}(\d\d)?\s*$/,
];

/** @typedef {string | number | null} Cell */

/** @param {Cell} value */
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  const guard = NOT_TAKEN_AS_TEXT.some((pattern) => pattern.test(value)) ? "'" : "";
  return `"${guard}${value.replaceAll('"', '""')}"`;
}

/** @param {string} name @param {Cell[][]} rows */
export function saveCsv(name, rows) {
  // Excel takes a file for UTF-8 only with the mark.
  const parts = ["\ufeff", rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("")];
  saveFile(name, new Blob(parts, { type: "text/csv" }));
}
