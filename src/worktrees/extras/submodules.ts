import type { SubmoduleEdits } from "./contract.ts";
import { isObjectId, splitRecords } from "../git/git.ts";
import { GITLINK, decodePath } from "../git/paths.ts";
import type { CheckoutDirs } from "../checkout/dirs.ts";
import type { IndexEntry } from "../save/git-state.ts";
import type { Submodule } from "./fetch.ts";

const MAX_PATCH_BYTES = 40_000;

const forEachPath = (step: string) => `xargs -0 -n 1 sh -ec '${step}' sh`;

const HEADS = forEachPath(
  `printf "%s\\0" "$(git --git-dir="./$1/.git" rev-parse -q --verify HEAD 2>/dev/null)"`,
);

/** With a git directory of its own, so that it works whatever has become of the submodule's. */
const EDITS = `
  cd "./$FOLDER" 2>/dev/null && [ -n "$(ls -A)" ] || exit 0
  export GIT_DIR="$FRESH" GIT_WORK_TREE="$PWD"
  git init -q --template=
  printf '%s\\n' "$BORROWED" > "$GIT_DIR/objects/info/alternates"
  mkdir "$GIT_DIR/info"
  if [ -f .git/info/exclude ]; then cp .git/info/exclude "$GIT_DIR/info"; fi
  git read-tree "$COMMIT"
  git add --all --ignore-errors 2>/dev/null || [ $? = 1 ]
  git diff-index --cached -p --binary "$COMMIT" | head -c ${MAX_PATCH_BYTES + 1}
`;

/** What `setup` made inside submodules is ignored there. A first setup is undone in their tracked files too. */
const LEFTOVERS = forEachPath(`
  [ -d "./$1/.git" ] || exit 0
  cd "./$1"
  mkdir -p .git/info
  git ls-files -z --others --exclude-standard --directory --no-empty-directory |
    tr "\\n\\0" "?\\n" | sed "s/[][\\\\* ]/?/g; s|^|/|" > .git/info/made
  cat .git/info/made >> .git/info/exclude
  if [ -n "$FIRST" ]; then git checkout -q -- . 2>/dev/null || true; fi
`);

/** Adds to a list of paths those that are untracked inside the submodules on standard input. */
export const LIST_PRODUCED = forEachPath(`
  unset GIT_DIR GIT_WORK_TREE
  git -C "./$1" ls-files -z --others --directory | xargs -0 -n 100 sh -c "for path; do printf \\"%s\\\\0\\" \\"\\$0/\\$path\\"; done" "$1"
`);

export const joinPaths = (submodules: Submodule[]) =>
  Buffer.from(submodules.map(({ path }) => `${path}\0`).join(""));

/** The submodules that are not where they were put. `published` is false for a commit that only the checkout has. */
async function findMoved(site: CheckoutDirs) {
  const { extrasCache: depot, repo } = site.resources;
  const { submodules } = site.extras;
  const found = new Map<string, { head: string; published: boolean }>();
  if (submodules.length === 0) return found;
  const heads = splitRecords((await site.script(HEADS, { input: joinPaths(submodules) })).toString());
  for (const [index, { path, commit, mirror }] of submodules.entries()) {
    const head = heads[index] ?? "";
    if (head === commit || !isObjectId(head)) continue;
    found.set(path, { head, published: await (await depot.mirror(repo, mirror)).has(head) });
  }
  return found;
}

/** Gitlinks follow the submodules that were moved, but never to a commit that nobody else could fetch. */
export async function withMovedSubmodules(site: CheckoutDirs, entries: IndexEntry[]): Promise<IndexEntry[]> {
  const moved = await findMoved(site);
  if (moved.size === 0) return entries;
  return entries.map((entry) => {
    const path = decodePath(entry.path);
    const move = entry.mode === GITLINK && moved.get(path);
    const placed = move && site.extras.submodules.find((module) => module.path === path);
    return placed ? { ...entry, id: move.published ? move.head : placed.commit } : entry;
  });
}

/** What was changed inside submodules, and so is in no commit of this repository. */
export async function readSubmoduleEdits(site: CheckoutDirs): Promise<SubmoduleEdits[]> {
  const { scratch, sandbox } = site.resources;
  const moved = await findMoved(site);
  const edits = [];
  for (const module of site.extras.submodules) {
    const move = moved.get(module.path);
    const commit = move?.published ? move.head : module.commit;
    const patch = await scratch.use((source) => {
      const mount = { source, target: "/coppice/fresh", writable: true };
      const env = {
        FOLDER: module.path,
        COMMIT: commit,
        BORROWED: site.submoduleObjectsPath(module),
        FRESH: sandbox.pathInside(mount),
      };
      // Files that cannot be read there must not cost the rest of the work.
      return site.script(EDITS, { env, mounts: [mount] }).catch(() => undefined);
    });
    if (patch?.length === 0) continue;
    const whole = patch !== undefined && patch.length <= MAX_PATCH_BYTES;
    edits.push({ path: module.path, commit, patch: patch?.toString() ?? "", whole });
  }
  return edits;
}

export async function separateLeftoversInSubmodules(site: CheckoutDirs, first: boolean): Promise<void> {
  const { submodules } = site.extras;
  if (submodules.length > 0)
    await site.script(LEFTOVERS, { input: joinPaths(submodules), env: { FIRST: first ? "yes" : "" } });
}
