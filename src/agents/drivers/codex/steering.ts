import { randomUUID } from "node:crypto";
import type { Item } from "./protocol.ts";

interface SteeringMessage {
  id: string;
  text: string;
}

/**
 * What was said to a run and has had no answer. Codex refuses words that come as its turn ends, or files them away
 * unanswered, so they are kept until the model has gone on after them.
 */
export class Steering {
  #unanswered: (SteeringMessage & { state: "unsent" | "sent" | "echoed" })[] = [];

  add(text: string): void {
    this.#unanswered.push({ id: randomUUID(), text, state: "unsent" });
  }

  /** What the turn under way has not been sent yet. */
  takeUnsent(): SteeringMessage[] {
    const unsent = this.#unanswered.filter(({ state }) => state === "unsent");
    for (const message of unsent) message.state = "sent";
    return unsent;
  }

  /** Codex echoes a message as it puts that in the conversation. */
  onItemStarted(item: Item): void {
    if (item.type === "userMessage") {
      for (const message of this.#unanswered) if (message.id === item.clientId) message.state = "echoed";
    } else {
      this.#unanswered = this.#unanswered.filter(({ state }) => state !== "echoed");
    }
  }

  /** What needs a turn of its own. */
  takeUnanswered(): string[] {
    return this.#unanswered.splice(0).map(({ text }) => text);
  }
}
