// Makes and revokes a sale's access codes.

import { route, send } from "../lib/api.js";
import { counted, ZONE } from "../lib/format.js";
import { detailOf } from "../lib/refusals.js";
import { field, numberInput, select, textArea, textInput } from "./controls.js";
import { ask } from "./dialog.js";
import { named } from "./field-errors.js";
import { timeInput, valueIn } from "./inputs.js";

const MAX_CODES = 2_000_000;
const CODES_IN_CALL = 50_000;

/** @param {string} sale @param {(codes: string[]) => void} onMade gets all that the dialog has made so far */
export function makeCodes(sale, onMade) {
  const source = select([
    ["count", "Make random ones"],
    ["codes", "Paste my own"],
  ]);
  const [count, pasted] = [numberInput({ required: true, max: MAX_CODES }), textArea({ required: true, rows: 6 })];
  const [uses, expiry] = [numberInput({ required: true, value: 1 }), timeInput()];
  named({ count, codes: pasted, max_uses: uses, expires_at: expiry });
  const countField = field("How many", count);
  const pastedField = field("Your codes", pasted, "One on each line. Case, spaces and hyphens are ignored.");
  function followSource() {
    countField.hidden = count.disabled = source.value !== "count";
    pastedField.hidden = pasted.disabled = source.value !== "codes";
  }
  source.onchange = followSource;
  followSource();

  /** @type {string[]} */
  let made = [];
  /** @param {string} key */
  async function run(key) {
    const terms = { max_uses: uses.valueAsNumber, expires_at: valueIn(expiry) };
    let own = count.disabled ? pasted.value.split("\n").flatMap((line) => line.trim() || []) : null;
    let left = own?.length ?? count.valueAsNumber;
    if (!left) throw new Error("Paste at least one code.");
    try {
      while (left > 0) {
        const part = own ? { codes: own.slice(0, CODES_IN_CALL) } : { count: Math.min(left, CODES_IN_CALL) };
        /** @type {{codes: string[]}} */
        const { codes } = await send(
          "POST",
          route`sales/${sale}/codes`,
          { ...part, ...terms },
          `${key}-${made.length}`,
        );
        made = made.concat(codes);
        own = own?.slice(codes.length) ?? null;
        left -= codes.length;
        onMade(made);
      }
    } catch (error) {
      if (!made.length) throw error;
      // So that the next try goes on where this one stopped.
      if (own) pasted.value = own.join("\n");
      else count.valueAsNumber = left;
      throw new Error(`Added ${counted(made.length, "code")}, and the form now has the rest: ${detailOf(error)}`);
    }
    return `Added ${counted(made.length, "code")}.`;
  }

  const fields = [
    field("Codes", source),
    countField,
    pastedField,
    field("Uses of each", uses, "A hold that is never paid gives its use back."),
    field("Valid until", expiry, `${ZONE}. Empty: no end.`),
  ];
  ask({ title: "Add access codes", fields, submit: "Add the codes", run });
}

/** Without a code it asks for one, since a list of thousands is no place to look. @param {string} sale @param {() => void} refresh @param {string} [code] */
export function revokeCode(sale, refresh, code) {
  const input = textInput({ required: true, maxlength: 255 });
  ask({
    title: code ? `Revoke ${code}?` : "Revoke a code",
    text: "This is final. It lets nobody else in, and the reservations that have used it stay as they are.",
    fields: !code && field("Code", input),
    submit: "Revoke it",
    tone: "danger",
    async run() {
      await send("DELETE", route`sales/${sale}/codes/${code ?? input.value.trim()}`);
      refresh();
      return "The code is revoked.";
    },
  });
}
