// The repository's files, as the commands of a workflow meet them.
import { posix } from "node:path";
import { readPnpmWorkspace } from "../../ecosystems/node.ts";
import { type Manifest, readManifest } from "../../ecosystems/package-json.ts";
import { findMembers, matchesStep } from "../../ecosystems/workspaces.ts";
import { type Files, openFolder } from "../../project.ts";
import type { Budget } from "../budget.ts";

const MAX_PATHS = 100;
const LIST_COST = 50;

export type Package = Manifest & { folder: string };

/** Paths start with a slash. */
export class ProjectFiles {
  private readonly packages = new Map<string, Package | undefined>();
  private readonly workspaces = new Map<string, Package[]>();

  constructor(
    private readonly files: Files,
    private readonly budget: Budget,
  ) {}

  read(path: string): Promise<string | undefined> {
    return this.files.read(posix.resolve("/", path).slice(1));
  }

  private async list(folder: string): Promise<string[]> {
    const names = await this.files.list(folder);
    this.budget.spend(LIST_COST + names.length);
    return names;
  }

  /** Whether a path or a glob names a tracked file or folder. */
  async has(glob: string): Promise<boolean> {
    let found = [""];
    for (const step of posix.resolve("/", glob).split("/").filter(Boolean)) {
      const next: string[] = [];
      for (const folder of found)
        for (const name of await this.list(folder))
          if (matchesStep(step, name)) next.push(posix.join(folder, name));
      found = next.slice(0, MAX_PATHS);
    }
    return found.length > 0;
  }

  private async readPackage(folder: string): Promise<Package | undefined> {
    if (!this.packages.has(folder)) {
      const manifest = await readManifest(folder.slice(1), this.files);
      this.packages.set(folder, manifest && { ...manifest, folder });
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
    const known = this.workspaces.get(folder);
    if (known) return known;
    const files = openFolder(
      { read: (path) => this.read(path), list: (path) => this.list(path) },
      folder.slice(1),
    );
    const found: Package[] = [];
    for await (const member of findMembers([...workspaces, ...(await readPnpmWorkspace(files))], files)) {
      const each = await this.readPackage(posix.resolve(folder, member));
      if (each) found.push(each);
    }
    this.workspaces.set(folder, found);
    return found;
  }
}
