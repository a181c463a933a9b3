import type { Outcome, SearchRequest, Trial } from "./contract.ts";

interface Started {
  tree: string;
  abort: AbortController;
  /** Settles once the check has ended, and never rejects. */
  ended: Promise<void>;
}

type Ending = { trial: Trial; outcome: Outcome } | { error: unknown };

/** Runs checks, at most `jobs` at once and never two of one tree. One that is cancelled keeps its slot until it ends. */
export class Slots {
  readonly #started = new Map<Trial, Started>();
  readonly #endings: Ending[] = [];
  #wake = () => {};

  constructor(
    private readonly check: SearchRequest["check"],
    private readonly jobs: number,
  ) {}

  /** Runs these trials, cancels all others, and gives the next outcome. */
  async next(trials: Trial[]): Promise<{ trial: Trial; outcome: Outcome }> {
    for (const [trial, { abort }] of this.#started) if (!trials.includes(trial)) abort.abort();
    for (;;) {
      for (const trial of trials) if (this.#canStart(trial)) this.#start(trial);
      const ending = this.#endings.shift();
      if (!ending) await new Promise<void>((resolve) => (this.#wake = resolve));
      else if ("error" in ending) throw ending.error;
      else if (trials.includes(ending.trial)) return ending;
    }
  }

  async close(): Promise<void> {
    for (const { abort } of this.#started.values()) abort.abort();
    for (const { ended } of this.#started.values()) await ended;
  }

  #canStart(trial: Trial): boolean {
    return (
      this.#started.size < this.jobs &&
      !this.#endings.some((ending) => "error" in ending || ending.trial === trial) &&
      ![...this.#started.values()].some(({ tree }) => tree === trial.tree)
    );
  }

  #start(trial: Trial): void {
    const abort = new AbortController();
    const run = async () => ({ trial, outcome: await this.check(trial, abort.signal) });
    const ended = run()
      .catch((error: unknown) => ({ error }))
      .then((ending) => {
        this.#started.delete(trial);
        if (!abort.signal.aborted) this.#endings.push(ending);
        this.#wake();
      });
    this.#started.set(trial, { tree: trial.tree, abort, ended });
  }
}
