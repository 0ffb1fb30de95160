// A sale's access codes.

import { get, getAll, route } from "../lib/api.js";
import { now } from "../lib/clock.js";
import { saveCsv } from "../lib/csv.js";
import { h, patch } from "../lib/dom.js";
import { counted, moment, number } from "../lib/format.js";
import { link } from "../lib/links.js";
import { makeCodes, revokeCode } from "../parts/code-actions.js";
import { button } from "../parts/controls.js";
import { badge, empty, heading } from "../parts/frame.js";
import { toast } from "../parts/notices.js";
import { actionColumn, pagedList, table } from "../parts/table.js";

/** @type {(keyof AccessCode)[]} */
const EXPORTED = ["code", "uses", "max_uses", "created_at", "expires_at", "revoked_at"];

/** @param {AccessCode} code */
function stateOf({ uses, max_uses, expires_at, revoked_at }) {
  if (revoked_at) return "revoked";
  if (expires_at && Date.parse(expires_at) <= now()) return "expired";
  return uses < max_uses ? "active" : "used_up";
}

/** @param {string} sale @param {AbortSignal} signal */
async function exportAll(sale, signal) {
  /** @type {AccessCode[]} */
  const codes = await getAll(route`sales/${sale}/codes`, {}, signal, (read) => toast(`Read ${counted(read, "code")}…`));
  saveCsv(`${sale}-codes.csv`, [EXPORTED, ...codes.map((code) => EXPORTED.map((name) => code[name]))]);
  toast(`Exported ${counted(codes.length, "code")}.`);
}

/** @param {Page} page */
export function codesPage({ root, name, signal }) {
  const refresh = () => void list.refresh();
  /** @param {AccessCode} code */
  const revoker = ({ code, revoked_at }) =>
    !revoked_at && button("Revoke", () => revokeCode(name, refresh, code), { tone: "quiet", name: `Revoke ${code}` });
  /** @type {Column<AccessCode>[]} */
  const columns = [
    { label: "Code", cell: ({ code }) => h("code", { dir: "auto" }, code) },
    { label: "State", cell: (code) => badge(stateOf(code)) },
    { label: "Uses", cell: ({ uses, max_uses }) => `${number(uses)} of ${number(max_uses)}` },
    { label: "Valid until", cell: ({ expires_at }) => expires_at && moment(expires_at) },
    actionColumn(revoker),
  ];
  /** @param {AccessCode[]} codes @returns {Content} */
  const show = (codes) => (codes.length ? table(columns, codes, ({ code }) => code) : empty("The sale has no codes."));
  const list = pagedList({ path: () => route`sales/${name}/codes`, signal, show });

  const [unused, fresh] = [h("p", { class: "notice warn" }), h("div", { class: "notice good spread" })];
  /** The list mixes them with the older ones. @param {string[]} codes */
  function offerNew(codes) {
    const save = () => saveCsv(`${name}-new-codes.csv`, [["code"], ...codes.map((code) => [code])]);
    patch(fresh, counted(codes.length, "new code"), button("Export only these", save));
    refresh();
  }
  /** @param {Sale} sale */
  const warn = ({ presale_at, code_required }) =>
    patch(
      unused,
      !presale_at && !code_required && "The sale asks for no code. Edit it to add a presale, or to need one.",
    );
  // The list reports what is wrong.
  get(route`sales/${name}`, {}, signal).then(warn, () => {});

  const actions = [
    button("Export as CSV", () => exportAll(name, signal)),
    button("Revoke a code", () => revokeCode(name, refresh)),
    button("Add codes", () => makeCodes(name, offerNew), { tone: "primary" }),
  ];
  const head = heading("Access codes", { back: "sales", about: ["Of the sale ", link("sales", name)], actions });
  root.append(head, unused, fresh, h("div", { class: "card" }, list.element));
  refresh();
}
