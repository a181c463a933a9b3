import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Finished, Limits, Mount, Place, Sandbox } from "../../sandbox/contract.ts";
import type { Sources } from "../extras/contract.ts";
import { gitEnvironment } from "../git/git.ts";
import { type Lanes, rankNow } from "./priority-semaphore.ts";
import { filterCommand } from "../lfs/filter.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { ifMissing, type Scratch } from "../scratch.ts";
import type { Depot } from "../extras/cache.ts";
import { UNFURNISHED } from "../extras/populate.ts";
import type { Submodule } from "../extras/fetch.ts";
import { conceal } from "../extras/secrets.ts";

const TIME_LIMIT = 10 * 60_000;

const buffer = async (stream: Readable) => Buffer.concat(await stream.toArray());

/** What every checkout of one repository shares. */
export interface Grounds {
  repo: number;
  mirror: BareMirror;
  sandbox: Sandbox;
  scratch: Scratch;
  depot: Depot;
  lanes: Lanes;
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
export class Site {
  furnished = UNFURNISHED;
  /** The commit whose files the first index has. */
  indexed?: string;
  /** True while the folder is as our scripts checked it out, so that its own git directory can be believed. */
  untouched = false;
  readonly #rank: number;
  readonly #place: Place;
  readonly #git: Mount;
  readonly #objects: Mount;
  readonly #origin: Mount;

  constructor(
    readonly grounds: Grounds,
    readonly folder: string,
  ) {
    this.#rank = rankNow({ background: grounds.background !== undefined });
    this.#git = { source: join(folder, "git"), target: "/coppice/git", writable: true };
    this.#objects = { source: join(grounds.mirror.git.directory, "objects"), target: "/coppice/objects" };
    this.#origin = { source: this.originFolder, target: "/coppice/origin" };
    this.#place = {
      cwd: { source: join(folder, "work"), target: "/workspace", writable: true },
      home: { source: join(folder, "home"), target: "/home/agent", writable: true },
      mounts: [this.#git, this.#objects, this.#origin],
    };
  }

  /** Only the host writes here. */
  get originFolder(): string {
    return join(this.folder, "origin");
  }

  get place(): Place {
    const modules = new Map(
      this.furnished.submodules.map((module) => [module.mirror, this.#mountOf(module)]),
    );
    return { ...this.#place, mounts: [...this.#place.mounts, ...modules.values()] };
  }

  #mountOf({ mirror }: Submodule): Mount {
    const { depot, repo } = this.grounds;
    return { source: join(depot.folderOf(repo, mirror), "objects"), target: `/coppice/modules/${mirror}` };
  }

  /** Where a script finds the objects of a submodule's mirror. */
  objectsOf(module: Submodule): string {
    return this.grounds.sandbox.pathOf(this.#mountOf(module));
  }

  /** The variables by which a script knows the folders. */
  get paths() {
    const { sandbox } = this.grounds;
    return {
      WORK: sandbox.pathOf(this.place.cwd),
      COMMON: sandbox.pathOf(this.#git),
      ADMIN: `${sandbox.pathOf(this.#git)}/worktrees/workspace`,
      OBJECTS: sandbox.pathOf(this.#objects),
      ORIGIN: sandbox.pathOf(this.#origin),
      LFS_FILTER: filterCommand(sandbox.pathOf(this.#objects)),
    };
  }

  async make(): Promise<void> {
    for (const { source } of [this.#git, this.place.cwd, this.place.home]) {
      await mkdir(source, { recursive: true });
    }
  }

  async emptyGitDirectory(): Promise<void> {
    await this.grounds.scratch.discard(this.#git.source);
    await mkdir(this.#git.source);
  }

  /** For a task that writes many files. The checkout that was begun first goes first. */
  inLane<T>(task: () => Promise<T>): Promise<T> {
    return this.grounds.lanes.take(this.#rank, task);
  }

  /** Runs a command of the repository's config. */
  async run(
    command: string,
    limits: Limits,
    signal: AbortSignal,
    env?: Record<string, string>,
  ): Promise<Finished> {
    this.untouched = false;
    const launch = { command: ["sh", "-c", command], place: this.place, limits, signal, env, network: true };
    const finished = await this.grounds.sandbox.run(launch);
    const secrets = this.grounds.sources?.included.secrets ?? [];
    const refusedHosts = finished.refusedHosts.map((host) => conceal(host, secrets));
    return { ...finished, log: conceal(finished.log, secrets), refusedHosts };
  }

  /** Runs a script of our own, with no network. Values reach it as variables, never as part of its text. */
  async script(source: string, options: ScriptOptions = {}): Promise<Buffer> {
    const { sandbox, background } = this.grounds;
    const { input = Buffer.alloc(0), outputFile, mounts = [], time = TIME_LIMIT } = options;
    const filter = { "filter.lfs.process": this.paths.LFS_FILTER, "filter.lfs.required": "true" };
    // A worktree of format 1 has no such folder.
    if (!existsSync(this.originFolder)) await mkdir(this.originFolder).catch(ifMissing);
    const running = await sandbox.start({
      command: [...(background ? ["nice", "-n", "19"] : []), "sh", "-euc", source],
      signal: background,
      place: { ...this.place, mounts: [...this.place.mounts, ...mounts] },
      limits: { time },
      bare: true,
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
