import { parseBlocks } from "./blocks.ts";
import { normalizeLabel, parseDefinitions } from "./definitions.ts";
import { parseSpans, type Span } from "./spans.ts";

/** The addresses of the images that a reader sees, in the output of `visibleText`. */
export function findImages(markdown: string): string[] {
  if (!/!\[|<img/i.test(markdown)) return [];
  const targets = new Map<string, string>();
  const images: Image[] = [];
  for (const block of parseBlocks(markdown, { html: true })) {
    if (block.kind === "fenced" || block.kind === "indented") continue;
    const html = block.kind === "html";
    const { defined, rest } = html ? { defined: [], rest: block.lines } : parseDefinitions(block);
    for (const { label, destination } of defined.toReversed())
      targets.set(normalizeLabel(label), destination);
    for (const image of findImageSpans(parseSpans(rest.join("\n"), { html }))) images.push(image);
  }
  return images
    .flatMap(({ address, label = "" }) => address ?? targets.get(normalizeLabel(label)) ?? [])
    .map((address) => address.replace(/^<(.*)>$/, "$1"));
}

interface Image {
  address?: string;
  label?: string;
}

function findImageSpans(found: Span[]): Image[] {
  return found.flatMap(({ kind, source }, index): Image[] => {
    if (kind === "tag") return [{ address: /^<img src="([^"]+)"/i.exec(source)?.[1] }];
    if (kind !== "open" || source !== "![") return [];
    const after = found.slice(index + 1, index + 7);
    const address = after.find((span) => span.kind === "close")?.destination;
    const rest = after.map((span) => span.source).join("");
    const [, text, label] = /^([^[\]]*)\](?:\[([^[\]]*)\])?/.exec(rest) ?? [];
    return [{ address, label: label || text }];
  });
}
