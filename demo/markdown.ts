/** Enough Markdown to show Coppice's own comments in a terminal. */
export function withoutMarkup(text: string): string {
  return text.replaceAll(
    /(`+) ?(.+?) ?\1(?!`)|\*\*(.+?)\*\*|\\(\p{P}|\p{S})/gu,
    (_all, _ticks, code?: string, bold?: string, escaped?: string) => code ?? bold ?? escaped ?? "",
  );
}

export function cellsOf(line: string): string[] {
  if (!line.startsWith("|")) return [];
  const cells = line.split(/(?<!\\)\|/).slice(1, -1);
  return cells.map((cell) => withoutMarkup(cell.trim().replaceAll("\\|", "|")));
}

export function linesOfMarkdown(markdown: string, width: number): string[] {
  const fence = /^(`{3,})\w*\n([^]*?)\n\1$/m.exec(markdown);
  if (!fence) return linesOfProse(markdown, width);
  const log = (fence[2] ?? "").split("\n").map((line) => `  ${line}`);
  const after = markdown.slice(fence.index + fence[0].length);
  const rest = after.trim() ? ["", ...linesOfMarkdown(after, width)] : [];
  return [...linesOfProse(markdown.slice(0, fence.index), width), ...log, ...rest];
}

function linesOfProse(markdown: string, width: number): string[] {
  if (!markdown.trim()) return [];
  const blocks = markdown
    .replaceAll(/^<!--.*?-->$/gm, "")
    .trim()
    .split(/\n{2,}/);
  return blocks.flatMap((block, index) => {
    const lines = block.split("\n");
    const gap = index === 0 || blocks[index - 1]?.startsWith("#") ? [] : [""];
    if (!block.startsWith("|")) return [...gap, ...lines.map(withoutMarkup)];
    return [...gap, ...tableOf(lines.toSpliced(1, 1).map(cellsOf), width)];
  });
}

/** A table that is too wide is turned on its side, if that makes it narrower. */
function tableOf(rows: string[][], width: number): string[] {
  const upright = aligned(rows);
  const turned = aligned((rows[0] ?? []).map((_, column) => rows.map((row) => row[column] ?? "")));
  return widest(upright) <= Math.max(width, widest(turned)) ? upright : turned;
}

const widest = (texts: string[]) => Math.max(0, ...texts.map(({ length }) => length));

function aligned(rows: string[][]): string[] {
  const widthOf = (column: number) => widest(rows.map((row) => row[column] ?? ""));
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widthOf(column)))
      .join("  ")
      .trimEnd(),
  );
}
