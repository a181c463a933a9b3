import { parsePatterns } from "../checkout/excludes.ts";
import { objectId, splitRecords } from "../git/git.ts";
import { commitLinkedWorktrees } from "./linked-worktrees.ts";
import type { CheckoutDirs } from "../checkout/dirs.ts";

const TIMEOUT_MS = 30_000;

/** Paths are latin1 strings, which carry any bytes there and back. */
export interface IndexEntry {
  mode: string;
  id: string;
  path: string;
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

/** What the checkout's own git directory says. All of it is the agent's word. */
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
  /** The branches that end in one of those, and the ones that it left behind on no branch. */
  tips: NamedCommit[];
  /** Those of the tips that stand for a worktree which the agent has added. */
  linked: string[];
  /** The commits that earlier saves have set aside, the oldest first. */
  wasAside: string[];
  /** The tips of the remote's branches, but for the thread's own. */
  remoteTips: string[];
  /** The newest first. */
  stashes: NamedCommit[];
  /** The commits to which `git reset` has moved HEAD. */
  resets: string[];
  /** What is half done. */
  operation?: string;
  /** The commits that are being merged. */
  merging: string[];
  unmerged: boolean;
  /** The ignore patterns that are in no `.gitignore`. */
  excludes: string[];
  entries: IndexEntry[];
}

/** Lists the commits and stashes whose changes a save has taken. The commits were written again, under other ids. */
export const SAVED_FILE = "$COMMON/saved-commits";

/** Lists the commits that a save has set aside. */
export const SET_ASIDE_FILE = "$COMMON/aside-commits";

/** A commit that was on the thread's branch, and now is on none, was amended or dropped on purpose. */
const READ_STATE = `
  export GIT_DIR="$ADMIN" GIT_WORK_TREE="$WORK"
  test -f "$ADMIN/index"
  text() { cat "$@" 2>/dev/null || true; }
  read -r on < "$ADMIN/HEAD"
  head=$(git rev-parse --quiet --verify HEAD) || [ "$on" != "ref: $REF" ]
  branch=$head
  [ "$on" = "ref: $REF" ] || branch=$(git rev-parse --quiet --verify "$REF^{commit}") || true
  descends=yes
  [ "$head" = "$START" ] || git merge-base --is-ancestor "$START" "$head" 2>/dev/null || descends=

  tips=$(
    git for-each-ref --format='%(objectname) %(refname:lstrip=2)' refs/heads
    { text "$COMMON/logs/$REF" | awk '{ print "had", $2 }'; text "$ADMIN/logs/HEAD"; } | awk '
      $1 == "had" { had[$2] }
      index($0, "\tcheckout: moving from " $1 " to ") && !($1 in had) { print $1 " " }'
    for commit in $head $LINKED; do echo "$commit "; done
  )
  offBranch=$(
    {
      printf '%s\\n' "$tips" | awk 'NF { print $1 }'
      { printf '%s\\n' "$START" $branch $OTHERS; text "$ORIGIN/cloned" "${SAVED_FILE}"; } | awk '{ print "^" $1 }'
    } | git rev-list --ignore-missing --parents --stdin
  )
  stashes=$(git log --walk-reflogs --format='%H %gs' refs/stash -- 2>/dev/null) || true
  resets=$(awk '/\treset: moving to / && $1 != $2 { print $2 }' "$ADMIN/logs/HEAD" 2>/dev/null) || true
  remote=$(text "$ORIGIN/cloned" | awk '$2 ~ "^refs/remotes/" && "refs/heads/" substr($2, 21) != ENVIRON["REF"] { print $1 }')
  set -- "$COMMON"/worktrees/*

  operation=
  if [ -e "$ADMIN/MERGE_HEAD" ]; then operation=merge; fi
  if [ -e "$ADMIN/CHERRY_PICK_HEAD" ]; then operation=cherry-pick; fi
  if [ -e "$ADMIN/REVERT_HEAD" ]; then operation=revert; fi
  if [ -n "$operation" ] && [ -e "$ADMIN/sequencer" ]; then operation="series of \${operation}s"; fi
  if [ -e "$ADMIN/rebase-merge" ] || [ -e "$ADMIN/rebase-apply" ]; then operation=rebase; fi

  printf '%s\\0' "$on" "$head" "$branch" "$descends" "$tips" "$offBranch" "$stashes" "$(text "${SAVED_FILE}")" \\
    "$(text "${SET_ASIDE_FILE}")" "$remote" "\${2:+yes}" \\
    "$resets" "$operation" "$(text "$ADMIN/MERGE_HEAD")" "$(text "$HOME/.config/git/ignore"; echo; text "$COMMON/info/exclude")"
  git ls-files -z -v --stage
`;

const splitLines = (text = "") => text.split("\n").filter(Boolean);

function parseNamedCommit(line: string): NamedCommit {
  return { commit: objectId(line.slice(0, 40)), name: Buffer.from(line.slice(41), "latin1").toString() };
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
  ] = splitRecords(output.toString("latin1"));
  // Of the sides of a conflict, the last counts, and ours is the one that is checked out.
  const isOurs = (line: string) => Number(line[line.indexOf("\t") - 1] === "2");
  const entries = index
    .toSorted((one, other) => isOurs(one) - isOurs(other))
    .map((line) => {
      const [tag = "", mode = "", id = ""] = line.split(" ", 3);
      const path = line.slice(line.indexOf("\t") + 1);
      return { mode, id, path, sparse: tag.toUpperCase() === "S", unchecked: tag !== "H" };
    });
  const offBranch = new Map(splitLines(history).map((line) => [line.slice(0, 40), line.split(" ").slice(1)]));
  return {
    head: head ? objectId(head) : undefined,
    descends: Boolean(descends),
    branch: branch ? objectId(branch) : undefined,
    onBranch: on === Buffer.from(`ref: ${ref}`).toString("latin1"),
    offBranch: offBranch,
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
    unmerged: index.some((line) => /^m/i.test(line)),
    excludes: parsePatterns(excludes ?? ""),
    entries,
  };
}

/** Nothing when the git directory is broken. `others` are commits of other threads. With `live`, an agent may be at work. */
export async function readGitState(
  site: CheckoutDirs,
  { work, ref = "HEAD" }: { work: { head: string }; ref?: string },
  { others = [], live = false }: { others?: string[]; live?: boolean } = {},
): Promise<GitState | undefined> {
  const env = { REF: ref, START: objectId(work.head), OTHERS: others.map(objectId).join(" ") };
  const read = async (linked: string[]) => {
    const output = await site.script(READ_STATE, {
      env: { ...env, LINKED: linked.join(" ") },
      time: TIMEOUT_MS,
    });
    return parseGitState(output, ref, linked);
  };
  const found = await read([]).catch(() => undefined);
  if (!found?.hasLinked) return found;
  return commitLinkedWorktrees(site, !live)
    .then(read)
    .catch(() => found);
}
