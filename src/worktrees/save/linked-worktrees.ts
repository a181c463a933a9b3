import type { CheckoutDirs } from "../checkout/dirs.ts";
import { AUTHOR, authorEnvironment, objectId, splitRecords } from "../git/git.ts";

const TIMEOUT_MS = 120_000;

/** The index is a copy, so the worktree stays as it is. With its parent's date, the commit gets the same id each time. */
const COMMIT_EDITS = `
  for admin in "$COMMON"/worktrees/*; do
    [ "$admin" != "$ADMIN" ] || continue
    export GIT_DIR="$admin" GIT_INDEX_FILE="$TMPDIR/linked-index"
    head=$(git rev-parse --quiet --verify HEAD) || continue
    (
      [ -n "$WITH_EDITS" ] && read -r link < "$admin/gitdir" && cd "$admin" && cd "\${link%/.git}" &&
        export GIT_WORK_TREE="$PWD" && cp -p "$admin/index" "$GIT_INDEX_FILE" && git add --all &&
        tree=$(git write-tree) && [ "$tree" != "$(git rev-parse "$head^{tree}")" ] &&
        date=$(git log -1 --format=%cI "$head") &&
        GIT_AUTHOR_DATE=$date GIT_COMMITTER_DATE=$date git commit-tree -p "$head" -m "Uncommitted files" "$tree"
    ) 2>/dev/null || echo "$head"
  done
`;

/** The HEAD of each worktree that the agent added. With `withEdits`, a commit of its files on top of that. */
export async function commitLinkedWorktrees(dirs: CheckoutDirs, withEdits: boolean): Promise<string[]> {
  const env = { ...authorEnvironment(AUTHOR), WITH_EDITS: withEdits ? "yes" : "" };
  const output = await dirs.script(COMMIT_EDITS, { env, time: TIMEOUT_MS });
  return splitRecords(output.toString(), "\n").map(objectId);
}
