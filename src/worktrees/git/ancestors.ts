/** The commits and their ancestors. The walk includes, and stops at, commits that have no entry in `history`. */
export function withAncestors(commits: string[], history: Map<string, string[]>): Set<string> {
  const found = new Set(commits);
  for (const commit of found) for (const parent of history.get(commit) ?? []) found.add(parent);
  return found;
}
