import { quote } from "../checks/definition/shell.ts";

/** For advice that the user will type. */
export const quoteIfNeeded = (word: string) => (/^[\w./-]+$/.test(word) ? word : quote(word));

export function table(rows: string[][]): string {
  const width = (column: number) => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const line = (row: string[]) => row.map((cell, column) => cell.padEnd(width(column))).join("  ");
  return rows.map((row) => line(row).trimEnd()).join("\n");
}
