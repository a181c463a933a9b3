/** Characters of one question with its answer, and of all. */
const LONGEST = 2 ** 14;
const MOST = 2 ** 21;

/** Objects never change or go, so what is once known of them stays true, and saves starting git again. */
export class GitQueryCache {
  readonly #answers = new Map<string, string>();
  #size = 0;

  get(question: string): string | undefined {
    return this.#answers.get(question);
  }

  set(question: string, answer: string | undefined): void {
    if (answer === undefined || this.#answers.has(question)) return;
    const size = question.length + answer.length;
    if (size > LONGEST) return;
    if (this.#size + size > MOST) this.clear();
    this.#answers.set(question, answer);
    this.#size += size;
  }

  async getOrRun<Answer extends string | undefined>(
    question: string,
    ask: () => Promise<Answer>,
  ): Promise<Answer | string> {
    const answer = this.#answers.get(question) ?? (await ask());
    this.set(question, answer);
    return answer;
  }

  clear(): void {
    this.#answers.clear();
    this.#size = 0;
  }
}
