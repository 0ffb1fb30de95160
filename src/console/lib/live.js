// Keeps a page up to date.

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
    timer = setTimeout(runIfShown, askedAgain ? 0 : Math.max(interval - took, took));
  }

  const runIfShown = () => document.hidden || run();
  document.addEventListener("visibilitychange", runIfShown, { signal });
  queueMicrotask(run);
  return () => void run();
}
