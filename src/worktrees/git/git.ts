import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { resolve } from "node:path";
import { PassThrough, pipeline, Readable } from "node:stream";
import { LRUCache } from "lru-cache";
import type { Author } from "../contract.ts";
import { ObjectReader } from "./object-reader.ts";

const TIMEOUT_MS = 10 * 60_000;

/** No hook, no file of the user's, and no housekeeping that could prune what a worktree borrows. */
const SETTINGS = {
  "core.hooksPath": "/dev/null",
  "core.attributesFile": "/dev/null",
  "core.excludesFile": "/dev/null",
  "core.fsmonitor": "false",
  "gc.auto": "0",
  "maintenance.auto": "false",
};

/** Makes a repository with GitHub's object ids, whatever this machine's git has as its default. */
export const INIT_ARGS = [
  "init",
  "--quiet",
  "--object-format=sha1",
  "--template=",
  "--initial-branch=unused",
];
export const INIT_COMMAND = `git ${INIT_ARGS.join(" ")}`;

/** Variables that make git behave the same on every machine. `settings` is its only further config. */
export function gitEnvironment(settings: Record<string, string> = {}): Record<string, string> {
  const entries = Object.entries({ ...SETTINGS, ...settings });
  return {
    LC_ALL: "C",
    GIT_CONFIG_GLOBAL: "/dev/null",
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_ATTR_NOSYSTEM: "1",
    // We write `packed-refs` ourselves. Git before 2.45 has no option for this.
    GIT_DEFAULT_REF_FORMAT: "files",
    GIT_NO_REPLACE_OBJECTS: "1",
    GIT_TERMINAL_PROMPT: "0",
    GIT_CONFIG_COUNT: String(entries.length),
    ...Object.fromEntries(
      entries.flatMap(([key, value], index) => [
        [`GIT_CONFIG_KEY_${index}`, key],
        [`GIT_CONFIG_VALUE_${index}`, value],
      ]),
    ),
  };
}

export function mirrorEnvironment(directory: string, settings: Record<string, string> = {}) {
  return {
    ...gitEnvironment({ "core.fsync": "objects,reference", ...settings }),
    PATH: process.env.PATH ?? "/usr/bin:/bin",
    // Without a HOME, curl finds the user's .netrc through the password database.
    HOME: directory,
    GIT_DIR: directory,
  };
}

export function authorEnvironment({ name, email }: Author): Record<string, string> {
  return {
    GIT_AUTHOR_NAME: name,
    GIT_AUTHOR_EMAIL: email,
    GIT_COMMITTER_NAME: name,
    GIT_COMMITTER_EMAIL: email,
  };
}

export const isObjectId = (text: string) => /^[0-9a-f]{7,40}$/i.test(text);

/** Every commit passes through here on its way into a command, so none can be read as an option. */
export function objectId(text: string): string {
  if (!isObjectId(text)) throw new Error(`${JSON.stringify(text)} is not the id of a commit.`);
  return text;
}

/** Splits output in which `end` follows each record. */
export function splitRecords(output: string, end = "\0"): string[] {
  return output.split(end).slice(0, -1);
}

export const joinRecords = (records: string[], end = "\0") => records.map((record) => record + end).join("");

/** These two keep any bytes, as paths need. See paths.ts. */
export const splitLatin1 = (output: Buffer) => splitRecords(output.toString("latin1"));
export const joinLatin1 = (records: string[], end = "\0") => Buffer.from(joinRecords(records, end), "latin1");

export const parseParents = (lines: string[]) =>
  new Map(lines.map((line) => [line.slice(0, 40), line.split(" ").slice(1)]));

/** The `rev-list` range of what `tips` have and `known` lack. */
export const toRange = (tips: string[], known: string[]) => [
  ...tips.map(objectId),
  ...known.map((id) => `^${objectId(id)}`),
];

interface RunOptions {
  /** A list is sent as lines. */
  input?: string | string[] | Buffer | Readable;
  env?: Record<string, string>;
  /** Exit codes besides 0 that are not failures. */
  okCodes?: number[];
  /** Output is dropped once this many bytes have come. */
  maxOutput?: number;
}

type CachedOptions = RunOptions & { input?: string | string[] };

/** Local commands in a mirror. They bypass simple-git, which cannot stream input and waits 50 ms if nothing is printed. */
export class Git {
  /** Objects never change, so an answer about them stays true, and saves starting git again. Sizes are in characters. */
  readonly cache = new LRUCache<string, string>({
    maxSize: 2 ** 21,
    maxEntrySize: 2 ** 14,
    sizeCalculation: (value, key) => key.length + value.length,
  });

  readonly objects = new ObjectReader((args) => this.#start(args));

  constructor(
    readonly directory: string,
    private readonly env: Record<string, string> = {},
  ) {}

  #start(args: string[], env?: Record<string, string>) {
    return spawn("git", args, {
      cwd: this.directory,
      env: { ...mirrorEnvironment(this.directory), ...this.env, ...env },
    });
  }

  run(args: string[], options: RunOptions = {}): Promise<{ code: number; output: Buffer }> {
    const { input } = options;
    return new Promise((resolve, reject) => {
      const child = this.#start(args, options.env);
      const timer = setTimeout(() => child.kill(), TIMEOUT_MS).unref();
      const output: Buffer[] = [];
      const errors: Buffer[] = [];
      let size = 0;
      child.stdout.on("data", (chunk: Buffer) => {
        if (size < (options.maxOutput ?? Infinity)) output.push(chunk);
        size += chunk.length;
      });
      child.stderr.on("data", (chunk: Buffer) => errors.push(chunk));
      child.on("error", reject);
      // Ignore a closed pipe: the exit code reports the failure.
      child.stdin.on("error", () => {});
      child.on("close", (code, signal) => {
        clearTimeout(timer);
        if (input instanceof Readable) input.destroy();
        if (code !== null && (code === 0 || options.okCodes?.includes(code))) {
          resolve({ code, output: Buffer.concat(output) });
        } else {
          const stderr = Buffer.concat(errors).toString().trim();
          reject(new Error(`git ${args[0]} failed (${code ?? signal}): ${stderr}`));
        }
      });
      if (input instanceof Readable)
        input.on("error", (error) => child.stdin.destroy(error)).pipe(child.stdin);
      else child.stdin.end(Array.isArray(input) ? joinRecords(input, "\n") : input);
    });
  }

  /** For output too large to keep in memory. A failure shows as output that ends early. */
  stream(args: string[]): Readable {
    const child = spawn("git", args, {
      cwd: this.directory,
      env: mirrorEnvironment(this.directory),
      stdio: ["ignore", "pipe", "ignore"],
    });
    child.on("error", (error) => child.stdout.destroy(error));
    // Node drops what a child has printed if nobody is reading by the time that it ends.
    const output = new PassThrough();
    pipeline(child.stdout, output, () => {});
    return output;
  }

  async cachedAs(key: string, compute: () => Promise<string>): Promise<string> {
    const value = this.cache.get(key) ?? (await compute());
    this.cache.set(key, value);
    return value;
  }

  /** The commit's tree if that is cached, or else the commit. Commands on trees then share their cached output. */
  treeIfKnown(commit: string): string {
    return this.cache.get(`tree ${commit}`) ?? objectId(commit);
  }

  /** For commands that name only objects, and so always print the same. */
  async cached(args: string[], options: CachedOptions = {}, key: unknown = [args, options]): Promise<Buffer> {
    const compute = async () => (await this.run(args, options)).output.toString("latin1");
    return Buffer.from(await this.cachedAs(JSON.stringify(key), compute), "latin1");
  }

  async cachedRecords(args: string[], options?: CachedOptions, end = "\0"): Promise<string[]> {
    return splitRecords((await this.cached(args, options)).toString(), end);
  }

  async text(args: string[], options?: RunOptions): Promise<string> {
    return (await this.run(args, options)).output.toString();
  }

  async line(args: string[], options?: RunOptions): Promise<string> {
    return (await this.text(args, options)).trimEnd();
  }

  async lines(args: string[], options?: RunOptions): Promise<string[]> {
    return splitRecords(await this.text(args, options), "\n");
  }

  /** The id of each object that exists. */
  async findIds(names: string[]): Promise<(string | undefined)[]> {
    return Promise.all(names.map(async (name) => (await this.objects.describe(name))?.id));
  }

  async withTemporaryFile<T>(use: (file: string) => Promise<T>): Promise<T> {
    const file = temporaryPath(this.directory);
    return use(file).finally(() => rm(file, { force: true }));
  }

  /** For commands that say yes by exit code 0 and no by 1. */
  async succeeds(args: string[], input?: string): Promise<boolean> {
    return (await this.run(args, { input, okCodes: [1] })).code === 0;
  }
}

/** The author of commits that are never pushed. */
export const AUTHOR = { name: "Coppice", email: "coppice@localhost" };

/** A temporary path in a mirror. If a crash leaves the file, it is removed when the mirror is next opened. */
export const temporaryPath = (folder: string) => resolve(folder, `tmp_${randomUUID()}`);
