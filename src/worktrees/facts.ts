const MOST = 2000;
const LONGEST = 2000;

/** Objects never change or go, so what is once known of them stays true, and saves starting git again. */
export class Facts {
  readonly #answers = new Map<string, string>();

  recall(question: string): string | undefined {
    return this.#answers.get(question);
  }

  learn(question: string, answer: string | undefined): void {
    if (answer === undefined || answer.length > LONGEST) return;
    if (this.#answers.size >= MOST) this.clear();
    this.#answers.set(question, answer);
  }

  async find<Answer extends string | undefined>(
    question: string,
    ask: () => Promise<Answer>,
  ): Promise<Answer | string> {
    const answer = this.#answers.get(question) ?? (await ask());
    this.learn(question, answer);
    return answer;
  }

  clear(): void {
    this.#answers.clear();
  }
}
