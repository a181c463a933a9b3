/** The line under a table's header. Tables are GitHub's addition: to CommonMark they are paragraphs. */
export function isTableRule(line: string): boolean {
  return /^[ \t>|:-]+$/.test(line) && line.includes("-") && /[|:]/.test(line);
}

/**
 * Maps each part of a paragraph that GitHub parses separately: the text above a table, then each cell. Cells beyond
 * the header's width are not rendered, and are dropped.
 */
export function mapCells(lines: string[], change: (source: string) => string): string {
  const rule = lines.findIndex(
    (line, index) => index > 0 && isTableRule(line) && width(line) === width(lines[index - 1] ?? ""),
  );
  if (rule < 0) return change(lines.join("\n"));

  const columns = width(lines[rule] ?? "");
  const rows = lines.slice(rule - 1).map((line) => {
    const { before, cells, after } = split(line);
    return before + cells.slice(0, columns).map(change).join("|") + after;
  });
  return [...(rule > 1 ? [change(lines.slice(0, rule - 1).join("\n"))] : []), ...rows].join("\n");
}

/** The cells of each row, the header first, if the lines of a paragraph are a table. */
export function readTable([head = "", rule = "", ...rows]: string[]): string[][] | undefined {
  if (!isTableRule(rule) || width(rule) !== width(head)) return undefined;
  return [head, ...rows].map((line) => split(line).cells);
}

const width = (line: string) => split(line).cells.length;

function split(line: string) {
  const before = /^[ \t>]*(?:(?:[*+-]|\d+[.)]) +(?=\|))?\|?/.exec(line)?.[0] ?? "";
  const cells = line.slice(before.length).split(/(?<!\\)\|/);
  const closed = cells.length > 1 && cells.at(-1)?.trim() === "";
  return { before, after: closed ? `|${cells.pop()}` : "", cells };
}
