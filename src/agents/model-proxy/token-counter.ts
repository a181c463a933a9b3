import type { ReplyEvent, Usage } from "./apis/api.ts";

const CHARACTERS_PER_TOKEN = 4;
/** An image costs about as much as this many characters, however long its base64 is. */
const MAX_WORD_LENGTH = 6000;

/** The usage of one request: what the reply has reported so far, and an estimate of the rest. */
export class TokenCounter {
  readonly #seen: Partial<Usage> = {};
  #hasFinalOutputCount = false;
  #outputLength = 0;

  constructor(private readonly request: Buffer) {}

  add({ usage = {}, hasFinalOutputCount = false, outputLength = 0 }: ReplyEvent): void {
    // Totals only grow, but some gateways repeat an earlier count as zero.
    const nonZero = Object.entries(usage).filter(([, value]) => value);
    Object.assign(this.#seen, Object.fromEntries(nonZero));
    this.#hasFinalOutputCount ||= hasFinalOutputCount;
    this.#outputLength += outputLength;
  }

  get usage(): Usage {
    const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0, ...rest } = this.#seen;
    return {
      ...rest,
      input: input + cacheRead + cacheWrite > 0 ? input : estimateTokens(this.#promptLength()),
      output:
        this.#hasFinalOutputCount && output > 0
          ? output
          : Math.max(output, estimateTokens(this.#outputLength)),
      cacheRead,
      cacheWrite,
    };
  }

  #promptLength(): number {
    let length = this.request.length;
    for (const [word] of this.request.toString("latin1").matchAll(/[\w+/-]+/g)) {
      length -= Math.max(0, word.length - MAX_WORD_LENGTH);
    }
    return length;
  }
}

const estimateTokens = (characters: number) => Math.ceil(characters / CHARACTERS_PER_TOKEN);
