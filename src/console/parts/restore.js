// A shop that a restore or a failover has stopped.

import { send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { moment } from "../lib/format.js";
import { can } from "../lib/session.js";
import { button } from "./controls.js";
import { ask } from "./dialog.js";

/** @param {() => void} refresh */
function resume(refresh) {
  ask({
    title: "Resume sales and deliveries?",
    text: "First send the lost orders and payments again, and count the stock. Otherwise units are sold twice.",
    submit: "Resume now",
    async run() {
      await send("POST", "restore/resume");
      refresh();
      return "Sales and deliveries are resumed.";
    },
  });
}

/** @param {string} at @param {string | null} cause @param {() => void} refresh */
export function restoreNotice(at, cause, refresh) {
  const what = cause === "restore" ? "was restored" : "was found to have lost orders or other changes";
  return h(
    "p",
    { class: "notice warn" },
    `The database ${what} (${moment(at)}). Sales are paused and deliveries are off. `,
    can("steer") && button("Resume sales and deliveries", () => resume(refresh)),
  );
}
