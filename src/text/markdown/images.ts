import { blocks } from "./blocks.ts";
import { definitions, fold } from "./definitions.ts";
import { type Span, spans } from "./spans.ts";

/** The addresses of the images that a reader sees, in text that `visible` gave. One in code is not shown. */
export function imagesIn(markdown: string): string[] {
  if (!/!\[|<img/i.test(markdown)) return [];
  const targets = new Map<string, string>();
  const images: Image[] = [];
  for (const block of blocks(markdown, { html: true })) {
    if (block.kind === "fenced" || block.kind === "indented") continue;
    const html = block.kind === "html";
    const { defined, rest } = html ? { defined: [], rest: block.lines } : definitions(block);
    for (const { label, destination } of defined.toReversed()) targets.set(fold(label), destination);
    for (const image of imagesOf(spans(rest.join("\n"), { html }))) images.push(image);
  }
  return images
    .flatMap(({ address, label = "" }) => address ?? targets.get(fold(label)) ?? [])
    .map((address) => address.replace(/^<(.*)>$/, "$1"));
}

interface Image {
  address?: string;
  label?: string;
}

function imagesOf(found: Span[]): Image[] {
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
