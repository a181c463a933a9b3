/**
 * Tells work from a hang. A process's output is one sign of work, but an agent may print nothing while its model
 * writes or a tool runs. So whoever sees such work reports it here.
 */
export class Activity {
  readonly #openTools = new Set<unknown>();
  #waits = 0;
  #lastAt: number;

  constructor(private readonly now = () => performance.now()) {
    this.#lastAt = now();
  }

  /** Something has just happened. */
  readonly record = (): void => {
    this.#lastAt = this.now();
  };

  /** The process says that it waits in a tool. It may hang there, so this excuses it only for a limited time. */
  startTool(id: unknown): void {
    this.#openTools.add(id);
    this.record();
  }

  endTool(id: unknown): void {
    this.#openTools.delete(id);
    this.record();
  }

  /** The process waits for Coppice itself, which excuses it for as long as that takes. */
  async waitFor<T>(work: Promise<T>): Promise<T> {
    this.#waits += 1;
    try {
      return await work;
    } finally {
      this.#waits -= 1;
      this.record();
    }
  }

  /** Milliseconds since the last sign of work, less `toolLimit` if a tool is running. */
  getSilence(toolLimit = 0): number {
    const quiet = this.now() - this.#lastAt;
    return this.#waits > 0 ? 0 : quiet - (this.#openTools.size > 0 ? toolLimit : 0);
  }
}
