// What lies where in the store, and its cap.
import { execFile } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { lstat, mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { getSystemEnv } from "../../sandbox/variables.ts";
import { chooseEvictions, type Stored } from "./eviction.ts";
import { touch } from "./lock.ts";
import type { Name } from "./recipe.ts";
import { RECIPES } from "./recipes.ts";

/** A conda prefix cannot be renamed into place, so this file is written last. It holds the size; its time is the last use. */
const READY = "ready";

/** An installer writes the real path into what it installs, so a sandbox must see the tools under that path. */
const resolveLinks = (path: string): string =>
  existsSync(path) ? realpathSync(path) : join(resolveLinks(dirname(path)), basename(path));

const list = (folder: string) => readdir(folder).catch(() => []);
const listPaths = async (folder: string) => (await list(folder)).map((name) => join(folder, name));
const getTime = async (path: string) => (await lstat(path).catch(() => undefined))?.mtimeMs;

export const remove = (path: string) => rm(path, { recursive: true, force: true });

/** Files may vanish meanwhile, so `du` may fail and still print the total. */
export const measure = (path: string) =>
  new Promise<number>((done) => {
    execFile("du", ["-sk", path], { env: getSystemEnv() }, (_, stdout) =>
      done(1024 * (parseInt(stdout) || 0)),
    );
  });

export class StoreFolder {
  readonly root: string;
  readonly templates: string;
  /** The installers' own files. */
  readonly cache: string;
  /** The versions that the installers have. */
  readonly lists: string;
  /** Links to programs of this machine. */
  readonly links: string;
  /** Held for every change to `installed` and to the installers' files. */
  readonly lock: string;
  readonly failureLog: string;
  readonly #installed: string;

  constructor(folder: string) {
    this.root = resolveLinks(resolve(folder));
    this.templates = join(this.root, "templates");
    this.cache = join(this.root, "installer-cache");
    this.lists = join(this.root, "lists");
    this.links = join(this.root, "links");
    this.lock = join(this.root, "install.lock");
    this.failureLog = join(this.root, "last-failure.log");
    this.#installed = join(this.root, "installed");
  }

  /** The folder above may be Coppice's home, which later holds secrets. */
  async create(): Promise<void> {
    await mkdir(dirname(this.root), { recursive: true, mode: 0o700 });
    await mkdir(this.root, { recursive: true });
  }

  getEntry = (name: Name, version: string) => join(this.#installed, name, version);

  async listVersions(name: Name): Promise<string[]> {
    const versions = await list(join(this.#installed, name));
    return versions.filter((version) => existsSync(join(this.getEntry(name, version), READY)));
  }

  /** False if it is not installed. After `true`, no process evicts it for a while. */
  markUsed = (entry: string) => touch(join(entry, READY));

  async markReady(entry: string, bytes: number): Promise<void> {
    await writeFile(join(entry, "size"), String(bytes));
    await rename(join(entry, "size"), join(entry, READY));
  }

  async listStored(): Promise<Stored[]> {
    const items = [];
    for (const path of await this.#listEntries()) {
      const usedAt = await getTime(join(path, READY));
      if (usedAt) items.push({ path, usedAt, bytes: Number(await readFile(join(path, READY), "utf8")) });
    }
    // The services remove their own templates. No run needs the cache, so it goes first.
    items.push({ path: this.templates, usedAt: Infinity, bytes: await measure(this.templates) });
    items.push({ path: this.cache, usedAt: 0, bytes: await measure(this.cache) });
    return items;
  }

  /** Removes what a crash has left. Needs the lock. */
  async removeUnfinished(): Promise<void> {
    for (const entry of await this.#listEntries()) if (!existsSync(join(entry, READY))) await remove(entry);
  }

  /** False if too much is in use. Needs the lock. */
  async makeRoom(neededBytes: number, maxBytes: number, inUseSince: number): Promise<boolean> {
    const chosen = chooseEvictions(await this.listStored(), { maxBytes, neededBytes, inUseSince });
    if (!chosen) return false;
    for (const { path, usedAt } of chosen) {
      if (path !== this.cache) {
        // Marking takes no lock. Once the file is moved, marking fails, so its time is final.
        const [ready, moved] = [join(path, READY), join(path, "evicted")];
        await rename(ready, moved);
        if ((await getTime(moved)) !== usedAt) {
          await rename(moved, ready);
          return this.makeRoom(neededBytes, maxBytes, inUseSince);
        }
      }
      await remove(path);
    }
    await mkdir(this.cache, { recursive: true });
    return true;
  }

  async #listEntries(): Promise<string[]> {
    const names = Object.keys(RECIPES);
    return (await Promise.all(names.map((name) => listPaths(join(this.#installed, name))))).flat();
  }
}
