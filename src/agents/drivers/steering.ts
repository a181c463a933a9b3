import type { DriverRun, DriverTurn, Outcome } from "../contract.ts";

/** Messages that are not yet sent to the agent. */
export class MessageQueue {
  readonly #texts: string[];
  /** Resuming can fail, and would lose a message that was added meanwhile. */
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

  /** Joins all messages. A leading `/` or `$` gets a prefix, so that no agent takes it for a built-in command. */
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
