// Deletes a thing, after asking.

import { nullIfMissing, send } from "../lib/api.js";
import { ask } from "./dialog.js";

/** @param {{noun: string, name: string, path: string, text: string, onGone: () => void}} thing */
export function askToDelete({ noun, name, path, text, onGone }) {
  ask({
    title: `Delete ${name}?`,
    text,
    submit: `Delete the ${noun}`,
    tone: "danger",
    async run() {
      // A second try finds that the first has worked.
      await send("DELETE", path).catch(nullIfMissing);
      onGone();
      return `The ${noun} is deleted.`;
    },
  });
}
