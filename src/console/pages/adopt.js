// Orders from another system: paste or choose them, try them, adopt them.

import { Problem, send } from "../lib/api.js";
import { h, patch } from "../lib/dom.js";
import { counted, number } from "../lib/format.js";
import { parseTyped } from "../lib/json.js";
import { href } from "../lib/links.js";
import { detailOf } from "../lib/refusals.js";
import { button, field, form, linkButton, textArea } from "../parts/controls.js";
import { ask } from "../parts/dialog.js";
import { fileDrop } from "../parts/file-drop.js";
import { card, empty, heading, tile, tiles } from "../parts/frame.js";
import { toastError } from "../parts/notices.js";

const EXAMPLE = `[
  {"id": "order-1", "buyer": "u-7", "sale": "drop", "lines": [{"sku": "SHOE-42"}],
   "state": "confirmed", "created_at": "2027-03-01T02:00:00Z", "payment": "pay-93"}
]`;
/** Far more than one call takes, and as much as a text area shows without delay. */
const MAX_FILE_BYTES = 4 * 1024 * 1024;

/** A list, or the body of the API's call. @param {string} text @returns {unknown[]} */
function ordersIn(text) {
  let given;
  try {
    given = parseTyped(text);
  } catch (error) {
    throw new Error(`This is not JSON: ${detailOf(error)}`);
  }
  const orders = given?.reservations ?? given;
  if (!Array.isArray(orders)) throw new Error('Give a list of orders, or {"reservations": […]}.');
  return orders;
}

/** @param {unknown[]} reservations @param {boolean} dry_run @returns {Promise<Adopted>} */
const adopt = (reservations, dry_run) =>
  send("POST", "adoptions", { reservations, dry_run }).catch((error) => {
    if (!(error instanceof Problem && error.code === "too_large")) throw error;
    throw new Error(`These are too many for one call, so split them: ${error.message}`);
  });

/** @param {Adopted} answer */
const summary = ({ dry_run, adopted, unchanged, left_out }) =>
  tiles(
    tile(dry_run ? "To adopt" : "Adopted", number(adopted)),
    tile("Here already", number(unchanged)),
    tile("Lapsed and left out", number(left_out)),
  );

/** @param {Page} page */
export function adoptPage({ root }) {
  const result = h("div", { class: "page" });
  // What is applied must be what was tried.
  const text = textArea({ required: true, rows: 10, placeholder: EXAMPLE, oninput: () => patch(result) });

  /** @param {File} file */
  async function choose(file) {
    if (file.size > MAX_FILE_BYTES) throw new Error("That file is too large for one call, so split it.");
    text.value = await file.text();
    text.form?.requestSubmit();
  }

  async function dryRun() {
    patch(result);
    const tried = text.value;
    const orders = ordersIn(tried);
    const answer = await adopt(orders, true);
    if (tried !== text.value) return;
    const applier = button("Apply", () => apply(orders, answer), { tone: "primary" });
    const verdict = answer.adopted ? empty("There are units for all of them.", applier) : empty("None is new.");
    patch(result, summary(answer), card("Dry run: nothing has changed yet", verdict));
  }

  /** @param {unknown[]} orders @param {Adopted} tried */
  function apply(orders, tried) {
    ask({
      title: `Adopt ${counted(tried.adopted, "order")}?`,
      text: "They take real units, all or none, and count against their buyers' limits.",
      submit: "Adopt them",
      async run() {
        const answer = await adopt(orders, false);
        const done = empty("The orders are here.", linkButton("See the reservations", href("reservations")));
        patch(result, summary(answer), card("Applied", done));
        return "The orders are adopted.";
      },
    });
  }

  const fields = [
    fileDrop(h("b", {}, "Drop a JSON file here, or choose one"), "Or paste it below", (file) =>
      choose(file).catch(toastError),
    ),
    field("Orders", text, 'Up to 10,000, in 16 MiB. Each is "held", with expires_at, or "confirmed".'),
  ];
  const about = "Brings open and paid orders over from another system. A repeat changes nothing.";
  const sheet = h("div", { class: "card sheet" }, form({ fields, submit: "Dry run", run: dryRun }));
  root.append(heading("Adopt orders", { back: "reservations", about }), sheet, result);
}
