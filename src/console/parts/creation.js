// Making something under a new name. The same PUT would change one that exists, so the name is looked up first.

import { get, mayHaveWorked, nullIfMissing, send } from "../lib/api.js";
import { FieldError } from "./field-errors.js";

/**
 * For one form, whose second try may find what its first has made.
 * @param {HTMLElement} control @param {string} takenText @param {(path: string) => Promise<unknown>} exists
 * @returns {(path: string, body: object) => Promise<void>}
 */
export function creator(control, takenText, exists = (path) => get(path).catch(nullIfMissing)) {
  let maybeMade = "";
  return async (path, body) => {
    if (path !== maybeMade && (await exists(path))) throw new FieldError(control, takenText);
    await send("PUT", path, body).catch((error) => {
      if (mayHaveWorked(error)) maybeMade = path;
      throw error;
    });
    maybeMade = path;
  };
}
