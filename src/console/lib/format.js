// Numbers and times, in the viewer's locale and zone.

const NUMBER = new Intl.NumberFormat();
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const MINUTE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const ZONE = MOMENT.resolvedOptions().timeZone;

/** @param {number} value */
export const number = (value) => NUMBER.format(value);

/** @param {number} value */
export const signed = (value) => `${value < 0 ? "−" : "+"}${number(Math.abs(value))}`;

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Never 100% while some is missing, nor 0% while there is some. @param {number} part @param {number} whole */
export function percent(part, whole) {
  const share = whole ? Math.floor((100 * part) / whole) : 0;
  return share === 0 && part > 0 ? "<1%" : `${share}%`;
}

/** @param {string | number} time */
export const moment = (time) => MOMENT.format(new Date(time));

/** To the minute. Either end may be open. @param {string | null} from @param {string | null} until */
export function period(from, until) {
  if (from && until && Date.parse(from) < Date.parse(until)) return MINUTE.formatRange(new Date(from), new Date(until));
  if (until) return `Until ${MINUTE.format(new Date(until))}`;
  return from ? `From ${MINUTE.format(new Date(from))}` : "Until it is ended";
}

/** As a clock shows it, such as 4:07 and 3:04:07, or with days 2d 3h 4m. @param {number} milliseconds */
export function countdown(milliseconds) {
  const seconds = Math.max(0, Math.ceil(milliseconds / 1000));
  const [days, hours] = [Math.floor(seconds / 86400), Math.floor(seconds / 3600) % 24];
  const [minutes, rest] = [Math.floor(seconds / 60) % 60, String(seconds % 60).padStart(2, "0")];
  if (seconds < 3600) return `${minutes}:${rest}`;
  if (days) return `${days}d ${hours}h ${minutes}m`;
  return `${hours}:${String(minutes).padStart(2, "0")}:${rest}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds >= 3600 && seconds % 3600 === 0) return counted(seconds / 3600, "hour");
  return seconds >= 60 && seconds % 60 === 0 ? counted(seconds / 60, "minute") : counted(seconds, "second");
}

/** @param {number} seconds */
export function roughDuration(seconds) {
  const unit = seconds < 90 ? 1 : seconds < 7200 ? 60 : 3600;
  return duration(Math.round(seconds / unit) * unit);
}

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A code as words: sold_out becomes Sold out. @param {string} code */
export const words = (code) => capitalized(code.replaceAll("_", " "));

/** The ledger's actor without the key's id. @param {string} actor */
export const actorName = (actor) => actor.replace(/^key:(.*)\/[^/]*$/, "$1").replace(/^role:/, "SQL role ");
