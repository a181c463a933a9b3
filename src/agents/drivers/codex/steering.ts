import { randomUUID } from "node:crypto";
import type { Item } from "./protocol.ts";

/**
 * Steering messages that have no answer yet. When a message arrives as a turn ends, Codex refuses it or stores it
 * without answering. So each is kept until the model has produced output after it.
 */
export class Steering {
  #unanswered: { id: string; text: string; state: "unsent" | "sent" | "echoed" }[] = [];

  add(text: string): void {
    this.#unanswered.push({ id: randomUUID(), text, state: "unsent" });
  }

  takeUnsent() {
    const unsent = this.#unanswered.filter(({ state }) => state === "unsent");
    for (const message of unsent) message.state = "sent";
    return unsent;
  }

  /** Codex echoes a message when it adds it to the conversation. */
  onItemStarted(item: Item): void {
    if (item.type === "userMessage") {
      for (const message of this.#unanswered) if (message.id === item.clientId) message.state = "echoed";
    } else {
      this.#unanswered = this.#unanswered.filter(({ state }) => state !== "echoed");
    }
  }

  /** These need a new turn. */
  takeUnanswered(): string[] {
    return this.#unanswered.splice(0).map(({ text }) => text);
  }
}
