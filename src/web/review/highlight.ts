// Colours the lines of a patch. Secrets must be masked first: once a line is cut into tokens, no pattern finds them.

import { posix } from "node:path";
import { createContext, Script } from "node:vm";
import type { createLowlight } from "lowlight";
import type { Hunk, PatchLine } from "../../threads/views/patch.ts";

type Lowlight = ReturnType<typeof createLowlight>;
type TreeNode = ReturnType<Lowlight["highlight"]>["children"][number];

export interface Token {
  text: string;
  /** A class of highlight.js. */
  kind?: string;
}

/** For all files of one page. The rest is shown with no colours. */
const TIME_LIMIT_MS = 1500;
/** Where the extension, or the whole name, is not one that highlight.js knows. */
const LANGUAGES = new Map([
  ["vue", "xml"],
  ["svelte", "xml"],
  ["htm", "xml"],
  ["csproj", "xml"],
  ["mdx", "markdown"],
  ["pyi", "python"],
  ["cfg", "ini"],
  ["gemfile", "ruby"],
  ["rakefile", "ruby"],
]);

/** Some grammars take quadratic time on odd text, and only a script can be stopped in the middle of a pattern. */
const script = new Script("work()");
let engine: Promise<{ lowlight: Lowlight; context: { work?: () => void } }> | undefined;

async function load() {
  const library = await import("lowlight");
  return { lowlight: library.createLowlight(library.all), context: createContext() };
}

function splitIntoLines(nodes: TreeNode[], kind?: string, lines: Token[][] = [[]]): Token[][] {
  for (const node of nodes) {
    if (node.type === "element") {
      const { className } = node.properties;
      splitIntoLines(node.children, Array.isArray(className) ? String(className[0]) : kind, lines);
    } else if (node.type === "text") {
      for (const [index, text] of node.value.split("\n").entries()) {
        if (index > 0) lines.push([]);
        if (text) lines.at(-1)?.push({ text, kind });
      }
    }
  }
  return lines;
}

/** The old and the new text of a hunk are read apart, so that a comment or string which spans lines keeps its colour. */
function highlightHunks(lowlight: Lowlight, language: string, hunks: Hunk[]) {
  const tokens = new Map<PatchLine, Token[]>();
  for (const { lines } of hunks) {
    for (const side of ["removed", "added"]) {
      if (!lines.some(({ kind }) => kind === side) && side === "removed") continue;
      const own = lines.filter(({ kind }) => kind === side || kind === "same");
      const tree = lowlight.highlight(language, own.map(({ text }) => text).join("\n"));
      const split = splitIntoLines(tree.children);
      for (const [index, line] of own.entries()) {
        const found = split[index] ?? [];
        // A grammar's fault must cost colours, and never text.
        if (found.map(({ text }) => text).join("") === line.text) tokens.set(line, found);
      }
    }
  }
  return tokens;
}

export type Highlight = (path: string, hunks: Hunk[]) => Map<PatchLine, Token[]>;

/** For one page. Lines that are not in the result have no colours. */
export async function createHighlighter(limitMs = TIME_LIMIT_MS): Promise<Highlight> {
  const { lowlight, context } = await (engine ??= load());
  let left = limitMs;
  return (path, hunks) => {
    const ending = posix.basename(path).toLowerCase().split(".").at(-1) ?? "";
    const language = LANGUAGES.get(ending) ?? ending;
    let tokens = new Map<PatchLine, Token[]>();
    if (left < 1 || !/^[a-z\d+]{1,10}$/.test(language) || !lowlight.registered(language)) return tokens;
    const startedAt = performance.now();
    context.work = () => void (tokens = highlightHunks(lowlight, language, hunks));
    try {
      script.runInContext(context, { timeout: Math.ceil(left) });
      left -= performance.now() - startedAt;
    } catch {
      // It may have been stopped with a grammar half compiled.
      engine = undefined;
      left = 0;
    }
    context.work = undefined;
    return tokens;
  };
}
