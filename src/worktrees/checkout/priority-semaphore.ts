import { availableParallelism } from "node:os";

/** How far work that nobody waits for stands back. It is not passed over for ever. */
const BACKGROUND_DELAY_MS = 60_000;

export const rankNow = ({ background = false } = {}) =>
  performance.now() + (background ? BACKGROUND_DELAY_MS : 0);

/**
 * Lets as many tasks write or erase whole checkouts at once as there are cores, the lowest rank first. Sharing the cores,
 * twenty would all end last; in turn, the first agents are at work while the others' files are written.
 */
export class PrioritySemaphore {
  #free = availableParallelism();
  readonly #waiting: { rank: number; go: () => void }[] = [];

  async run<T>(rank: number, task: () => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((go) => this.#waiting.push({ rank, go }));
    try {
      return await task();
    } finally {
      const next = this.#waiting.sort((one, other) => one.rank - other.rank).shift();
      if (next) next.go();
      else this.#free++;
    }
  }
}
