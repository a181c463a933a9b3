import { renderGraph } from "./graph.ts";
import { renderTable } from "./layout.ts";

/** Enough Markdown to show Coppice's own comments in a terminal. */
export function withoutMarkup(text: string): string {
  return text.replaceAll(
    /(`+) ?(.+?) ?\1(?!`)|\*\*(.+?)\*\*|\\(\p{P}|\p{S})/gu,
    (_all, _ticks, code?: string, bold?: string, escaped?: string) => code ?? bold ?? escaped ?? "",
  );
}

export function parseCells(line: string): string[] {
  if (!line.startsWith("|")) return [];
  const cells = line.split(/(?<!\\)\|/).slice(1, -1);
  return cells.map((cell) => withoutMarkup(cell.trim().replaceAll("\\|", "|")));
}

export function renderMarkdown(markdown: string, width: number): string[] {
  const fence = /^(`{3,})(\w*)\n([^]*?)\n\1$/m.exec(markdown);
  if (!fence) return renderProse(markdown, width);
  const [, , language, text = ""] = fence;
  const graph = language === "mermaid" ? renderGraph(text) : undefined;
  const block = (graph ?? text.split("\n")).map((line) => `  ${line}`);
  const before = renderProse(markdown.slice(0, fence.index), width);
  const after = markdown.slice(fence.index + fence[0].length);
  const rest = after.trim() ? ["", ...renderMarkdown(after, width)] : [];
  return [...before, ...(graph && before.length > 0 ? [""] : []), ...block, ...rest];
}

function renderProse(markdown: string, width: number): string[] {
  if (!markdown.trim()) return [];
  const blocks = markdown
    .replaceAll(/^<!--.*?-->$/gm, "")
    .trim()
    .split(/\n{2,}/);
  return blocks.flatMap((block, index) => {
    const lines = block.split("\n");
    const gap = index === 0 || blocks[index - 1]?.startsWith("#") ? [] : [""];
    if (!block.startsWith("|")) return [...gap, ...lines.map(withoutMarkup)];
    return [...gap, ...renderTable(lines.toSpliced(1, 1).map(parseCells), width)];
  });
}
