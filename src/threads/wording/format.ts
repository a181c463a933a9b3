import { cut } from "../../text/cut.ts";
import { code, fenced } from "../../text/markdown/escape.ts";
import { formatCount } from "../../text/words.ts";
import type { Agent, Thread } from "../model/documents.ts";

export const formatTime = (time: number) =>
  `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;
export const formatAgent = ({ harness, model }: Agent) => code(model ? `${harness}:${model}` : harness);

export const formatDollars = (amount: number) =>
  amount > 0 && amount < 0.005 ? "under $0.01" : `$${amount.toFixed(2)}`;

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
