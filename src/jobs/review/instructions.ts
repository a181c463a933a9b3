import type { Work } from "../../threads/model/documents.ts";
import { workAt } from "../../threads/model/state.ts";
import type { RepoMirror } from "../repo/repo-mirror.ts";

/** The files from which harnesses take instructions by themselves. A link may stand in for one of the folders. */
const INSTRUCTIONS =
  /(^|\/)(AGENTS(\.override)?|CLAUDE(\.local)?|GEMINI)\.md$|(^|\/)\.(agents|claude|codex|cursor|cursorrules|gemini|opencode|pi)(\/|$)|^\.github\/copilot-instructions\.md$/;

/** A change must not instruct its own reviewer. So those files are the base's, as uncommitted edits on `commit`. */
export async function withBaseInstructions(
  { mirror, author }: RepoMirror,
  commit: string,
  base: { commit: string },
): Promise<Work> {
  const changed = (await mirror.changes(base.commit, commit)).flatMap(({ path, from = path }) => [
    path,
    from,
  ]);
  if (!changed.some((path) => INSTRUCTIONS.test(path))) return workAt(commit);
  const list = async (of: string) =>
    (await mirror.plumbing.entries(of)).filter(({ path }) => INSTRUCTIONS.test(path));
  const theirs = (await list(commit)).map(({ path }) => path);
  const tree = await mirror.plumbing.editTree(await mirror.tree(commit), theirs, await list(base.commit));
  return { head: commit, files: await mirror.commit(tree, [commit], "Use the base's instructions", author) };
}
