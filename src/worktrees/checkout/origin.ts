import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { quoteConfig } from "../git/config-file.ts";
import { writeFiles } from "../scratch.ts";
import type { CheckoutDirs } from "./dirs.ts";

/** Git runs this in place of the program that takes a push. */
const NO_PUSH = "echo 'There is no need to push: Coppice pushes the branch when your turn ends.' >&2; false";

/** Each save removes the reflog of HEAD, so a commit in it is one that no save has seen. */
const LIST_UNSAVED_BRANCHES = `
  while [ -s "$ADMIN/logs/HEAD" ] && read -r _ ref && [ "\${ref#refs/heads/}" != "$ref" ]; do
    tip=$(git rev-parse --quiet --verify "$ref") || continue
    remote=$(git rev-parse --quiet --verify "refs/remotes/origin/\${ref#refs/heads/}") || true
    if [ "$tip" != "$remote" ] && grep -q "$tip" "$ADMIN/logs/HEAD"; then echo "update $ref $tip"; fi
  done < "$ORIGIN/cloned"
`;

/** If its branch moved under a worktree that the agent has added, its files would look edited. */
const DETACH_LINKED = `
  for admin in "$COMMON"/worktrees/*; do
    if [ "$admin" != "$ADMIN" ] && read -r _ ref < "$admin/HEAD" && cut -c 42- "$ORIGIN/cloned" | grep -qxF "$ref"; then
      git --git-dir="$admin" update-ref --no-deref HEAD HEAD || true
    fi
  done
`;

/** Updates the refs of a used git directory. The agent's branches, stashes and unsaved commits stay, and no HEAD moves. */
export const REFRESH_REFS = `
  if [ -f "$ORIGIN/cloned" ]; then
    head=$(git rev-parse --quiet --verify HEAD) || head=
    unsaved=$(${LIST_UNSAVED_BRANCHES})
    ${DETACH_LINKED}
    : >> "$COMMON/packed-refs"
    awk 'NR == FNR { ours[$2]; print; next }
      /^[0-9a-f]/ && !($2 in ours) && $2 !~ "^refs/(tags|remotes/origin)/"' \\
      "$ORIGIN/cloned" "$COMMON/packed-refs" > "$COMMON/renewed-refs"
    mv "$COMMON/renewed-refs" "$COMMON/packed-refs"
    rm -rf "$COMMON/refs/tags" "$COMMON/refs/remotes/origin"
    while read -r _ ref && [ "\${ref#refs/heads/}" != "$ref" ]; do rm -rf "$COMMON/$ref"; done < "$ORIGIN/cloned"
    mkdir -p "$COMMON/refs/remotes/origin"
    cat "$ORIGIN/default" > "$COMMON/refs/remotes/origin/HEAD"
    git --git-dir="$COMMON" config includeIf.gitdir:/.path "$ORIGIN/clone.config"
    if [ -n "$unsaved" ]; then printf '%s\\n' "$unsaved" | git update-ref --stdin; fi
    if [ -n "$head" ]; then git update-ref HEAD "$head"; fi
  fi
`;

/**
 * Writes the read-only bare repository that a checkout knows as `origin`, and the refs and config that a clone of it
 * would have. `ref` is the checkout's branch. If the sources have no refs, the previous ones stay.
 */
export function writeOrigin(dirs: CheckoutDirs, ref = ""): void {
  const folder = dirs.originFolder;
  const refs = dirs.resources.sources?.refs;
  mkdirSync(join(folder, "refs"), { recursive: true });
  if (!refs) return;
  const { ORIGIN, OBJECTS } = dirs.paths;
  const branches = [...refs.branches];
  // Git cannot have both a branch `a` and a branch `a/b`.
  const local = branches.filter(([name]) => !`${ref}/`.startsWith(`refs/heads/${name}/`));
  const lines = (named: [string, string][], prefix: string) =>
    named.map(([name, id]) => `${id} refs/${prefix}/${name}\n`).join("");
  const tags = lines([...refs.tags], "tags");
  const config = [
    `[remote "origin"]\n\turl = ${quoteConfig(ORIGIN)}\n\treceivepack = ${quoteConfig(NO_PUSH)}`,
    "\tfetch = +refs/heads/*:refs/remotes/origin/*",
    ...local.map(
      ([name]) =>
        `[branch ${quoteConfig(name)}]\n\tremote = origin\n\tmerge = ${quoteConfig(`refs/heads/${name}`)}`,
    ),
  ];
  writeFiles(folder, {
    HEAD: `ref: refs/heads/${refs.defaultBranch}\n`,
    "packed-refs": lines(branches, "heads") + tags,
    "objects/info/alternates": `${OBJECTS}\n`,
    cloned: lines(local, "heads") + lines(branches, "remotes/origin") + tags,
    default: `ref: refs/remotes/origin/${refs.defaultBranch}\n`,
    "clone.config": `${config.join("\n")}\n`,
  });
}
