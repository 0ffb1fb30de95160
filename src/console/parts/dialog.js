// Asks before a write.

import { newIdempotencyKey } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button, form } from "./controls.js";
import { toast, toastError } from "./notices.js";

/**
 * Every try from one dialog has the same idempotency key, so the write happens once however many it takes.
 * @param {{title: string, text?: Content, fields?: Content, submit: string, tone?: string,
 *   run: (idempotencyKey: string) => Promise<string | null>}} parts `run` answers what was done
 */
export function ask({ title, text, fields, submit, tone, run }) {
  const idempotencyKey = newIdempotencyKey();
  let sending = false;
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", {
    "aria-labelledby": "dialog-title",
    "aria-describedby": text ? "dialog-text" : null,
    // Closing would hide the answer, and would not take the write back.
    oncancel(event) {
      if (sending) event.preventDefault();
    },
    onclose: () => dialog.remove(),
  });

  async function send() {
    sending = true;
    try {
      const done = await run(idempotencyKey);
      if (done) toast(done);
      dialog.close();
    } catch (error) {
      // Leaving the page closes the dialog, and a failure must still be told.
      if (!dialog.open) toastError(error);
      throw error;
    } finally {
      sending = false;
    }
  }

  const beside = button("Cancel", () => sending || dialog.close());
  dialog.append(h("h2", { id: "dialog-title" }, title));
  if (text) dialog.append(h("p", { id: "dialog-text", class: "muted" }, text));
  dialog.append(form({ fields, submit, tone, beside, run: send }));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * For a form that sends the write itself. Answers whether the person goes ahead.
 * @param {{title: string, text: Content, submit: string}} question @returns {Promise<boolean>}
 */
export function agrees(question) {
  let agreed = false;
  async function run() {
    agreed = true;
    return null;
  }
  const dialog = ask({ ...question, tone: "danger", run });
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(agreed)));
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
