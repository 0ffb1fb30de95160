// The sale form's rules.

import { ZONE } from "../lib/format.js";
import { checkbox, field, fieldGroup, fieldRow, folded, numberInput, select } from "./controls.js";
import { named } from "./field-errors.js";
import { changesIn, jsonInput, timeInput } from "./inputs.js";
import { MODES } from "./sale-figures.js";
import { limitFields } from "./sale-limit-fields.js";

/** @param {Partial<Sale>} sale */
export function timeFields(sale) {
  const inputs = {
    starts_at: timeInput(sale.starts_at),
    ends_at: timeInput(sale.ends_at),
    presale_at: timeInput(sale.presale_at),
    allocate_at: timeInput(sale.allocate_at),
  };
  const elements = fieldGroup(
    `When (${ZONE})`,
    fieldRow(
      field("Opens", inputs.starts_at, "Empty: at once."),
      field("Ends", inputs.ends_at, "Empty: when you end it."),
      field("Presale opens", inputs.presale_at, "For buyers with an access code. Empty: none."),
      field("Takes its units", inputs.allocate_at, "Until then they stay in stock. Empty: now."),
    ),
  );
  return { elements, value: changesIn(named(inputs)) };
}

/** @param {Partial<Sale>} sale */
export function admissionFields(sale) {
  const inputs = {
    mode: select(Object.entries(MODES), sale.mode),
    hold_seconds: numberInput({ value: sale.hold_seconds, required: true }),
    draws_at: timeInput(sale.draws_at),
    admit_per_second: numberInput({ value: sale.admit_per_second, max: 100_000 }),
    code_required: checkbox(sale.code_required ?? false),
    max_waiting: numberInput({ value: sale.max_waiting, required: "sale" in sale }),
    max_wait_seconds: numberInput({ value: sale.max_wait_seconds, required: "sale" in sale }),
    holds_per_buyer: numberInput({ value: sale.holds_per_buyer }),
    proof_of_work: numberInput({ value: sale.proof_of_work }),
    wait_for_refunds: checkbox(sale.wait_for_refunds ?? false),
  };
  const value = changesIn(named(inputs));

  const draws = field("Draws at", inputs.draws_at, "Everyone who asked by then has the same chance.");
  const pace = field("Admitted per second", inputs.admit_per_second, "What your checkout can take. Empty: no pace.");
  function followMode() {
    inputs.draws_at.required = inputs.mode.value === "draw";
    draws.hidden = !inputs.draws_at.required;
    pace.hidden = inputs.mode.value === "instant";
    if (draws.hidden) inputs.draws_at.value = "";
    if (pace.hidden) inputs.admit_per_second.value = "";
  }
  inputs.mode.onchange = followMode;
  followMode();

  const elements = fieldGroup(
    "Who gets the units",
    fieldRow(
      field("Mode", inputs.mode),
      field("Seconds to pay", inputs.hold_seconds, "An unpaid hold then goes back on sale."),
      draws,
      pace,
    ),
    field("Only buyers with an access code", inputs.code_required),
    folded("The queue, and bots", false, [
      fieldRow(
        field("Longest queue", inputs.max_waiting, "Requests that may wait at once."),
        field("Longest wait, in seconds", inputs.max_wait_seconds, "A request is then turned away."),
        field("Holds per buyer", inputs.holds_per_buyer, "Counts those that were never paid, too."),
        field("Proof of work", inputs.proof_of_work, "Tries for a buyer's browser, such as 5000."),
      ),
      field("Wait for refunds", inputs.wait_for_refunds, "Buyers may stay in the queue when all is paid for."),
    ]),
  );
  return { elements, value };
}

/** @param {Partial<Sale>} sale @param {AbortSignal} signal */
export function buyerLimitFields(sale, signal) {
  const inputs = {
    limit_per_buyer: numberInput({ value: sale.limit_per_buyer }),
    limit_per_group: numberInput({ value: sale.limit_per_group }),
  };
  const [changes, shared] = [changesIn(named(inputs)), limitFields(signal, sale.limits ?? [])];
  const elements = fieldGroup(
    "How many each may have",
    fieldRow(
      field("Limit per buyer", inputs.limit_per_buyer, "Units over all items. Empty: no limit."),
      field("Limit per group", inputs.limit_per_group, "Units of each group. Empty: no limit."),
    ),
    shared.elements,
  );
  return { elements, value: () => ({ ...changes(), ...shared.value() }) };
}

/** These alone can change after the end. @param {Partial<Sale>} sale */
export function displayFields(sale) {
  const inputs = {
    public: checkbox(sale.public ?? false),
    metadata: jsonInput(sale.metadata, '{"title": "Spring"}', 16),
  };
  const elements = fieldGroup(
    "What buyers see",
    field(
      "Public",
      inputs.public,
      "Anyone may read its times, its metadata and the share that is sold, without a key.",
    ),
    field("Metadata", inputs.metadata, "JSON of your own. Buyers can read it."),
  );
  return { elements, value: changesIn(named(inputs)) };
}
