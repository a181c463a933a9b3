const KEPT_CHARACTERS = 64 * 1024;

/** The last part of a text that arrives in pieces. */
export class LogTail {
  #text = "";

  add(piece: string): void {
    this.#text += piece;
    if (this.#text.length > 2 * KEPT_CHARACTERS) this.#text = this.text;
  }

  readonly addLine = (line: string) => this.add(`${line}\n`);

  get text(): string {
    return this.#text.slice(-KEPT_CHARACTERS);
  }
}
