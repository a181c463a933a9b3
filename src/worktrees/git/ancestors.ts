/** The commits with their ancestors, up to and with the first that `history` has no parents for. */
export function withAncestors(commits: string[], history: Map<string, string[]>): Set<string> {
  const lineage = new Set(commits);
  for (const commit of lineage) for (const parent of history.get(commit) ?? []) lineage.add(parent);
  return lineage;
}
