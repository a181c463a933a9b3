import { posix } from "node:path";
import { type Part, readPart } from "./parts.ts";
import { type Call, listCalls } from "./shell.ts";
import { matchConfig, type Tool, TOOLS } from "./tools.ts";
import { ancestors, type Tree } from "./tree.ts";

const FIXTURES = /\/(_*fixtures?_*|test-?data|node_modules|vendor|third[-_]party)\//;
/** Bounds the work on scripts that call each other in ever new ways. */
const MAX_STEPS = 20_000;
/** Calls that differ only after this many words count as one, which ends a script that calls itself with more. */
const MAX_WORDS = 40;

/** What defines the checks at one commit: the parts of files that its commands depend on. */
export class Definition {
  /** The calls that the checks make. Following one adds more. */
  readonly calls: Call[] = [];
  private readonly parts = new Map<string, Set<Part>>();
  private readonly runs = new Map<Tool, { inside: Set<string>; below: Set<string> }>();
  private readonly visited = new Set<string>();

  constructor(
    readonly tree: Tree,
    private readonly isTestPath: (path: string) => boolean,
  ) {}

  isTest(path: string): boolean {
    return this.isTestPath(path.slice(1));
  }

  isFirstVisit(...key: string[]): boolean {
    const { size } = this.visited;
    return size < MAX_STEPS && this.visited.add(key.join("\0")).size > size;
  }

  addCall(call: Call): void {
    if (this.isFirstVisit(call.folder, String(call.isObserved), ...call.words.slice(0, MAX_WORDS)))
      this.calls.push(call);
  }

  addShell(text: string, folder: string): void {
    for (const call of listCalls(this.tree, text, folder)) this.addCall(call);
  }

  /** The file need not exist. Then a change that adds it with such a part counts. */
  async dependOn(path: string, part: Part): Promise<void> {
    const parts = this.parts.get(path) ?? new Set();
    if (parts.has(part)) return;
    this.parts.set(path, parts.add(part));
    const target = await this.tree.readLink(path);
    if (target) await this.dependOn(target, part);
  }

  async read(path: string, part: Part): Promise<unknown> {
    return readPart(part, path, await this.tree.read(path));
  }

  /** The tool reads config directly in the folders `inside`, and at any depth in those `below`. */
  addRun(tool: Tool, inside: string[], below: string[] = []): void {
    const run = this.runs.get(tool) ?? { inside: new Set<string>(), below: new Set<string>() };
    for (const folder of inside) run.inside.add(folder);
    for (const folder of below) run.below.add(folder);
    this.runs.set(tool, run);
  }

  /** For a program that checks in a way that we cannot see, such as `kcd-scripts test`. */
  addUnknownRun(folder: string): void {
    for (const tool of TOOLS) this.addRun(tool, ancestors(folder));
  }

  getParts(path: string): Part[] {
    const parts = [...(this.parts.get(path) ?? [])];
    for (const [tool, { inside, below }] of this.runs) {
      const config = matchConfig(tool, path);
      if (!config) continue;
      const isBelow = ancestors(config.folder).some((folder) => below.has(folder));
      if (inside.has(config.folder) || (isBelow && !this.isFixture(path))) parts.push(config.part);
    }
    return parts;
  }

  /** `test/.eslintrc` applies to the tests. Further down, such a file is their data. */
  private isFixture(path: string): boolean {
    const oneUp = posix.join(path, "../..", posix.basename(path));
    return FIXTURES.test(path) || (this.isTest(path) && this.isTest(oneUp));
  }
}
