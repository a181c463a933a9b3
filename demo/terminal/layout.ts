const GAP = "  ";

export function wrapped(text: string, width: number): string[] {
  const quote = text.startsWith("> ") ? "> " : "";
  const lines = [""];
  for (const word of text.split(/(?= )/)) {
    const line = lines.pop() ?? "";
    const fits = line.trim() === "" || line.length + word.length <= width;
    lines.push(...(fits ? [line + word] : [line.trimEnd(), quote + word.trimStart()]));
  }
  return lines;
}

/** A table loses its empty columns. One that is too wide is turned on its side if it then fits, or has its cells wrapped. */
export function tableOf(all: string[][], width: number): string[] {
  const isFilled = (column: number) => all.length === 1 || all.slice(1).some((row) => row[column]);
  const rows = all.map((row) => row.filter((_, column) => isFilled(column)));
  const forms = [rows, turned(rows), folded(rows, width)].map(aligned);
  const narrowest = Math.min(...forms.map(widest));
  return forms.find((lines) => widest(lines) <= Math.max(width, narrowest)) ?? [];
}

const widest = (texts: string[]) => Math.max(0, ...texts.map(({ length }) => length));

function turned(rows: string[][]): string[][] {
  const columns = Math.max(0, ...rows.map(({ length }) => length));
  return Array.from({ length: columns }, (_, column) => rows.map((row) => row[column] ?? ""));
}

/** Wraps the widest cells, as little as it takes. No word is broken. */
function folded(rows: string[][], width: number): string[][] {
  const columns = turned(rows);
  const foldedAt = (most: number) => {
    const rooms = columns.map((cells) => Math.max(most, widest(cells.flatMap((cell) => cell.split(" ")))));
    return rows.flatMap((row) => turned(row.map((cell, column) => wrapped(cell, rooms[column] ?? most))));
  };
  let most = width;
  while (most > 1 && widest(aligned(foldedAt(most))) > width) most--;
  return foldedAt(most);
}

function aligned(rows: string[][]): string[] {
  const widths = turned(rows).map(widest);
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join(GAP)
      .trimEnd(),
  );
}
