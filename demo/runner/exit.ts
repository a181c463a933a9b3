export const EXIT = { fine: 0, finding: 1, couldNotRun: 2 };

/** The demo cannot begin. The message says why and what to do, and is fit to show as it is. */
export class CannotRunError extends Error {}

/** Someone ended the demo, or nobody reads what it prints any more. */
export class InterruptedError extends Error {}

export const errorMessage = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Aborts when the demo should end. Further signals change nothing, so that cleaning up always finishes. */
export function abortOnSignals(): AbortController {
  const ending = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(signal, () => ending.abort(new InterruptedError(`Stopped by ${signal}.`)));
  }
  process.stdout.on("error", () =>
    ending.abort(new InterruptedError("Stopped: standard output was closed.")),
  );
  process.stderr.on("error", () => {});
  return ending;
}
