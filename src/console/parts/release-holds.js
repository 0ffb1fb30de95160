// Releases all unpaid holds of an item.

import { send } from "../lib/api.js";
import { counted } from "../lib/format.js";
import { reasonField } from "./controls.js";
import { ask } from "./dialog.js";

/** @param {{sku: string, sale?: string}} scope @param {() => void} refresh */
export function releaseHolds({ sku, sale }, refresh) {
  const reason = reasonField();
  // A try that follows a failure goes on with the call that failed.
  let [calls, total] = [0, 0];
  ask({
    title: `Release the holds of ${sku}?`,
    text: `Every unpaid cart that has it, ${sale ? "from this sale" : "in any sale or none"}, is released whole. A payment that comes later will be refused. Paid orders stay.`,
    fields: reason.element,
    submit: "Release them",
    tone: "danger",
    async run(key) {
      for (let more = true; more; calls++) {
        const answer = await send("POST", "releases", { sku, sale, reason: reason.value() }, `${key}-${calls}`);
        total += answer.released;
        more = answer.more;
      }
      refresh();
      return `Released ${counted(total, "reservation")}.`;
    },
  });
}
