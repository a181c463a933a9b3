import type { CheckoutDirs } from "../checkout/dirs.ts";
import type { Submodule } from "../checkout/state.ts";
import type { SubmoduleEdits } from "../contract.ts";
import { INIT_COMMAND, isObjectId, joinRecords, splitRecords } from "../git/git.ts";
import { decodePath, GITLINK } from "../git/paths.ts";
import type { IndexEntry } from "../save/git-state.ts";

const MAX_PATCH_BYTES = 40_000;

const forEachPath = (step: string) => `xargs -0 -n 1 sh -ec '${step}' sh`;

const HEADS = forEachPath(
  `printf "%s\\0" "$(git --git-dir="./$1/.git" rev-parse -q --verify HEAD 2>/dev/null)"`,
);

/** Prints a submodule's edits as a patch. It uses a fresh git directory, since the submodule's may be broken. */
const EDITS = `
  cd "./$FOLDER" 2>/dev/null && [ -n "$(ls -A)" ] || exit 0
  export GIT_DIR="$FRESH" GIT_WORK_TREE="$PWD"
  ${INIT_COMMAND}
  printf '%s\\n' "$BORROWED" > "$GIT_DIR/objects/info/alternates"
  mkdir "$GIT_DIR/info"
  if [ -f .git/info/exclude ]; then cp .git/info/exclude "$GIT_DIR/info"; fi
  git read-tree "$COMMIT"
  git add --all --ignore-errors 2>/dev/null || [ $? = 1 ]
  git diff-index --cached -p --binary "$COMMIT" | head -c ${MAX_PATCH_BYTES + 1}
`;

/** Ignores the files that `setup` made inside submodules. After a first setup, also restores their tracked files. */
const LEFTOVERS = forEachPath(`
  [ -d "./$1/.git" ] || exit 0
  cd "./$1"
  mkdir -p .git/info
  git ls-files -z --others --exclude-standard --directory --no-empty-directory |
    tr "\\n\\0" "?\\n" | sed "s/[][\\\\* ]/?/g; s|^|/|" > .git/info/made
  cat .git/info/made >> .git/info/exclude
  if [ -n "$FIRST" ]; then git checkout -q -- . 2>/dev/null || true; fi
`);

/** Prints the untracked paths inside the submodules that standard input lists. */
export const LIST_PRODUCED = forEachPath(`
  unset GIT_DIR GIT_WORK_TREE
  git -C "./$1" ls-files -z --others --directory | xargs -0 -n 100 sh -c "for path; do printf \\"%s\\\\0\\" \\"\\$0/\\$path\\"; done" "$1"
`);

export const joinPaths = (submodules: Submodule[]) =>
  Buffer.from(joinRecords(submodules.map(({ path }) => path)));

/** The commit to record for each submodule whose HEAD has moved: the new one, unless nobody else could fetch it. */
async function findMoved(dirs: CheckoutDirs) {
  const { extrasCache, repo } = dirs.resources;
  const { submodules } = dirs.extras;
  const found = new Map<string, string>();
  if (submodules.length === 0) return found;
  const heads = splitRecords((await dirs.script(HEADS, { input: joinPaths(submodules) })).toString());
  for (const [index, { path, commit, mirror }] of submodules.entries()) {
    const head = heads[index] ?? "";
    if (head === commit || !isObjectId(head)) continue;
    const isPublished = await (await extrasCache.mirror(repo, mirror)).has(head);
    found.set(path, isPublished ? head : commit);
  }
  return found;
}

export async function withMovedSubmodules(dirs: CheckoutDirs, entries: IndexEntry[]): Promise<IndexEntry[]> {
  const moved = await findMoved(dirs);
  return entries.map((entry) => {
    const id = entry.mode === GITLINK && moved.get(decodePath(entry.path));
    return id ? { ...entry, id } : entry;
  });
}

/** What was changed inside submodules, and so is in no commit of this repository. */
export async function readSubmoduleEdits(dirs: CheckoutDirs): Promise<SubmoduleEdits[]> {
  const moved = await findMoved(dirs);
  const edits = [];
  for (const module of dirs.extras.submodules) {
    const commit = moved.get(module.path) ?? module.commit;
    const env = { FOLDER: module.path, COMMIT: commit, BORROWED: dirs.submoduleObjectsPath(module) };
    const patch = await dirs.resources.scratch.use((source) => {
      const mounts = { FRESH: { source, target: "/coppice/fresh", writable: true } };
      // Unreadable files in a submodule must not stop the save.
      return dirs.script(EDITS, { env, mounts }).catch(() => undefined);
    });
    if (patch?.length === 0) continue;
    const whole = patch !== undefined && patch.length <= MAX_PATCH_BYTES;
    edits.push({ path: module.path, commit, patch: patch?.toString() ?? "", whole });
  }
  return edits;
}

export async function separateLeftoversInSubmodules(dirs: CheckoutDirs, first: boolean): Promise<void> {
  const { submodules } = dirs.extras;
  if (submodules.length > 0)
    await dirs.script(LEFTOVERS, { input: joinPaths(submodules), env: { FIRST: first ? "yes" : "" } });
}
