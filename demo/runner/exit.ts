export const EXIT = { fine: 0, finding: 1, couldNotRun: 2 };

/** The demo cannot start. The message is for the user: it says why, and what to do. */
export class CannotRunError extends Error {}

/** The user stopped the demo, or its standard output was closed. */
export class InterruptedError extends Error {}

export const errorMessage = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Aborts when the demo should end. Further signals change nothing, so that cleaning up always finishes. */
export function abortOnSignals(): AbortController {
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(signal, () => stop.abort(new InterruptedError(`Stopped by ${signal}.`)));
  }
  process.stdout.on("error", () => stop.abort(new InterruptedError("Stopped: standard output was closed.")));
  process.stderr.on("error", () => {});
  return stop;
}
