const GAP = "  ";

export function wrap(text: string, width: number): string[] {
  const quote = text.startsWith("> ") ? "> " : "";
  const lines = [""];
  for (const word of text.split(/(?= )/)) {
    const line = lines.pop() ?? "";
    const fits = line.trim() === "" || line.length + word.length <= width;
    lines.push(...(fits ? [line + word] : [line.trimEnd(), quote + word.trimStart()]));
  }
  return lines;
}

/** Drops empty columns. A table that is too wide is transposed if it then fits, or else has its cells wrapped. */
export function renderTable(all: string[][], width: number): string[] {
  const isFilled = (column: number) => all.length === 1 || all.slice(1).some((row) => row[column]);
  const rows = all.map((row) => row.filter((_, column) => isFilled(column)));
  const forms = [rows, transpose(rows), wrapCells(rows, width)].map(alignColumns);
  const narrowest = Math.min(...forms.map(maxLength));
  return forms.find((lines) => maxLength(lines) <= Math.max(width, narrowest)) ?? [];
}

const maxLength = (texts: string[]) => Math.max(0, ...texts.map(({ length }) => length));

function transpose(rows: string[][]): string[][] {
  const columns = Math.max(0, ...rows.map(({ length }) => length));
  return Array.from({ length: columns }, (_, column) => rows.map((row) => row[column] ?? ""));
}

/** Wraps the widest cells, as little as it takes. No word is broken. */
function wrapCells(rows: string[][], width: number): string[][] {
  const columns = transpose(rows);
  const foldedAt = (most: number) => {
    const rooms = columns.map((cells) => Math.max(most, maxLength(cells.flatMap((cell) => cell.split(" ")))));
    return rows.flatMap((row) => transpose(row.map((cell, column) => wrap(cell, rooms[column] ?? most))));
  };
  let most = width;
  while (most > 1 && maxLength(alignColumns(foldedAt(most))) > width) most--;
  return foldedAt(most);
}

function alignColumns(rows: string[][]): string[] {
  const widths = transpose(rows).map(maxLength);
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join(GAP)
      .trimEnd(),
  );
}
