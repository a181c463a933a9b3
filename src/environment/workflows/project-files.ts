// The repository's files, as the commands of a workflow meet them.
import { posix } from "node:path";
import { z } from "zod";
import { tryOrUndefined } from "../../text/errors.ts";
import type { Files } from "../project.ts";
import type { Budget } from "./budget.ts";

const MAX_PACKAGES = 100;
const LIST_COST = 50;
const MAX_WILDCARDS = 3;

const manifestSchema = z.object({
  name: z.string().catch(""),
  scripts: z.record(z.string(), z.string().catch("")).catch({}),
  workspaces: z
    .union([z.array(z.string()), z.object({ packages: z.array(z.string()) }).transform((it) => it.packages)])
    .catch([]),
});
export type Package = z.output<typeof manifestSchema> & { folder: string };

/** Only `*` is special. */
export function matchName(glob: string): (name: string) => boolean {
  if ((glob.match(/\*+/g) ?? []).length > MAX_WILDCARDS) return () => false;
  const pattern = new RegExp(`^${glob.replaceAll(/[^\w*]/g, "\\$&").replaceAll(/\*+/g, ".*")}$`);
  return (name) => pattern.test(name);
}

/** Paths start with a slash. */
export class ProjectFiles {
  private readonly packages = new Map<string, Package | undefined>();

  constructor(
    private readonly files: Files,
    private readonly budget: Budget,
  ) {}

  read(path: string): Promise<string | undefined> {
    return this.files.read(posix.resolve("/", path).slice(1));
  }

  /** The tracked files and folders that a path or a glob names. */
  async find(glob: string): Promise<string[]> {
    let found = [""];
    for (const step of posix.resolve("/", glob).split("/").filter(Boolean)) {
      const matches = matchName(step);
      const next: string[] = [];
      for (const folder of found) {
        const names = await this.files.list(folder);
        this.budget.spend(LIST_COST + names.length);
        for (const name of names) if (matches(name)) next.push(posix.join(folder, name));
      }
      found = next.toSorted().slice(0, MAX_PACKAGES);
    }
    return found.map((path) => `/${path}`);
  }

  async has(glob: string): Promise<boolean> {
    return (await this.find(glob)).length > 0;
  }

  private async readPackage(folder: string): Promise<Package | undefined> {
    if (!this.packages.has(folder)) {
      const text = await this.read(posix.join(folder, "package.json"));
      this.packages.set(
        folder,
        tryOrUndefined(() => ({ ...manifestSchema.parse(JSON.parse(text ?? "")), folder })),
      );
    }
    return this.packages.get(folder);
  }

  /** The package that a command in this folder belongs to. */
  async findPackage(folder: string): Promise<Package | undefined> {
    return (
      (await this.readPackage(folder)) ??
      (folder === "/" ? undefined : this.findPackage(posix.dirname(folder)))
    );
  }

  async listWorkspace({ folder, workspaces }: Package): Promise<Package[]> {
    const listed = (await this.read(posix.join(folder, "pnpm-workspace.yaml"))) ?? "";
    const globs = [
      ...workspaces,
      ...[...listed.matchAll(/^ *- *["']?([\w.*/-]+)/gm)].map(([, glob = ""]) => glob),
    ];
    const found: Package[] = [];
    for (const glob of globs.slice(0, MAX_PACKAGES))
      for (const path of found.length < MAX_PACKAGES ? await this.find(posix.join(folder, glob)) : []) {
        const each = path === folder ? undefined : await this.readPackage(path);
        if (each) found.push(each);
      }
    return found;
  }
}
