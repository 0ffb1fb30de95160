// A place to drop a file on, or to choose one from.

import { h } from "../lib/dom.js";

/** @param {Content} title @param {string} about @param {(file: File) => void} onFile */
export function fileDrop(title, about, onFile) {
  /** @type {HTMLInputElement} */
  const picker = h("input", { type: "file", onchange: () => choose(picker.files?.[0]) });

  /** @param {File | undefined} file */
  function choose(file) {
    // So that the same file, once corrected, can be chosen again.
    picker.value = "";
    if (file) onFile(file);
  }

  /** @param {DragEvent} event */
  function ondrag(event) {
    event.preventDefault();
    zone.classList.toggle("over", event.type === "dragover");
    if (event.type === "drop") choose(event.dataTransfer?.files[0]);
  }
  const handlers = { ondragover: ondrag, ondragleave: ondrag, ondrop: ondrag };
  const zone = h("label", { class: "drop", ...handlers }, title, h("span", { class: "muted" }, about), picker);
  return zone;
}
