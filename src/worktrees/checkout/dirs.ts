import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Finished, Limits, Mount, Mounts, Sandbox } from "../../sandbox/contract.ts";
import type { Sources } from "../extras/contract.ts";
import { gitEnvironment } from "../git/git.ts";
import { type PrioritySemaphore, rankNow } from "./priority-semaphore.ts";
import { filterCommand } from "../lfs/filter.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { ifMissing, type Scratch } from "../scratch.ts";
import type { ExtrasCache } from "../extras/cache.ts";
import { NO_EXTRAS } from "../extras/populate.ts";
import type { Submodule } from "../extras/fetch.ts";
import { conceal } from "../extras/secrets.ts";

const TIMEOUT_MS = 10 * 60_000;

const buffer = async (stream: Readable) => Buffer.concat(await stream.toArray());

/** What every checkout of one repository shares. */
export interface RepoResources {
  repo: number;
  mirror: BareMirror;
  sandbox: Sandbox;
  scratch: Scratch;
  extrasCache: ExtrasCache;
  writeSlots: PrioritySemaphore;
  sources?: Sources;
  /** For work that nobody waits for. It has the lowest priority, and ends when this fires. */
  background?: AbortSignal;
}

export interface ScriptOptions {
  env?: Record<string, string>;
  input?: Buffer | { file: string };
  /** A file of the host for standard output, which is then not returned. */
  outputFile?: string;
  mounts?: Mount[];
  time?: number;
}

/**
 * The folders of one checkout. The host makes and removes them whole and never looks inside: whatever reads or
 * writes there is a script in the sandbox, and its results leave by standard output.
 */
export class CheckoutDirs {
  extras = NO_EXTRAS;
  /** The commit whose files the first index has. */
  indexed?: string;
  /** True while the folder is as our scripts checked it out, so that its own git directory can be believed. */
  untouched = false;
  readonly #rank: number;
  readonly #place: Mounts;
  readonly #git: Mount;
  readonly #objects: Mount;
  readonly #origin: Mount;

  constructor(
    readonly resources: RepoResources,
    readonly folder: string,
  ) {
    this.#rank = rankNow({ background: resources.background !== undefined });
    this.#git = { source: join(folder, "git"), target: "/coppice/git", writable: true };
    this.#objects = { source: join(resources.mirror.git.directory, "objects"), target: "/coppice/objects" };
    this.#origin = { source: this.originFolder, target: "/coppice/origin" };
    this.#place = {
      cwd: { source: join(folder, "work"), target: "/workspace", writable: true },
      home: { source: join(folder, "home"), target: "/home/agent", writable: true },
      extra: [this.#git, this.#objects, this.#origin],
    };
  }

  /** Only the host writes here. */
  get originFolder(): string {
    return join(this.folder, "origin");
  }

  get mounts(): Mounts {
    const modules = new Map(this.extras.submodules.map((module) => [module.mirror, this.#mountOf(module)]));
    return { ...this.#place, extra: [...this.#place.extra, ...modules.values()] };
  }

  #mountOf({ mirror }: Submodule): Mount {
    const { extrasCache: depot, repo } = this.resources;
    return {
      source: join(depot.mirrorFolder(repo, mirror), "objects"),
      target: `/coppice/modules/${mirror}`,
    };
  }

  /** Where a script finds the objects of a submodule's mirror. */
  submoduleObjectsPath(module: Submodule): string {
    return this.resources.sandbox.pathInside(this.#mountOf(module));
  }

  /** The variables by which a script knows the folders. */
  get paths() {
    const { sandbox } = this.resources;
    return {
      WORK: sandbox.pathInside(this.mounts.cwd),
      COMMON: sandbox.pathInside(this.#git),
      ADMIN: `${sandbox.pathInside(this.#git)}/worktrees/workspace`,
      OBJECTS: sandbox.pathInside(this.#objects),
      ORIGIN: sandbox.pathInside(this.#origin),
      LFS_FILTER: filterCommand(sandbox.pathInside(this.#objects)),
    };
  }

  async make(): Promise<void> {
    for (const { source } of [this.#git, this.mounts.cwd, this.mounts.home]) {
      await mkdir(source, { recursive: true });
    }
  }

  async emptyGitDirectory(): Promise<void> {
    await this.resources.scratch.discard(this.#git.source);
    await mkdir(this.#git.source);
  }

  /** For a task that writes many files. The checkout that was begun first goes first. */
  withWriteSlot<T>(task: () => Promise<T>): Promise<T> {
    return this.resources.writeSlots.run(this.#rank, task);
  }

  /** Runs a command of the repository's config. */
  async run(
    command: string,
    limits: Limits,
    signal: AbortSignal,
    env?: Record<string, string>,
  ): Promise<Finished> {
    this.untouched = false;
    const launch = {
      command: ["sh", "-c", command],
      mounts: this.mounts,
      limits,
      signal,
      env,
      network: true,
    };
    const finished = await this.resources.sandbox.run(launch);
    const secrets = this.resources.sources?.included.secrets ?? [];
    const refusedHosts = finished.refusedHosts.map((host) => conceal(host, secrets));
    return { ...finished, log: conceal(finished.log, secrets), refusedHosts };
  }

  /** Runs a script of our own, with no network. Values reach it as variables, never as part of its text. */
  async script(source: string, options: ScriptOptions = {}): Promise<Buffer> {
    const { sandbox, background } = this.resources;
    const { input = Buffer.alloc(0), outputFile, mounts = [], time = TIMEOUT_MS } = options;
    const filter = { "filter.lfs.process": this.paths.LFS_FILTER, "filter.lfs.required": "true" };
    // A worktree of format 1 has no such folder.
    if (!existsSync(this.originFolder)) await mkdir(this.originFolder).catch(ifMissing);
    const running = await sandbox.start({
      command: [...(background ? ["nice", "-n", "19"] : []), "sh", "-euc", source],
      signal: background,
      mounts: { ...this.mounts, extra: [...this.mounts.extra, ...mounts] },
      limits: { time },
      internal: true,
      env: { ...gitEnvironment(filter), ...this.paths, ...options.env },
    });
    const feed = Buffer.isBuffer(input) ? Readable.from([input]) : createReadStream(input.file);
    const [output, errors, { ending }] = await Promise.all([
      outputFile === undefined
        ? buffer(running.stdout)
        : pipeline(running.stdout, createWriteStream(outputFile)),
      buffer(running.stderr),
      running.ended,
      // A script that stops reading says why by its exit code.
      pipeline(feed, running.stdin).catch((error: unknown) => {
        if (error instanceof Error && "syscall" in error && error.syscall === "open") throw error;
      }),
    ]).catch(async (error: unknown) => {
      running.stop();
      await running.ended;
      throw error;
    });
    if (ending.kind === "exit" && ending.code === 0) return output ?? Buffer.alloc(0);
    const said = errors.toString().trim().slice(-2000) || JSON.stringify(ending);
    throw new Error(`Could not work on the files in ${this.folder}: ${said}`);
  }
}
