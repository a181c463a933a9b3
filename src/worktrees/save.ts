import { rm } from "node:fs/promises";
import { join } from "node:path";
import { align, type Attachment, unlock } from "./attach.ts";
import { importBundle } from "./bundle.ts";
import type { Saved, Work, Worktree } from "./contract.ts";
import { identity, objectId } from "./git.ts";
import { collectMade } from "./lfs/made.ts";
import { filesWithMarkers } from "./markers.ts";
import { rewrite } from "./rewrite.ts";
import type { Site } from "./site.ts";
import { type Snapshot, withSnapshot } from "./snapshot.ts";
import { editsInSubmodules } from "./supplies/submodules.ts";
import { survey, type Survey } from "./survey.ts";

const MOST_NAMED = 10;

export type SaveOptions = Parameters<Worktree["save"]>[0];

const BUNDLE = `
  git update-ref refs/heads/files "$(git commit-tree -p "$TIP" -m Files "$TREE")"
  git bundle create -q - refs/heads/files "^$START"
`;

const TOUCHES = `xargs -0 git --literal-pathspecs rev-list -1 --full-history "$TIP" "^$START" --`;

interface Collected {
  tip: string;
  tree: string;
  unfinished?: string;
  /** Whether the agent's git directory could be used. */
  sound: boolean;
}

export type Gathered = Collected & { work: Work };

function whyUnfinished(operation: string | undefined, marked: string[]): string | undefined {
  const more = marked.length > MOST_NAMED ? ` and ${marked.length - MOST_NAMED} more` : "";
  const reasons = [
    ...(operation === undefined ? [] : [`A ${operation} is half done.`]),
    ...(marked.length === 0
      ? []
      : [`Conflict markers are left in ${marked.slice(0, MOST_NAMED).join(", ")}${more}.`]),
  ];
  return reasons.join(" ") || undefined;
}

/** Brings the objects of the snapshot's files, and of the commits up to `tip`, into the mirror. */
async function bringIn(site: Site, at: Attachment, snapshot: Snapshot, tip: string): Promise<void> {
  const { mirror, scratch } = site.grounds;
  const { head, files } = at.work;
  if (tip === head && snapshot.tree === (await mirror.tree(files))) return;
  const { included } = site.furnished;
  if (tip !== head && included.length > 0) {
    // Other checkouts read the mirror, so such a commit must not even get there.
    const input = Buffer.from(included.map((path) => `${path}\0`).join(""));
    const touching = await snapshot.script(TOUCHES, { input, env: { TIP: tip, START: head } });
    if (touching.length > 0) throw new Error("A commit holds a file of .worktreeinclude.");
  }
  await scratch.use(async (folder) => {
    const file = join(folder, "bundle");
    const env = { ...identity(at.author), TIP: tip, TREE: snapshot.tree, START: head };
    await snapshot.script(BUNDLE, { env, outputFile: file });
    await importBundle(mirror, { file });
    await rm(file);
  });
  mirror.git.facts.learn(`tree ${snapshot.tree}`, snapshot.tree);
  await collectMade(site.grounds, snapshot, tip, head);
}

/** Gives the tree of the files as they stand, in the mirror, and writes nothing in the worktree. */
export async function copyFiles(site: Site, at: Attachment): Promise<string> {
  const copy = (found: Survey | undefined) =>
    withSnapshot(
      site,
      { ...at, survey: found, borrow: found !== undefined, live: true },
      async (snapshot) => {
        await bringIn(site, at, snapshot, at.work.head);
        return snapshot.tree;
      },
    );
  // A file may vanish while git reads it, and the agent's index may name objects that are lost.
  return copy(await survey(site, at.ref)).catch(() => copy(undefined));
}

function collect(
  site: Site,
  at: Attachment,
  found: Survey | undefined,
  sound: boolean,
  options: SaveOptions & { live?: boolean },
): Promise<Collected> {
  const start = at.work.head;
  return withSnapshot(site, { ...at, survey: found, borrow: sound, live: options.live }, async (snapshot) => {
    const { tree } = snapshot;
    const tip = sound && found !== undefined ? objectId(found.tip) : start;
    await bringIn(site, at, snapshot, tip);
    const unchanged = tree === (await site.grounds.mirror.tree(start));
    const marked = new Set(unchanged ? [] : await filesWithMarkers(snapshot, start, tree));
    if (options.message === undefined && tip !== start) {
      for (const path of await filesWithMarkers(snapshot, start, tip)) marked.add(path);
    }
    return {
      tip,
      tree,
      sound,
      unfinished: whyUnfinished(found?.operation, [...marked]),
    };
  });
}

/** What the agent has made, as commits in the mirror. With the same result as `known`, those are not made again. */
export async function gather(
  site: Site,
  at: Attachment,
  options: SaveOptions & { live?: boolean },
  known?: Gathered,
): Promise<Gathered> {
  const { mirror } = site.grounds;
  const found = await survey(site, at.ref);
  // A history that is corrupt, or that fsck refuses, must not cost the files.
  const filesOnly = () => collect(site, at, found, false, options);
  const collected = await (found === undefined
    ? filesOnly()
    : collect(site, at, found, true, options).catch(filesOnly));
  const { tip, tree, unfinished } = collected;

  const start = at.work.head;
  const same = known?.tip === tip && known.unfinished === unfinished ? known : undefined;
  const head =
    same?.work.head ??
    (unfinished === undefined
      ? await rewrite(mirror, { ...options, start, tip, tree, author: at.author })
      : start);
  let files = same?.tree === tree ? same.work.files : head;
  if (tree !== (await mirror.tree(files))) {
    const unchanged = head === start && tree === (await mirror.tree(at.work.files));
    files = unchanged ? at.work.files : await mirror.commit(tree, [head], "Uncommitted files", at.author);
  }
  return { ...collected, work: { head, files } };
}

export async function saveWork(
  site: Site,
  thread: string,
  at: Attachment,
  options: SaveOptions,
): Promise<Omit<Saved, "token">> {
  const { work, unfinished, sound } = await gather(site, at, options);
  await site.grounds.mirror.keep(thread, work);

  // What is half done stays as it is, for the agent's next run to finish.
  await (unfinished !== undefined && sound ? unlock(site) : align(site, { ...at, work }, { sound }));
  const edits = await editsInSubmodules(site);
  return { work, ...(unfinished !== undefined && { unfinished }), ...(edits.length > 0 && { edits }) };
}
