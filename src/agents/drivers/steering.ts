import type { DriverRun, DriverTurn, Outcome } from "../contract.ts";

/** What is still to be said to the agent in this run. */
export class MessageQueue {
  readonly #texts: string[];
  /** While the conversation may turn out to be lost, added text would be lost with it. */
  #resuming: boolean;
  #closed = false;
  onAdd = () => {};

  constructor({ message, conversation }: DriverTurn) {
    this.#resuming = conversation !== undefined;
    this.#texts = [message];
  }

  get hasMessages(): boolean {
    return this.#texts.length > 0;
  }

  add(text: string): boolean {
    if (this.#closed || this.#resuming) return false;
    this.#texts.push(text);
    this.onAdd();
    return true;
  }

  /** All of it as one message, which no agent takes for a command of its own. */
  take(): string {
    this.#resuming = false;
    const text = this.#texts.splice(0).join("\n\n");
    return /^\s*[/$]/.test(text) ? `Message:\n${text}` : text;
  }

  close(): void {
    this.#closed = true;
  }
}

export function startSteerableRun(
  turn: DriverTurn,
  run: (queue: MessageQueue) => Promise<Outcome>,
): DriverRun {
  const queue = new MessageQueue(turn);
  const outcome = run(queue).finally(() => queue.close());
  return { outcome, steer: (text) => !turn.signal.aborted && queue.add(text) };
}
