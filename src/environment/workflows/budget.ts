/** Ends the reading of a job or a file. Its message is the reason that the verdict gives. */
export class UnreadableError extends Error {}

/** Counts work in characters and not in time, so that the same files always give the same result. */
export class Budget {
  constructor(
    private left: number,
    private readonly reason: string,
    private readonly outer?: Budget,
  ) {}

  spend(amount: number): void {
    this.left -= amount;
    if (this.left < 0) throw new UnreadableError(this.reason);
    this.outer?.spend(amount);
  }

  /** A part of this budget, so that one job cannot use it all. */
  share(amount: number): Budget {
    return new Budget(amount, this.reason, this);
  }
}
