import type { ReplyEvent, Usage } from "./apis/api.ts";

const CHARACTERS_PER_TOKEN = 4;
/** An image costs about as much as this many characters, however long its base64 is. */
const MAX_WORD_LENGTH = 6000;

/** The usage of one request: what its reply has said so far, and an estimate of the rest. */
export class TokenCounter {
  readonly #request: Buffer;
  #seen: Partial<Usage> = {};
  #counted = false;
  #written = 0;

  constructor(request: Buffer) {
    this.#request = request;
  }

  add({ usage = {}, isOutputCounted: counted = false, outputLength: written = 0 }: ReplyEvent): void {
    // Totals only grow, and some gateways repeat as zero what they have said before.
    const news = Object.entries(usage).filter(([, value]) => value);
    this.#seen = { ...this.#seen, ...Object.fromEntries(news) };
    this.#counted ||= counted;
    this.#written += written;
  }

  get usage(): Usage {
    const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0, ...rest } = this.#seen;
    return {
      ...rest,
      input: input + cacheRead + cacheWrite > 0 ? input : estimateTokens(this.#promptLength()),
      output: this.#counted && output > 0 ? output : Math.max(output, estimateTokens(this.#written)),
      cacheRead,
      cacheWrite,
    };
  }

  #promptLength(): number {
    let length = this.#request.length;
    for (const [word] of this.#request.toString("latin1").matchAll(/[\w+/-]+/g)) {
      length -= Math.max(0, word.length - MAX_WORD_LENGTH);
    }
    return length;
  }
}

const estimateTokens = (characters: number) => Math.ceil(characters / CHARACTERS_PER_TOKEN);
