import type { CheckoutDirs } from "../checkout/dirs.ts";
import type { TreeEntry } from "../contract.ts";
import { AUTHOR, authorEnvironment, objectId, parseParents, splitLatin1, splitRecords } from "../git/git.ts";
import { parsePatterns } from "../git/ignore-patterns.ts";
import { decodePath, encodePath, parseEntry } from "../git/paths.ts";

const TIMEOUT_MS = 30_000;
const LINKED_TIMEOUT_MS = 120_000;

export interface IndexEntry extends TreeEntry {
  /** Left out of the folder on purpose, by a sparse checkout. */
  sparse?: boolean;
  /** Git does not look at its file, or the entry is one side of a conflict. */
  unchecked?: boolean;
}

export interface NamedCommit {
  commit: string;
  /** Empty for a commit that was made on no branch. */
  name: string;
}

/** What the checkout's own git directory says. The agent controls all of it, so none of it is trusted. */
export interface GitState {
  /** Absent on a branch that has no commit yet. */
  head?: string;
  /** Whether `head` descends from the commit that the worktree was opened at. */
  descends: boolean;
  /** The tip of the thread's branch, unless that was deleted. */
  branch?: string;
  onBranch: boolean;
  /** The agent's commits that are not on the thread's branch and were never saved, with their parents. */
  offBranch: Map<string, string[]>;
  /** The branches that end in one of those commits, and such commits that are on no branch. */
  tips: NamedCommit[];
  /** The tips of the worktrees that the agent added. */
  linked: string[];
  /** The commits that earlier saves have set aside, the oldest first. */
  wasAside: string[];
  /** The tips of the remote's branches, except the thread's own. */
  remoteTips: string[];
  /** The newest first. */
  stashes: NamedCommit[];
  /** The commits to which `git reset` has moved HEAD. */
  resets: string[];
  /** The unfinished operation, such as a merge or a rebase. */
  operation?: string;
  /** The commits that are being merged. */
  merging: string[];
  unmerged: boolean;
  /** The ignore patterns that are in no `.gitignore`. */
  excludes: string[];
  entries: IndexEntry[];
}

/** Lists the commits and stashes whose changes a save has taken. The commits were rewritten, under other ids. */
export const SAVED_FILE = "$COMMON/saved-commits";

/** Lists the commits that a save has set aside. */
export const SET_ASIDE_FILE = "$COMMON/aside-commits";

/** A commit that was on the thread's branch, and now is on none, was amended or dropped on purpose. It is not a tip. */
const READ_STATE = `
  export GIT_DIR="$ADMIN" GIT_WORK_TREE="$WORK"
  test -f "$ADMIN/index"
  text() { [ ! -f "$1" ] || cat "$1" 2>/dev/null || true; }
  scan() { [ ! -f "$1" ] || awk "$2" < "$1" || true; }
  read -r on < "$ADMIN/HEAD"
  head=$(git rev-parse --quiet --verify HEAD) || [ "$on" != "ref: $REF" ]
  branch=$head
  [ "$on" = "ref: $REF" ] || branch=$(git rev-parse --quiet --verify "$REF^{commit}") || true
  descends=yes
  [ "$head" = "$START" ] || git merge-base --is-ancestor "$START" "$head" 2>/dev/null || descends=

  tips=$(
    git for-each-ref --format='%(objectname) %(refname:lstrip=2)' refs/heads
    scan "$ADMIN/logs/HEAD" '
      BEGIN { while ((getline < (ENVIRON["COMMON"] "/logs/" ENVIRON["REF"])) > 0) had[$2] }
      index($0, "\tcheckout: moving from " $1 " to ") && !($1 in had) { print $1 " " }'
    for commit in $head $LINKED; do echo "$commit "; done
  )
  off_branch=$(
    {
      printf '%s\\n' "$tips" | while read -r commit _; do [ -z "$commit" ] || echo "$commit"; done
      printf '^%s\\n' "$START" $branch $OTHERS
      for file in "$ORIGIN/cloned" "${SAVED_FILE}"; do scan "$file" '{ print "^" $1 }'; done
    } | git rev-list --ignore-missing --parents --stdin
  )
  stashes=$([ -f "$COMMON/logs/refs/stash" ] && git log --walk-reflogs --format='%H %gs' refs/stash -- 2>/dev/null) || true
  resets=$(scan "$ADMIN/logs/HEAD" '/\treset: moving to / && $1 != $2 { print $2 }')
  remote=$(scan "$ORIGIN/cloned" '$2 ~ "^refs/remotes/" && "refs/heads/" substr($2, 21) != ENVIRON["REF"] { print $1 }')
  set -- "$COMMON"/worktrees/*

  operation=
  if [ -e "$ADMIN/MERGE_HEAD" ]; then operation=merge; fi
  if [ -e "$ADMIN/CHERRY_PICK_HEAD" ]; then operation=cherry-pick; fi
  if [ -e "$ADMIN/REVERT_HEAD" ]; then operation=revert; fi
  if [ -n "$operation" ] && [ -e "$ADMIN/sequencer" ]; then operation="series of \${operation}s"; fi
  if [ -e "$ADMIN/rebase-merge" ] || [ -e "$ADMIN/rebase-apply" ]; then operation=rebase; fi

  printf '%s\\0' "$on" "$head" "$branch" "$descends" "$tips" "$off_branch" "$stashes" "$(text "${SAVED_FILE}")" \\
    "$(text "${SET_ASIDE_FILE}")" "$remote" "\${2:+yes}" \\
    "$resets" "$operation" "$(text "$ADMIN/MERGE_HEAD")" "$(text "$HOME/.config/git/ignore"; echo; text "$COMMON/info/exclude")"
  git ls-files -z -v --stage
`;

/**
 * Prints the HEAD of each worktree that the agent added or, with `$WITH_EDITS`, a commit of its files on top of that. The
 * index is a copy, so the worktree stays as it is. With its parent's date, the commit gets the same id each time.
 */
const COMMIT_LINKED = `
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

const splitLines = (text = "") => text.split("\n").filter(Boolean);

function parseNamedCommit(line: string): NamedCommit {
  return { commit: objectId(line.slice(0, 40)), name: decodePath(line.slice(41)) };
}

function parseGitState(output: Buffer, ref: string, linked: string[]): GitState & { hasLinked: boolean } {
  const [
    on,
    head,
    branch,
    descends,
    tips,
    history,
    stashes,
    saved = "",
    wasAside,
    remoteTips,
    hasLinked,
    resets,
    operation,
    merging,
    excludes,
    ...index
  ] = splitLatin1(output);
  // The last entry for a path wins, so sort our side of a conflict last: it is the one that is checked out.
  const unmerged = index.some((line) => /^m/i.test(line));
  const isOurs = (line: string) => Number(line[line.indexOf("\t") - 1] === "2");
  const entries = (unmerged ? index.toSorted((one, other) => isOurs(one) - isOurs(other)) : index).map(
    (line) => {
      const tag = line.charAt(0);
      const { mode, id, path } = parseEntry(line.slice(2));
      return { mode, id, path, sparse: tag === "S" || tag === "s", unchecked: tag !== "H" };
    },
  );
  const offBranch = parseParents(splitLines(history));
  return {
    head: head ? objectId(head) : undefined,
    descends: Boolean(descends),
    branch: branch ? objectId(branch) : undefined,
    onBranch: on === encodePath(`ref: ${ref}`),
    offBranch,
    tips: splitLines(tips)
      .map(parseNamedCommit)
      .filter(({ commit }) => offBranch.has(commit)),
    linked,
    hasLinked: Boolean(hasLinked),
    wasAside: [...new Set(splitLines(wasAside))].map(objectId),
    remoteTips: splitLines(remoteTips).map(objectId),
    stashes: splitLines(stashes)
      .map(parseNamedCommit)
      .filter(({ commit }) => !saved.includes(commit)),
    resets: splitLines(resets),
    operation: operation || undefined,
    merging: splitLines(merging).map(objectId),
    unmerged,
    excludes: parsePatterns(excludes ?? ""),
    entries,
  };
}

/** Undefined if the git directory is broken. `others` are other threads' commits. With `live`, an agent may be running. */
export async function readGitState(
  dirs: CheckoutDirs,
  { work, ref = "HEAD" }: { work: { head: string }; ref?: string },
  { others = [], live = false }: { others?: string[]; live?: boolean } = {},
): Promise<GitState | undefined> {
  const known = { REF: ref, START: objectId(work.head), OTHERS: others.map(objectId).join(" ") };
  const read = async (linked: string[]) => {
    const env = { ...known, LINKED: linked.join(" ") };
    return parseGitState(await dirs.script(READ_STATE, { env, time: TIMEOUT_MS }), ref, linked);
  };
  const found = await read([]).catch(() => undefined);
  if (!found?.hasLinked) return found;
  const env = { ...authorEnvironment(AUTHOR), WITH_EDITS: live ? "" : "yes" };
  return dirs
    .script(COMMIT_LINKED, { env, time: LINKED_TIMEOUT_MS })
    .then((output) => read(splitRecords(output.toString(), "\n").map(objectId)))
    .catch(() => found);
}
