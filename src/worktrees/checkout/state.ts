import { readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { ifMissing } from "../scratch.ts";
import { NO_EXTRAS } from "../extras/populate.ts";

const text = z.string();
const extrasSchema = z.object({
  submodules: z.array(
    z.object({ path: text, within: text, name: text, url: text, commit: text, mirror: text }),
  ),
  included: z.array(text),
  fingerprint: text,
});

const stateSchema = z.object({
  token: z.string(),
  branch: z.string(),
  /** The path by which processes know the worktree, and which its git directory and builds have recorded. */
  path: z.string(),
  work: z.object({ head: z.string(), files: z.string() }),
  /** The token and work from before the last save, until the worktree is next opened with the new ones. */
  before: z.object({ token: z.string(), files: z.string() }).optional(),
  leftovers: z.array(z.string()),
  /** The tip of the base branch, and the branches that follow the remote's, as the checkout was last given them. */
  base: z.string().optional(),
  shared: z.array(z.string()).optional(),
  /** The commit whose files the first index has. */
  indexed: z.string().optional(),
  furnished: extrasSchema.default(NO_EXTRAS),
  /** `due` after a setup that failed, and after a move that changed the manifests. */
  setup: z.enum(["never", "due", "done"]),
});

/** What the host knows of a worktree. It lies beside the mounts, out of the sandbox's sight. */
export type WorktreeState = z.output<typeof stateSchema>;

const statePath = (folder: string) => join(folder, "state.json");

export async function readState(folder: string): Promise<WorktreeState | undefined> {
  const json = await readFile(statePath(folder), "utf8").catch(ifMissing);
  try {
    return stateSchema.parse(JSON.parse(json ?? ""));
  } catch {
    return undefined;
  }
}

export async function writeState(folder: string, state: WorktreeState): Promise<void> {
  await writeFile(`${statePath(folder)}.new`, JSON.stringify(state), { flush: true });
  await rename(`${statePath(folder)}.new`, statePath(folder));
}

/** For the time of a change that must not be taken up half done: a worktree with no state is built anew. */
export async function dropState(folder: string): Promise<void> {
  await rm(statePath(folder), { force: true });
}
