import { randomUUID } from "node:crypto";
import { readFile, rename, rm, stat, statfs, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Git, records } from "../git/git.ts";
import type { BareMirror } from "./mirror.ts";
import { ifMissing, namesIn } from "../scratch.ts";
import type { Site } from "../checkout/dirs.ts";

const FETCHED = "refs/coppice/fetched";
/** Names the pack and the LFS objects that stay. It is there from when a pruning is decided until all else is gone. */
const UNDER_WAY = "pruning";
const LAST_DONE = "pruned";
const OBJECT_IDS = /\b[0-9a-f]{40}\b/g;

/** Refs, stashes, reflogs and a merge, rebase or bisection under way all name their commits in text files. */
const BORROWED = `
  export GIT_ALTERNATE_OBJECT_DIRECTORIES="$OBJECTS"
  { grep -rahoE --exclude-dir=objects '[0-9a-f]{40}' "$COMMON" || [ $? = 1 ]; } > "$TMPDIR/named"
  sort -u - "$TMPDIR/named" |
    git --git-dir="$COMMON" rev-list --objects --no-object-names --ignore-missing --missing=allow-any --indexed-objects --stdin
`;

const timeOf = async (file: string) => (await stat(file).catch(ifMissing))?.mtimeMs;
const asLines = (items: string[]) => items.map((item) => `${item}\n`).join("");

/** The time of a fetched ref's file is that of its last fetch. */
async function fetchTimes(directory: string): Promise<Map<string, number>> {
  const refs = (await namesIn(join(directory, FETCHED))).map((name) => `${FETCHED}/${name}`);
  return new Map(
    await Promise.all(refs.map(async (ref) => [ref, (await timeOf(join(directory, ref))) ?? 0] as const)),
  );
}

/** When the mirror was last fetched into, and last pruned. Both begin as the time when it was made. */
export async function timesOf(directory: string): Promise<{ used: number; pruned: number }> {
  const made = (await timeOf(join(directory, "HEAD"))) ?? 0;
  const used = [...(await fetchTimes(directory)).values()].reduce((a, b) => Math.max(a, b), made);
  return { used, pruned: (await timeOf(join(directory, LAST_DONE))) ?? made };
}

/** The objects that a worktree needs, besides the history of `kept`. Some are its own, and not the mirror's. */
async function neededBy(site: Site, kept: string[]): Promise<string[]> {
  const state = await readFile(join(site.folder, "state.json"), "utf8").catch(ifMissing);
  // One with no state is built anew before it is used.
  if (state === undefined) return [];
  const listed = await site.script(BORROWED, { input: Buffer.from(asLines(kept.map((id) => `^${id}`))) });
  return `${state}\n${listed.toString("latin1")}`.match(OBJECT_IDS) ?? [];
}

async function requireRoom(git: Git, room: number): Promise<void> {
  const sizes = (await git.text(["count-objects", "-v"])).matchAll(/^size(?:-pack)?: (\d+)$/gm);
  const size = [...sizes].reduce((sum, [, kibibytes]) => sum + Number(kibibytes) * 1024, 0);
  const { bavail, bsize } = await statfs(git.directory);
  if (bavail * bsize - size < room) throw new Error(`The disk has no room for a copy of ${git.directory}.`);
}

export interface Pruning {
  worktrees: Site[];
  /** Milliseconds. A ref that has not been fetched in this much of the mirror's use holds nothing any more. */
  staleAfter: number;
  /** Bytes that must stay free on the disk. */
  room: number;
  /** Runs `change` and opens the mirror anew, with no other user, unless there has been one since the pruning began. */
  ifUndisturbed(change: () => Promise<void>): Promise<void>;
}

/** Copies what is still needed into one pack. That changes nothing for a job that begins meanwhile. */
export async function prune({ git, lfs }: BareMirror, pruning: Pruning): Promise<void> {
  const { directory } = git;
  await requireRoom(git, pruning.room);
  const { used } = await timesOf(directory);
  const fetches = await fetchTimes(directory);
  const isStale = (ref: string) => (fetches.get(ref) ?? used) < used - pruning.staleAfter;
  const refs = (await git.lines(["for-each-ref", "--format=%(objectname) %(refname)"])).map((line) => ({
    id: line.slice(0, 40),
    ref: line.slice(41),
  }));
  const live = refs.filter(({ ref }) => !isStale(ref));
  const kept = live.map(({ id }) => id);
  const needed = new Set(kept);
  for (const site of pruning.worktrees) for (const id of await neededBy(site, kept)) needed.add(id);
  const found = await git.text(["cat-file", "--batch-check=%(objectname)"], { input: asLines([...needed]) });
  const roots = records(found, "\n").filter((line) => !line.endsWith(" missing"));
  const uploaded = live.filter(({ ref }) => fetches.has(ref)).map(({ id }) => `^${id}`);
  const made = await lfs.madeIn(["--stdin"], asLines([...roots, ...uploaded]));

  const prefix = `tmp_${randomUUID()}`;
  const written = async () => (await namesIn(directory)).filter((name) => name.startsWith(prefix));
  try {
    const pack = await git.line(["pack-objects", "--revs", "--delta-base-offset", "-q", prefix], {
      input: asLines([...roots, ...made.map(({ blob }) => blob)]),
    });
    await pruning.ifUndisturbed(async () => {
      // Git sees a pack once its index is there.
      const files = (await written()).toSorted(
        (a, b) => Number(a.endsWith(".idx")) - Number(b.endsWith(".idx")),
      );
      for (const name of files)
        await rename(join(directory, name), join(directory, "objects", "pack", name.replace(prefix, "pack")));
      const stale = refs.filter(({ ref }) => isStale(ref)).map(({ ref }) => `delete ${ref}`);
      await git.run(["update-ref", "--stdin"], { input: asLines(stale) });
      await writeFile(join(directory, prefix), asLines([pack, ...made.map(({ oid }) => oid)]), {
        flush: true,
      });
      await rename(join(directory, prefix), join(directory, UNDER_WAY));
    });
  } finally {
    for (const name of await written()) await rm(join(directory, name), { force: true });
  }
}

/** Comes before any use of a mirror, so that after a crash no commit is found whose files are gone. */
export async function finishPruning({ git: { directory }, lfs }: BareMirror): Promise<void> {
  const decided = await readFile(join(directory, UNDER_WAY), "utf8").catch(ifMissing);
  if (decided === undefined) return;
  const [pack, ...made] = records(decided, "\n");
  await lfs.forgetMadeExcept(new Set(made));
  const objects = join(directory, "objects");
  const loose = (await namesIn(objects)).filter((name) => /^[0-9a-f]{2}$/.test(name));
  const packs = (await namesIn(join(objects, "pack"))).filter((name) => !name.startsWith(`pack-${pack}.`));
  for (const path of [...loose, ...packs.map((name) => join("pack", name))])
    await rm(join(objects, path), { recursive: true, force: true });
  await rename(join(directory, UNDER_WAY), join(directory, LAST_DONE));
}
