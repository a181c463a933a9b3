import { LRUCache } from "lru-cache";

interface Work<Result> {
  result: Promise<Result>;
  controller: AbortController;
  waiters: number;
}

const MAX_REMEMBERED = 500;

/** Does the work of one key once for all who ask at the same time, and remembers the result for a while. */
export class SharedWork<Result extends object> {
  readonly #running = new Map<string, Work<Result>>();
  readonly #remembered = new LRUCache<string, Result>({ max: MAX_REMEMBERED });

  /** `keepFor` gives milliseconds, or 0 to forget a result at once. What is thrown is never remembered. */
  constructor(private readonly keepFor: (result: Result) => number) {}

  /** An abort ends this wait alone. The work is aborted when nobody waits for it any more. */
  async get(
    key: string,
    signal: AbortSignal,
    start: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    signal.throwIfAborted();
    const known = this.#remembered.get(key);
    if (known) return known;
    const work = this.#running.get(key) ?? this.#start(key, start);
    const done = new AbortController();
    work.waiters++;
    try {
      return await new Promise<Result>((resolve, reject) => {
        signal.addEventListener("abort", () => reject(signal.reason), { signal: done.signal });
        work.result.then(resolve, reject);
      });
    } finally {
      done.abort();
      if (--work.waiters === 0) {
        this.#running.delete(key);
        work.controller.abort();
        // It cleans up first, since the process may end next.
        await work.result.catch(() => {});
      }
    }
  }

  #start(key: string, start: (signal: AbortSignal) => Promise<Result>): Work<Result> {
    const controller = new AbortController();
    const result = start(controller.signal).then((value) => {
      const ttl = this.keepFor(value);
      if (ttl > 0 && !controller.signal.aborted) this.#remembered.set(key, value, { ttl });
      return value;
    });
    const work = { result, controller, waiters: 0 };
    this.#running.set(key, work);
    return work;
  }
}
