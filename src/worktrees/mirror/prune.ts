import { randomUUID } from "node:crypto";
import { rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { CheckoutDirs } from "../checkout/dirs.ts";
import { statePath } from "../checkout/state.ts";
import { type Git, joinLatin1, splitRecords } from "../git/git.ts";
import type { Stores } from "../lfs/store.ts";
import { ifMissing, isDiskLow, listFolder, readIfExists } from "../scratch.ts";

const FETCHED = "refs/coppice/fetched";
/** Lists the pack and the LFS objects to keep. It exists from when a pruning is decided until all else is deleted. */
const PLAN_FILE = "pruning";
const DONE_FILE = "pruned";
const OBJECT_IDS = /\b[0-9a-f]{40}\b/g;

/** Refs, stashes, reflogs and a merge, rebase or bisection under way all name their commits in text files. */
const LIST_BORROWED = `
  export GIT_ALTERNATE_OBJECT_DIRECTORIES="$OBJECTS"
  { grep -rahoE --exclude-dir=objects '[0-9a-f]{40}' "$COMMON" || [ $? = 1 ]; } > "$TMPDIR/named"
  sort -u - "$TMPDIR/named" |
    git --git-dir="$COMMON" rev-list --objects --no-object-names --ignore-missing --missing=allow-any --indexed-objects --stdin
`;

const readMtime = async (file: string) => (await stat(file).catch(ifMissing))?.mtimeMs;

/** The mtime of a fetched ref's file is the time of its last fetch. */
async function readFetchTimes(directory: string): Promise<Map<string, number>> {
  const refs = (await listFolder(join(directory, FETCHED))).map((name) => `${FETCHED}/${name}`);
  return new Map(
    await Promise.all(refs.map(async (ref) => [ref, (await readMtime(join(directory, ref))) ?? 0] as const)),
  );
}

/** When the mirror was last fetched into, and last pruned. Both begin as the time when it was made. */
export async function readMirrorTimes(directory: string) {
  const made = (await readMtime(join(directory, "HEAD"))) ?? 0;
  const used = [...(await readFetchTimes(directory)).values()].reduce((a, b) => Math.max(a, b), made);
  return { used, pruned: (await readMtime(join(directory, DONE_FILE))) ?? made };
}

/** The objects that a worktree needs, besides the history of `kept`. Some are its own, and not the mirror's. */
async function listNeededObjects(dirs: CheckoutDirs, kept: string[]): Promise<string[]> {
  const state = await readIfExists(statePath(dirs.folder));
  // A worktree with no state is rebuilt before it is used.
  if (state === undefined) return [];
  const excluded = kept.map((id) => `^${id}`);
  const listed = await dirs.script(LIST_BORROWED, { input: joinLatin1(excluded, "\n") });
  return `${state}\n${listed.toString("latin1")}`.match(OBJECT_IDS) ?? [];
}

async function requireFreeDisk(git: Git, minFreeBytes: number): Promise<void> {
  const sizes = (await git.text(["count-objects", "-v"])).matchAll(/^size(?:-pack)?: (\d+)$/gm);
  const size = [...sizes].reduce((sum, [, kibibytes]) => sum + Number(kibibytes) * 1024, 0);
  if (await isDiskLow(git.directory, minFreeBytes + size))
    throw new Error(`The disk has no room for a copy of ${git.directory}.`);
}

interface PruneRequest {
  worktrees: CheckoutDirs[];
  /** Milliseconds. A ref is dropped if its last fetch is this much older than the mirror's latest fetch. */
  staleAfter: number;
  /** Bytes that must stay free on the disk. */
  minFreeBytes: number;
  /** Runs `change` exclusively and reopens the mirror. Does nothing if the mirror was used since the pruning began. */
  ifStillIdle(change: () => Promise<void>): Promise<void>;
}

/** Copies what is still needed into one pack. A job that starts meanwhile is not affected. */
export async function prune({ git, lfs }: Stores, request: PruneRequest): Promise<void> {
  const { directory } = git;
  await requireFreeDisk(git, request.minFreeBytes);
  const { used } = await readMirrorTimes(directory);
  const fetches = await readFetchTimes(directory);
  const isStale = (ref: string) => (fetches.get(ref) ?? used) < used - request.staleAfter;
  const refs = (await git.lines(["for-each-ref", "--format=%(objectname) %(refname)"])).map((line) => ({
    id: line.slice(0, 40),
    ref: line.slice(41),
  }));
  const live = refs.filter(({ ref }) => !isStale(ref));
  const kept = live.map(({ id }) => id);
  const needed = new Set(kept);
  for (const dirs of request.worktrees) for (const id of await listNeededObjects(dirs, kept)) needed.add(id);
  const roots = (await git.findIds([...needed])).filter((id) => id !== undefined);
  const uploaded = live.filter(({ ref }) => fetches.has(ref)).map(({ id }) => `^${id}`);
  const newLfs = await lfs.findNew(["--stdin"], [...roots, ...uploaded]);

  const prefix = `tmp_${randomUUID()}`;
  const written = async () => (await listFolder(directory)).filter((name) => name.startsWith(prefix));
  try {
    const pack = await git.line(["pack-objects", "--revs", "--delta-base-offset", "-q", prefix], {
      input: [...roots, ...newLfs.map(({ blob }) => blob)],
    });
    await request.ifStillIdle(async () => {
      // Git sees a pack once its index is there.
      const files = (await written()).toSorted(
        (a, b) => Number(a.endsWith(".idx")) - Number(b.endsWith(".idx")),
      );
      for (const name of files)
        await rename(join(directory, name), join(directory, "objects", "pack", name.replace(prefix, "pack")));
      const stale = refs.filter(({ ref }) => isStale(ref)).map(({ ref }) => `delete ${ref}`);
      await git.run(["update-ref", "--stdin"], { input: stale });
      const plan = joinLatin1([pack, ...newLfs.map(({ oid }) => oid)], "\n");
      await writeFile(join(directory, prefix), plan, { flush: true });
      await rename(join(directory, prefix), join(directory, PLAN_FILE));
    });
  } finally {
    for (const name of await written()) await rm(join(directory, name), { force: true });
  }
}

/** Deletes what a pruning left out. Call it before any use, so that after a crash no commit is found without its files. */
export async function finishPruning({ git: { directory }, lfs }: Stores): Promise<void> {
  const plan = await readIfExists(join(directory, PLAN_FILE));
  if (plan === undefined) return;
  const [pack, ...oids] = splitRecords(plan, "\n");
  await lfs.forgetNewExcept(new Set(oids));
  const objects = join(directory, "objects");
  const loose = (await listFolder(objects)).filter((name) => /^[0-9a-f]{2}$/.test(name));
  const packs = (await listFolder(join(objects, "pack"))).filter((name) => !name.startsWith(`pack-${pack}.`));
  for (const path of [...loose, ...packs.map((name) => join("pack", name))])
    await rm(join(objects, path), { recursive: true, force: true });
  await rename(join(directory, PLAN_FILE), join(directory, DONE_FILE));
}
