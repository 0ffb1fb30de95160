// The audit: what the hourly one found, a fresh one on request, and the repair.

import { get, send } from "../lib/api.js";
import { now } from "../lib/clock.js";
import { h, patch } from "../lib/dom.js";
import { counted, moment, number, words } from "../lib/format.js";
import { can } from "../lib/session.js";
import { button, reasonField } from "./controls.js";
import { ask } from "./dialog.js";
import { card, empty, twoLines } from "./frame.js";
import { shortTable } from "./table.js";

/** @type {Column<Finding>[]} */
const FINDINGS = [
  { label: "About", cell: (finding) => twoLines(finding.subject, words(finding.kind)) },
  { label: "Finding", kind: "wide", cell: (finding) => finding.detail },
  { label: "Expected", kind: "number", cell: ({ expected }) => expected !== null && number(expected) },
  { label: "Found", kind: "number", cell: ({ found }) => found !== null && number(found) },
];

/** @param {Health} health */
function lastScheduled({ audited_at, audit_findings }) {
  if (!audited_at) return "The hourly audit has not run yet.";
  const found = audit_findings ? `${counted(audit_findings, "finding")}. Run it again to see them` : "no findings";
  return `The hourly audit of ${moment(audited_at)} had ${found}.`;
}

/** An audit reads the whole shop, so it runs only when asked. @param {AbortSignal} signal @param {() => void} onRun */
export function auditCard(signal, onRun) {
  const element = h("div");
  /** @type {number | undefined} */
  let found;

  /** @param {Content} content @param {Content} [action] */
  function show(content, action) {
    patch(element, card("Audit", content, h("div", { class: "actions" }, action, button("Run the audit", audit))));
  }

  async function audit() {
    /** @type {{findings: Finding[]}} */
    const { findings } = await get("audit", {}, signal);
    found = findings.length;
    onRun();
    if (!findings.length) return show(empty(`Figures, reservations and the ledger agree, as of ${moment(now())}.`));
    show(shortTable(FINDINGS, findings), can("steer") && button("Repair", repair, { tone: "warning" }));
  }

  async function repair() {
    /** @type {{findings: Finding[], changes: unknown[]}} */
    const { findings, changes } = await send("POST", "audit/repair", { dry_run: true });
    const reason = reasonField();
    ask({
      title: `Repair ${counted(findings.length, "finding")}?`,
      text: `It rebuilds the figures of ${counted(changes.length, "item")} from the ledger and the reservations.`,
      fields: reason.element,
      submit: "Repair them",
      tone: "danger",
      async run() {
        await send("POST", "audit/repair", { dry_run: false, reason: reason.value() });
        await audit();
        return "The repair is done.";
      },
    });
  }

  return {
    element,
    hasFindings: () => Boolean(found),
    update: (/** @type {Health} */ health) => found === undefined && show(empty(lastScheduled(health))),
  };
}
