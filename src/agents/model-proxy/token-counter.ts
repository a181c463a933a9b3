import type { ReplyEvent, Usage } from "./apis/api.ts";

const CHARACTERS_PER_TOKEN = 4;
/** An image costs about as much as this many characters, however long its base64 is. */
const MAX_WORD_LENGTH = 6000;

/** The usage of one request: what the reply has reported so far, and an estimate of the rest. */
export class TokenCounter {
  readonly #seen: Partial<Usage> = {};
  #hasFinalOutputCount = false;
  #outputLength = 0;
  #totalTokens = 0;

  constructor(private readonly request: Buffer) {}

  add({ usage = {}, totalTokens, hasFinalOutputCount = false, outputLength = 0 }: ReplyEvent): void {
    // Totals only grow, but some gateways repeat an earlier count as zero.
    const nonZero = Object.entries(usage).filter(([, value]) => value);
    Object.assign(this.#seen, Object.fromEntries(nonZero));
    this.#totalTokens = totalTokens || this.#totalTokens;
    this.#hasFinalOutputCount ||= hasFinalOutputCount;
    this.#outputLength += outputLength;
  }

  get usage(): Usage {
    const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0, ...rest } = this.#seen;
    const counts = { ...rest, cacheRead, cacheWrite };
    const prompt = input + cacheRead + cacheWrite;
    const total = this.#totalTokens;
    // What the total holds beyond the named counts is thinking, or output whose count is missing.
    const counted = prompt > 0 ? Math.max(output, total - prompt) : output;
    const isExact = this.#hasFinalOutputCount && (counted > 0 || (prompt > 0 && total > 0));
    const written = isExact ? counted : Math.max(counted, estimateTokens(this.#outputLength));
    if (prompt > 0) return { ...counts, input, output: written };
    if (total === 0) return { ...counts, input: estimateTokens(this.#promptLength()), output: written };
    return { ...counts, input: Math.max(0, total - written), output: Math.min(total, written) };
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
