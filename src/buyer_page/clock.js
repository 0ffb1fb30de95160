// The server's clock. It decides when a sale opens and a hold expires, and a phone's may be minutes off.

const SAMPLES = 3;

let offsetMs = 0;

export const now = () => Date.now() + offsetMs;

/** Negative once it has passed, and infinite where there is no such time. @param {string | null} time */
export const msUntil = (time) => (time ? Date.parse(time) - now() : Number.POSITIVE_INFINITY);

/**
 * The server read its clock about halfway through a round trip. The quickest trip leaves the least doubt.
 * @param {() => Promise<string>} readTime
 */
export async function synchronize(readTime) {
  let quickestMs = Number.POSITIVE_INFINITY;
  let best = offsetMs;
  for (let sample = 0; sample < SAMPLES; sample++) {
    const sent = performance.now();
    const time = Date.parse(await readTime());
    const tripMs = performance.now() - sent;
    if (tripMs < quickestMs) {
      quickestMs = tripMs;
      best = time + tripMs / 2 - Date.now();
    }
  }
  offsetMs = best;
}
