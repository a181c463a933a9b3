import { posix } from "node:path";
import { decodeText } from "../../config/read/encoding.ts";
import { cutKeepingRules } from "../../threads/learning/section.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import { decodePath, FOLDER, LINK } from "../../worktrees/git/paths.ts";

const DEFAULT_PATH = "AGENTS.md";
const PATHS = [DEFAULT_PATH, "CLAUDE.md", "GEMINI.md", ".github/copilot-instructions.md"];
const FILE = "100644";
/** Links and imports may form a circle. */
const MAX_HOPS = 8;
/** Where git cannot make a link, it writes the bare path into a file. */
const IMPORT = /^(?:@(\S+)|(\S+\.md))$/;

export interface InstructionsFile {
  /** After links and imports. */
  path: string;
  mode: string;
  content: Buffer;
  /** The path is taken by a folder, or by a link that leads to no file of the repository. */
  isBlocked?: boolean;
}

/** Names match in any case, since a second spelling could not be checked out on macOS or Windows. */
async function findEntry(mirror: Mirror, tree: string, name: string) {
  const entries = (await mirror.topEntries(tree)).map((entry) => ({
    ...entry,
    path: decodePath(entry.path),
  }));
  return (
    entries.find(({ path }) => path === name) ??
    entries.find(({ path }) => path.toLowerCase() === name.toLowerCase())
  );
}

/** The one path that a file imports, if it has nothing else but headings and comments. */
function parseImport(content: Buffer): string | undefined {
  const rest = decodeText(content).replaceAll(/<!--[^]*?-->|^#+ .*/gm, "");
  const [, imported, linked] = IMPORT.exec(rest.trim()) ?? [];
  return imported ?? linked;
}

async function resolve(
  mirror: Mirror,
  root: string,
  path: string,
  hops = 0,
): Promise<InstructionsFile | undefined> {
  const names = posix.normalize(path).split("/");
  let [tree, folder] = [root, ""];
  for (const [index, name] of names.entries()) {
    const entry = hops <= MAX_HOPS && (await findEntry(mirror, tree, name));
    if (!entry) return undefined;
    const { id, mode } = entry;
    const rest = names.slice(index + 1);
    const follow = (target: string) =>
      posix.isAbsolute(target)
        ? undefined
        : resolve(mirror, root, posix.join(folder, target, ...rest), hops + 1);
    if (mode === LINK) return follow((await mirror.plumbing.readBlob(id)).toString());
    if (mode !== FOLDER) {
      if (rest.length > 0 || !mode.startsWith("100")) return undefined;
      const content = await mirror.plumbing.readBlob(id);
      const imported = parseImport(content);
      return (
        (imported && (await follow(imported))) || { path: posix.join(folder, entry.path), mode, content }
      );
    }
    [tree, folder] = [id, posix.join(folder, entry.path)];
  }
  return undefined;
}

/** The file that prompts quote and that `/learn` edits: the first with any text, or else an empty or a new one. */
export async function findInstructions(mirror: Mirror, commit: string): Promise<InstructionsFile> {
  const root = await mirror.tree(commit);
  let empty: InstructionsFile | undefined;
  for (const path of PATHS) {
    const file = await resolve(mirror, root, path);
    if (file && decodeText(file.content).trim()) return file;
    empty ??= file;
  }
  const isBlocked = (await findEntry(mirror, root, DEFAULT_PATH)) !== undefined;
  return empty ?? { path: DEFAULT_PATH, mode: FILE, content: Buffer.alloc(0), isBlocked };
}

/** For a prompt. The learned rules are never what is cut. */
export async function readInstructions(mirror: Mirror, commit: string, maxBytes: number) {
  const { path, content } = await findInstructions(mirror, commit);
  const text = decodeText(content);
  return text.trim() ? { path, text: cutKeepingRules(text, maxBytes) } : undefined;
}
