/** Doubles from a tenth of a second up to `mostMs`, less up to half at random, so that a crowd spreads out. */
export function backoffMs(failures: number, mostMs: number): number {
  return Math.min(100 * 2 ** failures, mostMs) * (1 - Math.random() / 2);
}

/** Ends early, and quietly, with the signal. */
export function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", wake);
  });
}
