import { stripVTControlCharacters } from "node:util";
import { wrap } from "./layout.ts";
import { renderMarkdown } from "./markdown.ts";

const STYLES = { plain: 0, bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
const MAX_WIDTH = 110;
const MIN_WIDTH = 20;

export type Style = keyof typeof STYLES;

/** One line of live progress. */
export interface Row {
  name: string;
  state: string;
  style: Style;
  detail: string;
  /** Shown only where lines are redrawn, since it changes all the time. */
  clock?: string;
}

/** What agents write must not reach the terminal as commands. */
const printable = (text: string) => stripVTControlCharacters(text).replaceAll(/\p{Cc}/gu, " ");

/** Standard output. Progress is redrawn in a terminal; anywhere else, each change is a line. */
export class Screen {
  readonly #out = process.stdout;
  readonly #live = this.#out.isTTY && process.env.TERM !== "dumb";
  readonly #coloured = this.#live && !process.env.NO_COLOR;
  readonly #logged = new Map<string, string>();
  #drawn: string[] = [];

  get #width(): number {
    return Math.max(MIN_WIDTH, Math.min(MAX_WIDTH, this.#out.columns || MAX_WIDTH)) - 1;
  }

  heading(text: string): void {
    this.verbatim("");
    this.#print(text, "", "bold");
  }

  say(text: string, style: Style = "plain"): void {
    this.#print(text, "  ", style);
  }

  /** A line with a label, under which its further lines are indented. */
  item(label: string, text: string, style: Style = "plain"): void {
    const lines = wrap(printable(text), this.#width - label.length - 3);
    const lead = (index: number) => (index === 0 ? this.#paint(label, style) : " ".repeat(label.length));
    this.verbatim(lines.map((line, index) => `  ${lead(index)} ${line}`).join("\n"));
  }

  quote(markdown: string): void {
    const bar = this.#paint("  │", "dim");
    const width = this.#width - 4;
    const lines = renderMarkdown(markdown, width).flatMap((line) => wrap(printable(line), width));
    this.verbatim(lines.map((line) => `${bar} ${line}`.trimEnd()).join("\n"));
  }

  /** Never wrapped, so that a command can be copied. Progress that is drawn above it stays as it is. */
  verbatim(text: string): void {
    this.#drawn = [];
    this.#out.write(`${text}\n`);
  }

  /** Prints a last empty line. Returns false if standard output is closed. */
  finish(): Promise<boolean> {
    return new Promise((resolve) => this.#out.write("\n", (error) => resolve(!error)));
  }

  progress(rows: Row[]): void {
    if (this.#live) return this.#redraw(rows);
    for (const row of rows) {
      const line = this.#formatRow({ ...row, clock: undefined }, Infinity);
      if (this.#logged.get(row.name) !== line) this.verbatim(line);
      this.#logged.set(row.name, line);
    }
  }

  #redraw(rows: Row[]): void {
    // The cursor cannot go up to a line that has scrolled away.
    const room = Math.max(2, (this.#out.rows || Infinity) - 1);
    const shown = rows.length > room ? rows.slice(0, room - 1) : rows;
    const lines = shown.map((row) => this.#formatRow(row, this.#width));
    if (shown !== rows) lines.push(`  and ${rows.length - shown.length} more`);
    if (lines.join("\n") === this.#drawn.join("\n")) return;
    const up = this.#drawn.length > 0 ? `\x1b[${this.#drawn.length}A` : "";
    // Wrapping is off meanwhile, so that wide characters cannot make two lines of one.
    this.#out.write(`${up}\r\x1b[J\x1b[?7l${lines.map((line) => `${line}\n`).join("")}\x1b[?7h`);
    this.#drawn = lines;
  }

  #formatRow({ name, state, style, detail, clock }: Row, width: number): string {
    const [start, middle] = [`  ${name.padEnd(4)} `, state.padEnd(10)];
    const text = printable(clock === undefined || width < 60 ? detail : `${clock.padEnd(11)} ${detail}`);
    const room = Math.max(1, width - start.length - middle.length);
    const letters = Array.from(text);
    const rest = letters.length > room ? `${letters.slice(0, room - 1).join("")}…` : text;
    return `${start}${this.#paint(middle, style)}${rest}`;
  }

  #print(text: string, indent: string, style: Style): void {
    const lines = wrap(printable(text), this.#width - indent.length);
    this.verbatim(lines.map((line) => indent + this.#paint(line, style)).join("\n"));
  }

  #paint(text: string, style: Style): string {
    return this.#coloured && style !== "plain" ? `\x1b[${STYLES[style]}m${text}\x1b[0m` : text;
  }
}
