import { createWriteStream, existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import type PQueue from "p-queue";
import {
  addMounts,
  type Limits,
  type Mount,
  type Mounts,
  type Sandbox,
  succeeded,
} from "../../sandbox/contract.ts";
import { createRedactor } from "../../text/redact.ts";
import type { CommandOptions, Sources } from "../contract.ts";
import type { ExtrasCache } from "../extras/cache.ts";
import { gitEnvironment } from "../git/git.ts";
import { filterCommand } from "../lfs/filter.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { ifMissing, type Scratch } from "../scratch.ts";
import type { SetupCache } from "../setup/cache.ts";
import { NO_EXTRAS, type Submodule } from "./state.ts";
import { priorityNow } from "./write-queue.ts";

const TIMEOUT_MS = 10 * 60_000;

/** The worktree's own folder in the git directory. */
export const ADMIN_FOLDER = "worktrees/workspace";

const buffer = async (stream: Readable) => Buffer.concat(await stream.toArray());

/** What every checkout of one repository shares. */
export interface RepoResources {
  repo: number;
  mirror: BareMirror;
  sandbox: Sandbox;
  scratch: Scratch;
  extrasCache: ExtrasCache;
  setupCache: SetupCache;
  writeQueue: PQueue;
  sources?: Sources;
  /** Set for background work, which has the lowest priority and stops when this fires. */
  background?: AbortSignal;
}

export interface ScriptOptions {
  env?: Record<string, string>;
  input?: Buffer;
  /** A file of the host for standard output, which is then not returned. */
  outputFile?: string;
  /** Further folders, each under the name of the variable that gets its path. */
  mounts?: Record<string, Mount>;
  time?: number;
}

/**
 * The folders of one checkout. The host makes and removes them whole, and never looks inside one that a sandbox has
 * had: whatever reads or writes there is a script in the sandbox, and its results leave by standard output.
 */
export class CheckoutDirs {
  extras = NO_EXTRAS;
  /** The commit whose files the first index has. */
  indexed?: string;
  /** True while only our own scripts have run here, so that its git directory can be trusted. */
  untouched = false;
  readonly gitFolder: string;
  readonly #priority: number;
  readonly #git: Mount;
  readonly #objects: Mount;
  readonly #origin: Mount;
  /** Only the host writes here. */
  readonly originFolder: string;

  constructor(
    readonly resources: RepoResources,
    readonly folder: string,
  ) {
    this.#priority = priorityNow({ background: resources.background !== undefined });
    this.gitFolder = join(folder, "git");
    this.#git = { source: this.gitFolder, target: "/coppice/git", writable: true };
    this.#objects = { source: join(resources.mirror.git.directory, "objects"), target: "/coppice/objects" };
    this.originFolder = join(folder, "origin");
    this.#origin = { source: this.originFolder, target: "/coppice/origin" };
  }

  get mounts(): Mounts {
    const modules = new Map(
      this.extras.submodules.map((module) => [module.mirror, this.#moduleMount(module)]),
    );
    return {
      cwd: { source: join(this.folder, "work"), target: "/workspace", writable: true },
      home: { source: join(this.folder, "home"), target: "/home/agent", writable: true },
      extra: [this.#git, this.#objects, this.#origin, ...modules.values()],
    };
  }

  #moduleMount({ mirror }: Submodule): Mount {
    const { extrasCache, repo } = this.resources;
    return {
      source: join(extrasCache.mirrorFolder(repo, mirror), "objects"),
      target: `/coppice/modules/${mirror}`,
    };
  }

  submoduleObjectsPath(module: Submodule): string {
    return this.resources.sandbox.pathInside(this.#moduleMount(module));
  }

  /** The variables that tell a script where the folders are. */
  get paths() {
    const { sandbox } = this.resources;
    const [COMMON, OBJECTS] = [sandbox.pathInside(this.#git), sandbox.pathInside(this.#objects)];
    return {
      WORK: sandbox.pathInside(this.mounts.cwd),
      COMMON,
      ADMIN: `${COMMON}/${ADMIN_FOLDER}`,
      OBJECTS,
      ORIGIN: sandbox.pathInside(this.#origin),
      LFS_FILTER: filterCommand(OBJECTS),
    };
  }

  async make(): Promise<void> {
    for (const { source } of [this.mounts.cwd, this.mounts.home]) {
      await mkdir(source, { recursive: true });
    }
  }

  /** Queues a task that writes many files. The oldest checkout goes first. */
  queueWrite<T>(task: () => Promise<T>): Promise<T> {
    return this.resources.writeQueue.add(task, { priority: this.#priority });
  }

  #withMounts(env: Record<string, string>, more: Record<string, Mount>) {
    return addMounts(this.resources.sandbox, { mounts: this.mounts, env }, more);
  }

  /** Runs a command of the repository's config. */
  async run(
    command: string,
    limits: Limits,
    signal: AbortSignal,
    { env = {}, mounts = {}, environment, step }: CommandOptions = {},
  ) {
    const { sandbox, sources } = this.resources;
    this.untouched = false;
    const launch = { ...this.#withMounts(env, mounts), environment, step, limits, signal, network: true };
    const finished = await sandbox.run({ ...launch, command: ["sh", "-c", command] });
    const secrets = sources?.included.secrets ?? [];
    const redact = createRedactor(secrets.map(({ value }) => value));
    return { ...finished, log: redact(finished.log), refusedHosts: finished.refusedHosts.map(redact) };
  }

  /** Runs a script of our own, with no network. Values reach it as variables, never as part of its text. */
  async script(source: string, options: ScriptOptions = {}): Promise<Buffer> {
    const { sandbox, background } = this.resources;
    const { input = Buffer.alloc(0), outputFile, mounts = {}, time = TIMEOUT_MS } = options;
    const filter = { "filter.lfs.process": this.paths.LFS_FILTER, "filter.lfs.required": "true" };
    // A worktree that the first release made has no such folder.
    if (!existsSync(this.originFolder)) await mkdir(this.originFolder).catch(ifMissing);
    const running = await sandbox.start({
      command: [...(background ? ["nice", "-n", "19"] : []), "sh", "-euc", source],
      signal: background,
      limits: { time },
      internal: true,
      ...this.#withMounts({ ...gitEnvironment(filter), ...this.paths, ...options.env }, mounts),
    });
    const [output, errors, { ending }] = await Promise.all([
      outputFile === undefined
        ? buffer(running.stdout)
        : pipeline(running.stdout, createWriteStream(outputFile)),
      buffer(running.stderr),
      running.ended,
      // Ignore a closed pipe: the exit code reports the failure.
      pipeline(Readable.from([input]), running.stdin).catch(() => {}),
    ]).catch(async (error: unknown) => {
      running.stop();
      await running.ended;
      throw error;
    });
    if (succeeded(ending)) return output ?? Buffer.alloc(0);
    const reason = errors.toString().trim().slice(-2000) || JSON.stringify(ending);
    throw new Error(`Could not work on the files in ${this.folder}: ${reason}`);
  }
}
