import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, stat, utimes } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Sandbox, succeeded } from "../../sandbox/contract.ts";
import { removeFolder, withTempFolder } from "../../sandbox/temporary.ts";
import { errorCode } from "../../text/errors.ts";
import type { Tool } from "../contract.ts";
import { describeServerFailure, describeUnusableStore, ToolError } from "../tools/causes.ts";

const TIMEOUT_MS = 5 * 60_000;
const MAX_TEMPLATES = 12;
const UNFINISHED = "unfinished-";

/** The data of a new server, from which every launch of its version takes a copy. */
export interface Template {
  folder: string;
  script: string;
  server: Tool;
}

export const digest = (value: unknown) =>
  createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 16);

/** Only saves work. Processes do not see each other's, and the first to finish wins. */
const building = new Map<string, Promise<void>>();

/** Makes the template unless it is there, and marks it as used. */
export async function ensureTemplate(
  template: Template,
  sandbox: Sandbox,
  signal?: AbortSignal,
): Promise<void> {
  const { folder } = template;
  // Another caller's failure may be only that it was stopped.
  while (building.has(folder)) await building.get(folder)?.catch(() => {});
  if (existsSync(folder)) return utimes(folder, new Date(), new Date()).catch(() => {});
  const built = build(template, sandbox, signal).finally(() => building.delete(folder));
  building.set(folder, built);
  return built;
}

async function build({ folder, script, server }: Template, sandbox: Sandbox, signal?: AbortSignal) {
  const parent = dirname(folder);
  const unfinished = await mkdir(parent, { recursive: true })
    .then(() => removeOld(parent))
    .then(() => mkdtemp(join(parent, UNFINISHED)))
    .catch((error: unknown) => {
      throw new ToolError(describeUnusableStore(errorCode(error) ?? "unknown error"));
    });
  try {
    const { ending, log } = await withTempFolder("home", (home) =>
      sandbox.run({
        command: ["sh", "-euc", script],
        mounts: {
          cwd: { source: unfinished, target: "/workspace", writable: true },
          home: { source: home, target: "/home/agent", writable: true },
          extra: server.folders.map((source) => ({ source, target: source })),
        },
        path: server.path,
        env: server.env,
        limits: { time: TIMEOUT_MS },
        signal,
      }),
    );
    signal?.throwIfAborted();
    if (!succeeded(ending))
      throw new ToolError(describeServerFailure("it cannot create its first database here", log), log);
    await rename(unfinished, folder).catch((error: unknown) => {
      if (!existsSync(folder)) throw error;
    });
  } finally {
    await removeFolder(unfinished);
  }
}

/** Removes what a crash has left, and makes room for one more template. */
async function removeOld(parent: string): Promise<void> {
  const found = [];
  for (const name of await readdir(parent)) {
    const used = (await stat(join(parent, name)).catch(() => undefined))?.mtimeMs;
    if (used !== undefined) found.push({ name, used });
  }
  const finished = found.filter(({ name }) => !name.startsWith(UNFINISHED));
  const kept = finished.toSorted((a, b) => b.used - a.used).slice(0, MAX_TEMPLATES - 1);
  for (const entry of found) {
    if (kept.includes(entry) || Date.now() - entry.used < 2 * TIMEOUT_MS) continue;
    // Half a template must never stand under its name.
    const doomed = join(parent, UNFINISHED + digest(entry.name));
    await rename(join(parent, entry.name), doomed).catch(() => {});
    await removeFolder(doomed);
  }
}
