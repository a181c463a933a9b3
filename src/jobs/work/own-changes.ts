import type { Change, Mirror } from "../../worktrees/contract.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";
import { listChangedPaths, mergeWithMarkers } from "./commits.ts";

export type Commits = [string, ...string[]];

/**
 * Whether a path is in `.github/workflows`, or is a file or link in place of one of the two folders. Spellings that
 * some file system takes for the same name count too.
 */
export const isWorkflowPath = (path: string) =>
  /^\.github($|\/workflows($|\/))/i.test(
    path
      .normalize("NFKC")
      .replaceAll(/\p{Default_Ignorable_Code_Point}/gu, "")
      .replaceAll("\\", "/")
      .replaceAll(/[. ]+(?=\/|$)/g, ""),
  );

/**
 * The workflows that no parent has as `commit` does, and that are not a merge of two parents' workflows. Git makes
 * those when one parent edits an ordinary file, and another has moved that file or its folder among the workflows.
 */
async function listCarriedIntoWorkflows(mirror: Mirror, parents: string[], commit: string) {
  if (parents.length < 2) return [];
  const diffs = await Promise.all(parents.map((parent) => mirror.changes(parent, commit)));
  const changes = diffs.flat().filter(({ path, status }) => status !== "deleted" && isWorkflowPath(path));
  const wasWorkflow = ({ status, path, from = path }: Change) => status !== "added" && isWorkflowPath(from);
  return [...new Set(changes.map(({ path }) => path))].filter((path) => {
    const all = changes.filter((change) => change.path === path);
    return all.length === parents.length && all.filter(wasWorkflow).length < 2;
  });
}

/** The `paths` in which a commit differs from `merged`, the merge of the trusted commits that it builds on. */
export async function findOwnChanges(repo: RepoMirror, parents: Commits, commit: string) {
  const { mirror } = repo;
  let [merged] = parents;
  for (const theirs of parents.slice(1)) merged = (await mergeWithMarkers(repo, merged, theirs)).commit;
  const changed = await listChangedPaths(mirror, merged, commit);
  const carried = await listCarriedIntoWorkflows(mirror, parents, commit);
  return { merged, paths: [...new Set([...changed, ...carried])] };
}

/** The workflows that `commit` changes beyond what the `trusted` commits do. `inHistory` also counts changes that it undoes. */
export async function findWorkflowChanges(repo: RepoMirror, trusted: Commits, commit: string) {
  const request = { commit, published: trusted, maxSize: Infinity, secrets: [], withPaths: true };
  const { parents, paths } = await repo.mirror.inspectUnpushed(request);
  const [first = trusted[0], ...others] = parents;
  const inFiles = (await findOwnChanges(repo, [first, ...others], commit)).paths.filter(isWorkflowPath);
  return { inFiles, inHistory: [...new Set([...inFiles, ...paths.filter(isWorkflowPath)])] };
}
