import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { PassThrough, pipeline, Readable } from "node:stream";
import type { Author } from "../contract.ts";
import { GitQueryCache } from "./query-cache.ts";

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

/** What makes git behave alike on every machine, with `settings` as its only further config. */
export function gitEnvironment(settings: Record<string, string> = {}): Record<string, string> {
  const entries = Object.entries({ ...SETTINGS, ...settings });
  return {
    LC_ALL: "C",
    GIT_CONFIG_GLOBAL: "/dev/null",
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_ATTR_NOSYSTEM: "1",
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

export function isObjectId(text: string): boolean {
  return /^[0-9a-f]{7,40}$/i.test(text);
}

/** Every commit passes through here on its way into a command, so none can be read as an option. */
export function objectId(text: string): string {
  if (!isObjectId(text)) throw new Error(`${JSON.stringify(text)} is not the id of a commit.`);
  return text;
}

/** Splits output in which `end` follows each record. */
export function splitRecords(output: string, end = "\0"): string[] {
  return output.split(end).slice(0, -1);
}

interface RunOptions {
  input?: string | Buffer | Readable;
  env?: Record<string, string>;
  /** Exit codes besides 0 that are an answer, not a failure. */
  okCodes?: number[];
  /** Output is dropped once this many bytes have come. */
  maxOutput?: number;
}

/** Local commands in a mirror. They bypass simple-git, which waits 50 ms for a command that prints nothing. */
export class Git {
  readonly cache = new GitQueryCache();

  constructor(readonly directory: string) {}

  run(args: string[], call: RunOptions = {}): Promise<{ code: number; output: Buffer }> {
    return new Promise((resolve, reject) => {
      const child = spawn("git", args, {
        cwd: this.directory,
        env: { ...mirrorEnvironment(this.directory), ...call.env },
      });
      const timer = setTimeout(() => child.kill(), TIMEOUT_MS).unref();
      const output: Buffer[] = [];
      const errors: Buffer[] = [];
      let size = 0;
      child.stdout.on("data", (chunk: Buffer) => {
        if (size < (call.maxOutput ?? Infinity)) output.push(chunk);
        size += chunk.length;
      });
      child.stderr.on("data", (chunk: Buffer) => errors.push(chunk));
      child.on("error", reject);
      // A git that stops reading says why by its exit code.
      child.stdin.on("error", () => {});
      child.on("close", (code, signal) => {
        clearTimeout(timer);
        if (call.input instanceof Readable) call.input.destroy();
        if (code !== null && (code === 0 || call.okCodes?.includes(code))) {
          resolve({ code, output: Buffer.concat(output) });
        } else {
          const said = Buffer.concat(errors).toString().trim();
          reject(new Error(`git ${args[0]} failed (${code ?? signal}): ${said}`));
        }
      });
      if (call.input instanceof Readable) {
        call.input.on("error", (error) => child.stdin.destroy(error)).pipe(child.stdin);
      } else {
        child.stdin.end(call.input);
      }
    });
  }

  /** For output too large to hold. A failure shows as output that ends early. */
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

  /** For commands that name only objects, and so always print the same. `question` tells one from another. */
  async cached(
    args: string[],
    call: Omit<RunOptions, "input"> & { input?: string } = {},
    question: unknown = [args, call],
  ): Promise<Buffer> {
    const ask = async () => (await this.run(args, call)).output.toString("latin1");
    return Buffer.from(await this.cache.getOrRun(JSON.stringify(question), ask), "latin1");
  }

  async text(args: string[], call?: RunOptions): Promise<string> {
    return (await this.run(args, call)).output.toString();
  }

  async line(args: string[], call?: RunOptions): Promise<string> {
    return (await this.text(args, call)).trimEnd();
  }

  async lines(args: string[], call?: RunOptions): Promise<string[]> {
    return splitRecords(await this.text(args, call), "\n");
  }

  /** For commands that say yes by exit code 0 and no by 1. */
  async succeeds(args: string[]): Promise<boolean> {
    return (await this.run(args, { okCodes: [1] })).code === 0;
  }
}

/** Of commits that are never pushed. */
export const AUTHOR = { name: "Coppice", email: "coppice@localhost" };

/** A name in a folder of a mirror. What a crash leaves under it is removed when the mirror is next opened. */
export const temporaryPath = (folder: string) => resolve(folder, `tmp_${randomUUID()}`);
