// Days and times in the viewer's zone, written as date and time inputs take them.

/** Such as 2027-03-01T09:00:00. @param {string | number} time */
export function localTime(time) {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}

/** Such as 2027-03-01. @param {string | number} time */
export const dayOf = (time) => localTime(time).slice(0, 10);

/** The midnight that begins a day, or one so many later. A day need not have 24 hours. @param {string} day */
export function midnight(day, later = 0) {
  const noon = new Date(`${day}T12:00`);
  noon.setDate(noon.getDate() + later);
  return new Date(noon.setHours(0)).toISOString();
}
