import { join } from "node:path";
import { align, type Attachment, unlock } from "./attach.ts";
import { importBundle } from "./bundle.ts";
import type { Saved, Worktree } from "./contract.ts";
import { identity, objectId } from "./git.ts";
import { filesWithMarkers } from "./markers.ts";
import { rewrite } from "./rewrite.ts";
import type { Site } from "./site.ts";
import { withSnapshot } from "./snapshot.ts";
import { survey, type Survey } from "./survey.ts";

const MOST_NAMED = 10;

export type SaveOptions = Parameters<Worktree["save"]>[0];

const BUNDLE = `
  git update-ref refs/heads/files "$(git commit-tree -p "$TIP" -m Files "$TREE")"
  git bundle create -q - refs/heads/files "^$START"
`;

interface Collected {
  tip: string;
  tree: string;
  unfinished?: string;
  /** Whether the agent's git directory could be used. */
  sound: boolean;
}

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

/** Brings the objects of the agent's commits and files into the mirror. */
function collect(
  site: Site,
  at: Attachment,
  found: Survey | undefined,
  sound: boolean,
  options: SaveOptions,
): Promise<Collected> {
  const { mirror, scratch } = site.grounds;
  const start = at.work.head;
  return withSnapshot(site, { ...at, survey: found, borrow: sound }, async (snapshot) => {
    const { tree } = snapshot;
    const tip = sound && found !== undefined ? objectId(found.tip) : start;
    if (tip !== start || tree !== (await mirror.tree(at.work.files))) {
      await scratch.use(async (folder) => {
        const file = join(folder, "bundle");
        const env = { ...identity(at.author), TIP: tip, TREE: tree, START: start };
        await snapshot.script(BUNDLE, { env, outputFile: file });
        await importBundle(mirror.git, { file });
      });
    }
    const marked = new Set(await filesWithMarkers(snapshot, start, tree));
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

export async function saveWork(
  site: Site,
  thread: string,
  at: Attachment,
  options: SaveOptions,
): Promise<Omit<Saved, "token">> {
  const { mirror } = site.grounds;
  const found = await survey(site, at.ref);
  // A history that is corrupt, or that fsck refuses, must not cost the files.
  const filesOnly = () => collect(site, at, found, false, options);
  const { tip, tree, unfinished, sound } = await (found === undefined
    ? filesOnly()
    : collect(site, at, found, true, options).catch(filesOnly));

  const start = at.work.head;
  const head =
    unfinished === undefined
      ? await rewrite(mirror, { ...options, start, tip, tree, author: at.author })
      : start;
  let files = head;
  if (tree !== (await mirror.tree(head))) {
    const unchanged = head === start && tree === (await mirror.tree(at.work.files));
    files = unchanged ? at.work.files : await mirror.commit(tree, [head], "Uncommitted files", at.author);
  }
  const work = { head, files };
  await mirror.keep(thread, work);

  // What is half done stays as it is, for the agent's next run to finish.
  await (unfinished !== undefined && sound ? unlock(site) : align(site, { ...at, work }, { sound }));
  return unfinished === undefined ? { work } : { work, unfinished };
}
