interface Use {
  running: number;
  /** Counts all uses and changes so far. */
  begun: number;
  /** Resolves when the running change ends. */
  change?: Promise<unknown>;
}

/** Tracks the uses of each repository's mirror, so that objects are deleted only while there are none. */
export class MirrorUsage {
  readonly #uses = new Map<number, Use>();

  /** Returns the function that ends the use. */
  async begin(repo: number): Promise<() => void> {
    const use = this.#getUse(repo);
    use.running++;
    use.begun++;
    await use.change;
    let isOver = false;
    return () => {
      if (!isOver) use.running--;
      isOver = true;
    };
  }

  async during<T>(repo: number, task: () => Promise<T>): Promise<T> {
    const end = await this.begin(repo);
    return task().finally(end);
  }

  /**
   * Undefined while the mirror is in use. Otherwise returns a function that runs a change, unless a use has begun since
   * this call. Uses that begin during the change wait for it.
   */
  whileIdle(repo: number): ((change: () => Promise<void>) => Promise<void>) | undefined {
    const use = this.#getUse(repo);
    const { begun, running } = use;
    if (running > 0) return undefined;
    return async (change) => {
      if (use.begun !== begun) return;
      use.begun++;
      const changing = change();
      use.change = Promise.allSettled([changing]);
      await changing;
    };
  }

  #getUse(repo: number): Use {
    const use = this.#uses.get(repo) ?? { running: 0, begun: 0 };
    this.#uses.set(repo, use);
    return use;
  }
}
