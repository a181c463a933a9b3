import type { McpServer } from "../config/schema/harnesses.ts";
import { HIDDEN } from "../text/words.ts";
import type { AgentEvent, Outcome, Result } from "./contract.ts";

/** Anything shorter would be found in any text. */
const SHORTEST_SECRET = 4;
/** An MCP server's variables and headers also hold plain settings, which are mostly shorter. */
const SHORTEST_OF_SERVER = 16;
const SHORTEST_PART = 8;

/** The secrets that a run's sandbox is given. It finds them as they are, and not what an agent has encoded. */
export class Secrets {
  /** The longest first, since one may hold another. */
  readonly #forms: string[];
  readonly #pattern?: RegExp;

  constructor(own: Record<string, string>, mcp: Record<string, McpServer>, inFiles: string[] = []) {
    const ofServers = Object.values(mcp).flatMap((server) =>
      Object.values("url" in server ? server.headers : server.env),
    );
    const forms = [
      ...Object.values(own).filter((value) => value.length >= SHORTEST_SECRET),
      ...inFiles,
      ...ofServers.filter((value) => value.length >= SHORTEST_OF_SERVER),
    ]
      .flatMap((value) => [value, ...partsOf(value)])
      .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)]);
    this.#forms = [...new Set(forms)].toSorted((a, b) => b.length - a.length);
    const escaped = this.#forms.map((form) => form.replaceAll(/[^\w\s]/g, "\\$&"));
    // A host's name comes back in small letters.
    if (escaped.length > 0) this.#pattern = new RegExp(escaped.join("|"), "gi");
  }

  conceal(text: string): string {
    return this.#pattern ? text.replaceAll(this.#pattern, HIDDEN) : text;
  }

  concealEvent(event: AgentEvent): AgentEvent {
    switch (event.type) {
      case "conversation":
        return event;
      case "tool":
        return { ...event, name: this.conceal(event.name), detail: this.#concealCut(event.detail) };
      case "child": {
        const { name, model } = event;
        return {
          ...event,
          ...(name && { name: this.#concealCut(name) }),
          ...(model && { model: this.conceal(model) }),
        };
      }
      case "tool-result":
        return { ...event, text: this.#concealCut(event.text) };
      case "text":
      case "notice":
        return { ...event, text: this.conceal(event.text) };
    }
  }

  concealOutcome(outcome: Outcome): Outcome {
    const refusedHosts = outcome.refusedHosts.map((host) => this.conceal(host));
    return { ...outcome, result: this.#concealResult(outcome.result), refusedHosts };
  }

  #concealResult(result: Result): Result {
    if (result.kind === "done") return { ...result, summary: this.conceal(result.summary) };
    if (result.kind === "overloaded") return { ...result, cause: this.#concealCut(result.cause) };
    if (result.kind !== "failed") return result;
    return { ...result, reason: this.conceal(result.reason), log: this.#concealCut(result.log) };
  }

  /** For text that may have been shortened in the middle of a secret, at either end. */
  #concealCut(cut: string): string {
    let text = this.conceal(cut);
    for (const form of this.#forms) {
      for (let length = Math.min(form.length - 1, text.length); length >= SHORTEST_PART; length--) {
        if (text.endsWith(form.slice(0, length))) text = text.slice(0, -length) + HIDDEN;
        if (text.startsWith(form.slice(-length))) text = HIDDEN + text.slice(length);
      }
    }
    return text;
  }
}

/** What is secret by itself: each line of a key file, the token after `Bearer`, and the password in a URL. */
function partsOf(value: string): string[] {
  const token = /^\w+ (\S+)$/.exec(value)?.[1] ?? "";
  const password = /^[\w+.-]+:\/\/[^/:]*:([^/]+)@/.exec(value)?.[1] ?? "";
  const lines = value.split("\n").map((line) => line.trim());
  return [token, password, ...lines].filter((part) => part.length >= SHORTEST_PART);
}
