import { randomBytes } from "node:crypto";

/** Keeps values behind random codes, each for `lifetime` milliseconds. */
export class ExpiringCodes<Value> {
  readonly #held = new Map<string, { value: Value; expiresAt: number }>();
  readonly #lifetime: number;

  constructor(lifetime: number) {
    this.#lifetime = lifetime;
  }

  issue(value: Value, prefix = "") {
    const code = prefix + randomBytes(20).toString("hex");
    this.#held.set(code, { value, expiresAt: Date.now() + this.#lifetime });
    return code;
  }

  read(code = "") {
    const ticket = this.#held.get(code);
    return ticket && ticket.expiresAt > Date.now() ? ticket.value : undefined;
  }

  /** Works once. */
  redeem(code = "") {
    const value = this.read(code);
    this.#held.delete(code);
    return value;
  }

  revoke(matches: (value: Value) => boolean) {
    for (const [code, { value }] of this.#held) if (matches(value)) this.#held.delete(code);
  }
}
