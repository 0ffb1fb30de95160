// Keeps a page up to date.

import { isOutage } from "./api.js";

export const RETRY_MS = 2000;

/**
 * Runs `work` once, or again and again for as long as an outage fails it.
 * @param {AbortSignal} signal @param {() => Promise<unknown>} work
 * @param {(error: unknown) => void} report gets each run's error, or null
 */
export async function outlastOutage(signal, work, report) {
  while (!signal.aborted) {
    const failure = await work().then(
      () => null,
      (error) => error,
    );
    if (signal.aborted) return;
    report(failure);
    if (!isOutage(failure)) return;
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/**
 * Runs `work` now, and again `interval` ms after each run began, but never two at once and not
 * while the tab is hidden. Answers a function that asks for a run without delay.
 * @param {AbortSignal} signal @param {number} interval @param {() => Promise<unknown> | void} work
 * @param {(error: unknown) => void} [report] gets each run's error, or null
 */
export function keepFresh(signal, interval, work, report) {
  let timer = 0;
  let running = false;
  let askedAgain = false;

  async function run() {
    clearTimeout(timer);
    askedAgain = running;
    if (running || signal.aborted) return;
    running = true;
    const began = performance.now();
    let failure = null;
    try {
      await work();
    } catch (error) {
      failure = error;
    }
    running = false;
    if (signal.aborted) return;
    report?.(failure);
    // A slow server gets at least as long to rest as it took.
    const took = performance.now() - began;
    const pause = isOutage(failure) ? Math.min(interval, RETRY_MS) : interval;
    timer = setTimeout(runIfShown, askedAgain ? 0 : Math.max(pause - took, took));
  }

  const runIfShown = () => document.hidden || run();
  document.addEventListener("visibilitychange", runIfShown, { signal });
  queueMicrotask(run);
  return () => void run();
}
