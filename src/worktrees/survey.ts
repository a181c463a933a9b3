import { records } from "./git.ts";
import type { Site } from "./site.ts";

const TIME_LIMIT = 30_000;

/** Paths are latin1 strings, which carry any bytes there and back. */
export interface Entry {
  mode: string;
  id: string;
  path: string;
  /** Left out of the folder on purpose, by a sparse checkout. */
  sparse?: boolean;
}

/** What the checkout's own git directory says. All of it is the agent's word. */
export interface Survey {
  /** The agent's last commit. */
  tip: string;
  entries: Entry[];
  /** What is half done. */
  operation?: string;
}

/** HEAD counts unless the thread's branch has commits that it lacks, which would then be lost. */
const SURVEY = `
  export GIT_DIR="$ADMIN" GIT_WORK_TREE="$WORK"
  test -f "$ADMIN/index"
  tip=$(git rev-parse --verify 'HEAD^{commit}')
  if branch=$(git rev-parse --quiet --verify "$REF^{commit}"); then
    [ "$branch" = "$tip" ] || git merge-base --is-ancestor "$branch" "$tip" || tip=$branch
  fi
  operation=
  if [ -e "$ADMIN/MERGE_HEAD" ]; then operation=merge; fi
  if [ -e "$ADMIN/CHERRY_PICK_HEAD" ]; then operation=cherry-pick; fi
  if [ -e "$ADMIN/REVERT_HEAD" ]; then operation=revert; fi
  if [ -e "$ADMIN/rebase-merge" ] || [ -e "$ADMIN/rebase-apply" ]; then operation=rebase; fi
  printf '%s\\0' "$tip" "$operation"
  git ls-files -z -t --stage
`;

/** Nothing when the git directory is broken. */
export async function survey(site: Site, ref = "HEAD"): Promise<Survey | undefined> {
  const output = await site.script(SURVEY, { env: { REF: ref }, time: TIME_LIMIT }).catch(() => undefined);
  if (output === undefined) return undefined;
  const [tip = "", operation, ...lines] = records(output.toString("latin1"));
  const entries = lines.map((line) => {
    const [tag, mode = "", id = ""] = line.split(" ", 3);
    return { mode, id, path: line.slice(line.indexOf("\t") + 1), sparse: tag === "S" };
  });
  const unmerged = lines.some((line) => line.startsWith("M"));
  return { tip, entries, operation: operation || (unmerged ? "merge" : undefined) };
}
