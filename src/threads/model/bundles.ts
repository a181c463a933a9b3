/** A thread's git bundle, identified by its last commit. It contains only what the commits in `needs` lack. */
export interface StoredBundle {
  size: number;
  /** Commits of other bundles, or of GitHub. Not known for a bundle of format 1. */
  needs?: string[];
}

/** The commits that a git bundle builds on. */
export function commitsNeededBy(bundle: Buffer): string[] {
  const header = bundle.toString("latin1", 0, bundle.indexOf("\n\n"));
  return header.split("\n").flatMap((line) => (line.startsWith("-") ? line.slice(1, 41) : []));
}

/**
 * The bundles that can be opened with each other and the `published` commits alone. New work builds only on these,
 * so that it never depends on a base that the thread has left, which GitHub may forget.
 */
export function findOpenableBundles(stored: Map<string, StoredBundle>, published: Set<string>): Set<string> {
  const openable = new Set<string>();
  for (let before = -1; openable.size > before;) {
    before = openable.size;
    for (const [tip, { needs }] of stored)
      if (needs?.every((commit) => published.has(commit) || openable.has(commit))) openable.add(tip);
  }
  return openable;
}
