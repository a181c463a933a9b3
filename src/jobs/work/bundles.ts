import { findOpenableBundles, type StoredBundle } from "../../threads/model/bundles.ts";
import type { Work } from "../../threads/model/documents.ts";
import type { Mirror } from "../../worktrees/contract.ts";
import { filterPresent } from "./commits.ts";

interface Addition {
  /** Undefined if the work is already stored, or is the base. */
  bundle?: Buffer;
  /** The stored bundles that it makes redundant. */
  replaces: string[];
  /** The size of all the thread's bundles once it is added, in bytes. */
  total: number;
}

/** Those of `commits` that are in the history of one of `tips`, as far as the mirror knows. */
export async function filterAncestors(
  mirror: Mirror,
  tips: string[],
  commits: Iterable<string>,
): Promise<string[]> {
  const ancestors = [];
  for (const commit of await filterPresent(mirror, commits)) {
    const answers = await Promise.all(tips.map((tip) => mirror.isAncestor(commit, tip)));
    if (answers.includes(true)) ancestors.push(commit);
  }
  return ancestors;
}

/** Packs what `work` adds to the stored bundles, to `base` and to what is `pushed`. */
export async function packAddition(
  mirror: Mirror,
  stored: Map<string, StoredBundle>,
  { work, base, pushed = [] }: { work: Work; base: string; pushed?: string[] },
): Promise<Addition> {
  const onGitHub = [base, ...pushed];
  const outside = [...stored.values()].flatMap(({ needs = [] }) => needs.filter((one) => !stored.has(one)));
  const openable = findOpenableBundles(stored, new Set(await filterAncestors(mirror, onGitHub, outside)));
  if (openable.has(work.files)) return { replaces: [], total: 0 };

  const bundle = await mirror.pack(work, base, [...pushed, ...(await filterPresent(mirror, openable))]);
  if (!bundle) return { replaces: [], total: 0 };
  const others = [...stored.keys()].filter((tip) => !openable.has(tip));
  const published = await filterAncestors(mirror, onGitHub, others);
  const replaces = (await filterAncestors(mirror, [work.files], others)).filter(
    (tip) => !published.includes(tip),
  );
  const kept = [...stored].filter(([tip]) => !replaces.includes(tip));
  return { bundle, replaces, total: kept.reduce((sum, [, { size }]) => sum + size, bundle.length) };
}
