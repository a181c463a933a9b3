/**
 * Draws one of Coppice's Mermaid flowcharts from left to right. A node with several arrows to it is shown at the end of
 * each, and what follows it only once. Returns undefined for a chart with any other kind of line.
 */
export function renderGraph(mermaid: string): string[] | undefined {
  const labels = new Map<string, string>();
  const arrows: { from: string; to: string }[] = [];
  for (const line of mermaid.split("\n").slice(1)) {
    const [, node, label] = /^\s*(\w+)\["(.*)"\]$/.exec(line) ?? [];
    const [, from, to] = /^\s*(\w+) --> (\w+)$/.exec(line) ?? [];
    if (node && label) labels.set(node, `[${label.replaceAll("<br>", ": ")}]`);
    else if (from && to) arrows.push({ from, to });
    else return undefined;
  }

  const drawn = new Set<string>();
  function draw(node: string): string[] {
    const label = labels.get(node) ?? node;
    if (drawn.has(node)) return [`${label} (as above)`];
    drawn.add(node);
    const next = arrows.filter(({ from }) => from === node);
    if (next.length === 0) return [label];
    const margin = " ".repeat(label.length + 2);
    return next.flatMap(({ to }, index) => {
      const isLast = index === next.length - 1;
      const fork = index === 0 ? `${label} ─${isLast ? "─" : "┬"}` : `${margin}${isLast ? "└" : "├"}`;
      const [first, ...rest] = draw(to);
      return [`${fork}─> ${first}`, ...rest.map((line) => `${margin}${isLast ? " " : "│"}   ${line}`)];
    });
  }
  return [...labels.keys()].filter((node) => !arrows.some(({ to }) => to === node)).flatMap(draw);
}
