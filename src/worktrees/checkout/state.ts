import { rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { parseJson, readIfExists } from "../scratch.ts";

const submoduleSchema = z.object({
  /** From the top of the checkout. */
  path: z.string(),
  /** The path of its parent submodule, with a slash; empty at the top. */
  within: z.string(),
  name: z.string(),
  url: z.string(),
  commit: z.string(),
  /** The name of its mirror. */
  mirror: z.string(),
});

const extrasSchema = z.object({
  /** A nested submodule comes after its parent. */
  submodules: z.array(submoduleSchema),
  /** Paths that are never committed. */
  included: z.array(z.string()),
  /** A hash that tells apart checkouts of one commit with different extras. Empty when there are none. */
  fingerprint: z.string(),
});

export type Submodule = z.output<typeof submoduleSchema>;

/** What a checkout has been given besides its commit. */
export type PlacedExtras = z.output<typeof extrasSchema>;

export const NO_EXTRAS: PlacedExtras = { submodules: [], included: [], fingerprint: "" };

const stateSchema = z.object({
  token: z.string(),
  branch: z.string(),
  /** The worktree's path as processes see it. Its git directory and build output record this path. */
  path: z.string(),
  work: z.object({ head: z.string(), files: z.string() }),
  /** The token and work from before the last save, until the worktree is next opened with the new ones. */
  before: z.object({ token: z.string(), files: z.string() }).optional(),
  leftovers: z.array(z.string()),
  /** The tip of the base branch, and the local branches that track the remote's, as of the last open. */
  base: z.string().optional(),
  shared: z.array(z.string()).optional(),
  indexed: z.string().optional(),
  /** The stored name of `extras`. */
  furnished: extrasSchema,
  /** `due` after a setup that failed, and after a move that changed the manifests. */
  setup: z.enum(["never", "due", "done"]),
  /** A digest of the last `setup`, with its variables and tools. It runs again when they change. */
  setUpWith: z.string().optional(),
});

/** What the host knows of a worktree. The file is outside the mounts, so the sandbox cannot see it. */
export type WorktreeState = Omit<z.output<typeof stateSchema>, "furnished"> & { extras: PlacedExtras };

export const statePath = (folder: string) => join(folder, "state.json");

export async function readState(folder: string): Promise<WorktreeState | undefined> {
  const stored = parseJson(stateSchema, await readIfExists(statePath(folder)));
  return stored && { ...stored, extras: stored.furnished };
}

export async function writeState(folder: string, { extras, ...state }: WorktreeState): Promise<void> {
  await writeFile(`${statePath(folder)}.new`, JSON.stringify({ ...state, furnished: extras }), {
    flush: true,
  });
  await rename(`${statePath(folder)}.new`, statePath(folder));
}

/** Call this before a change that must not be resumed half done: a worktree with no state is rebuilt. */
export async function dropState(folder: string): Promise<void> {
  await rm(statePath(folder), { force: true });
}
