// Reservations in a list.

import { moment, number } from "../lib/format.js";
import { buyerLink, link } from "../lib/links.js";
import { reservationBadge, twoLines } from "./frame.js";
import { table } from "./table.js";

/** @param {Reservation} reservation */
export const salesOf = ({ sale, lines }) => [...new Set([sale, ...lines.map((line) => line.sale)])].filter(Boolean);

/** @param {Reservation} reservation */
function cart(reservation) {
  const { lines } = reservation;
  const first = lines.slice(0, 2).map((line) => `${number(line.quantity)} × ${line.sku}`);
  return twoLines(
    [...first, ...(lines.length > 2 ? [`${number(lines.length - 2)} more`] : [])].join(", "),
    salesOf(reservation).join(", "),
  );
}

/** @type {Column<Reservation>[]} */
const COLUMNS = [
  { label: "Reservation", cell: ({ id, created_at }) => twoLines(link("reservations", id), moment(created_at)) },
  { label: "State", cell: reservationBadge },
  { label: "Buyer", cell: ({ buyer }) => buyer && buyerLink(buyer) },
  { label: "Payment", cell: ({ payment }) => payment && link("payments", payment) },
  { label: "Cart", kind: "wide", cell: cart },
];

/** @param {Reservation[]} reservations */
export const reservationTable = (reservations) => table(COLUMNS, reservations, ({ id }) => id);
