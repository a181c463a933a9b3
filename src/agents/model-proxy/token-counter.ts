import type { Reading, Usage } from "./apis/api.ts";

const CHARACTERS_PER_TOKEN = 4;
/** An image costs about as much as this many characters, however long its base64 is. */
const LONGEST_WORD = 6000;

/** The usage of one request: what its reply has said so far, and an estimate of the rest. */
export class Tally {
  readonly #request: Buffer;
  #seen: Partial<Usage> = {};
  #counted = false;
  #written = 0;

  constructor(request: Buffer) {
    this.#request = request;
  }

  add({ usage = {}, counted = false, written = 0 }: Reading): void {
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
      input: input + cacheRead + cacheWrite > 0 ? input : tokensIn(this.#promptLength()),
      output: this.#counted && output > 0 ? output : Math.max(output, tokensIn(this.#written)),
      cacheRead,
      cacheWrite,
    };
  }

  #promptLength(): number {
    let length = this.#request.length;
    for (const [word] of this.#request.toString("latin1").matchAll(/[\w+/-]+/g)) {
      length -= Math.max(0, word.length - LONGEST_WORD);
    }
    return length;
  }
}

const tokensIn = (characters: number) => Math.ceil(characters / CHARACTERS_PER_TOKEN);
