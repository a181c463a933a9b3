import type { McpServer } from "../config/schema/harnesses.ts";
import { createRedactor } from "../text/redact.ts";
import { REDACTED } from "../text/words.ts";
import type { AgentEvent, Outcome, Result } from "./contract.ts";

/** A shorter value would match ordinary text. */
const MIN_SECRET_LENGTH = 4;
/** An MCP server's variables and headers also hold plain settings, which are usually shorter. */
const MIN_MCP_SECRET_LENGTH = 16;
const MIN_PART_LENGTH = 8;

/** Redacts the secrets that a run's sandbox was given. It cannot find a secret that the agent has encoded. */
export class RunRedactor {
  /** The longest first, since one may contain another. */
  readonly #forms: string[];
  readonly redact: (text: string) => string;

  constructor(own: Record<string, string>, mcp: Record<string, McpServer>, others: string[] = []) {
    const mcpValues = Object.values(mcp).flatMap((server) =>
      Object.values("url" in server ? server.headers : server.env),
    );
    const forms = [
      ...Object.values(own).filter((value) => value.length >= MIN_SECRET_LENGTH),
      ...others,
      ...mcpValues.filter((value) => value.length >= MIN_MCP_SECRET_LENGTH),
    ]
      .flatMap((value) => [value, ...getSecretParts(value)])
      .flatMap((value) => [value, JSON.stringify(value).slice(1, -1)]);
    this.#forms = [...new Set(forms)].toSorted((a, b) => b.length - a.length);
    // A host name comes back in lower case.
    this.redact = createRedactor(this.#forms, { ignoreCase: true });
  }

  redactEvent(event: AgentEvent): AgentEvent {
    switch (event.type) {
      case "conversation":
        return event;
      case "tool":
        return { ...event, name: this.redact(event.name), detail: this.#redactTruncated(event.detail) };
      case "child": {
        const { name, model } = event;
        return {
          ...event,
          ...(name && { name: this.#redactTruncated(name) }),
          ...(model && { model: this.redact(model) }),
        };
      }
      case "tool-result":
        return { ...event, text: this.#redactTruncated(event.text) };
      case "text":
      case "notice":
        return { ...event, text: this.redact(event.text) };
    }
  }

  redactOutcome(outcome: Outcome): Outcome {
    const refusedHosts = outcome.refusedHosts.map((host) => this.redact(host));
    return { ...outcome, result: this.#redactResult(outcome.result), refusedHosts };
  }

  #redactResult(result: Result): Result {
    if (result.kind === "done") return { ...result, summary: this.redact(result.summary) };
    if (result.kind === "overloaded") return { ...result, cause: this.#redactTruncated(result.cause) };
    if (result.kind === "limited") return { ...result, said: result.said && this.redact(result.said) };
    if (result.kind !== "failed") return result;
    return { ...result, reason: this.redact(result.reason), log: this.#redactTruncated(result.log) };
  }

  /** Also redacts a secret that was cut off at the start or the end of the text. */
  #redactTruncated(truncated: string): string {
    let text = this.redact(truncated);
    for (const form of this.#forms) {
      for (let length = Math.min(form.length - 1, text.length); length >= MIN_PART_LENGTH; length--) {
        if (text.endsWith(form.slice(0, length))) text = text.slice(0, -length) + REDACTED;
        if (text.startsWith(form.slice(-length))) text = REDACTED + text.slice(length);
      }
    }
    return text;
  }
}

/** Parts that are secrets too: each line of a key file, the token after `Bearer`, and the password in a URL. */
function getSecretParts(value: string): string[] {
  const token = /^\w+ (\S+)$/.exec(value)?.[1] ?? "";
  const password = /^[\w+.-]+:\/\/[^/:]*:([^/]+)@/.exec(value)?.[1] ?? "";
  const lines = value.split("\n").map((line) => line.trim());
  return [token, password, ...lines].filter((part) => part.length >= MIN_PART_LENGTH);
}
