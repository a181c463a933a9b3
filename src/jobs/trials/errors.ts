/** Ends this try. After `wait` milliseconds the job starts again from what it has stored. */
export class WaitingError extends Error {
  constructor(readonly wait: number) {
    super("The job waits.");
  }
}

/** The checks could not be run. The message is Markdown, and says why. */
export class NotRunError extends Error {}
