import { cut } from "../../text/cut.ts";
import { code, fenced } from "../../text/markdown/escape.ts";
import { formatCount } from "../../text/words.ts";
import type { Agent, Thread } from "../model/documents.ts";

export const formatTime = (time: number) =>
  `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;

/** As `in 3 d 19 h` or `5 min ago`. From 10 of a unit on, it is rounded to that unit. */
export function formatDistance(time: number, now: number): string {
  if (Math.abs(time - now) < 60_000) return "now";
  const minutes = Math.round(Math.abs(time - now) / 60_000);
  const hours = Math.round(minutes / 60);
  const inUnits = (count: number, size: number, large: string, small: string) => {
    if (count >= 10 * size || count % size === 0) return `${Math.round(count / size)} ${large}`;
    return `${count < size ? "" : `${Math.floor(count / size)} ${large} `}${count % size} ${small}`;
  };
  const amount = hours >= 24 ? inUnits(hours, 24, "d", "h") : inUnits(minutes, 60, "h", "min");
  return time > now ? `in ${amount}` : `${amount} ago`;
}

export const formatAgent = ({ harness, model }: Agent) => code(model ? `${harness}:${model}` : harness);

/** The format is built at its first use, because that brings some 7 MB of locale data into memory. */
export function createNumberFormat(options: Intl.NumberFormatOptions): (amount: number) => string {
  let built: Intl.NumberFormat | undefined;
  return (amount) => (built ??= new Intl.NumberFormat("en", options)).format(amount);
}

const inDollars = createNumberFormat({ style: "currency", currency: "USD" });
export const formatDollars = (amount: number) =>
  amount > 0 && amount < 0.005 ? "under $0.01" : inDollars(amount);

export function formatDuration(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000);
  if (seconds < 1) return "under 1 s";
  if (seconds < 60) return `${seconds} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return seconds % 60 === 0 ? `${minutes} min` : `${minutes} min ${seconds % 60} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function formatDiffSize(diff: NonNullable<Thread["publishing"]["diff"]>): string {
  return `+${diff.added} −${diff.removed} in ${formatCount(diff.files, "file")}`;
}

export function table(head: string[], rows: string[][]): string {
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

export const paragraphs = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join("\n\n");

export const bullets = (lines: string[]) => lines.map((line) => `- ${line}`).join("\n");
export const formatIds = (threads: { id: string }[]) => threads.map(({ id }) => `\`${id}\``).join(", ");
export const codeList = (names: string[]) => names.map(code).join(", ");
export const shortCode = (text: string, maxBytes = 300) => code(cut(text, maxBytes));
export const excerpt = (text: string, maxBytes: number) => fenced(cut(text, maxBytes));

/** The first items that fit in `maxBytes`, if each takes `gap` bytes more than its text. */
export const takeFitting = (items: string[], maxBytes: number, gap = 0) =>
  items.filter((item) => (maxBytes -= Buffer.byteLength(item) + gap) >= 0);

/** The `shown` items, then a note about the rest of the `total`. */
export const withRest = (shown: string[], total: number, note = (rest: number) => `and ${rest} more`) =>
  shown.length < total ? [...shown, note(total - shown.length)] : shown;
