import type { Author, PendingMerge, Work } from "../contract.ts";
import { quoteConfig } from "../git/config-file.ts";
import { INIT_COMMAND, joinLatin1, objectId } from "../git/git.ts";
import { removalLine } from "../git/paths.ts";
import { SAVED_FILE } from "../save/git-state.ts";
import { APPLY_GIT_SETUP } from "../setup/git-changes.ts";
import type { CheckoutDirs, ScriptOptions } from "./dirs.ts";
import { buildExcludeFile } from "./excludes.ts";
import { firstIndexPath } from "./first-index.ts";
import { CLONE_REFS, REFRESH_REFS, writeOrigin } from "./origin.ts";

export interface CheckoutTarget {
  work: Work;
  /** A full ref name. Without one, HEAD is detached. */
  ref?: string;
  author: Author;
  /** Ignore patterns for what `setup` produced. */
  leftovers: string[];
  /** The tip of the base branch. */
  base?: string;
  /** The local branches that track the remote's. */
  shared?: string[];
}

const REMOVE_LOCKS = `find "$COMMON" -name '*.lock' -exec rm -rf {} +`;

const REMOVE_GIT_LINK = `
  chmod u+rwx .
  rm -rf .git
`;

/** Writes the worktree's files by gitrepository-layout(5), since `git worktree add` needs an empty folder. */
const LINK = `
  ${INIT_COMMAND} --bare "$COMMON"
  [ -d "$ADMIN" ] && registered=yes || registered=
  mkdir -p "$COMMON/info" "$COMMON/hooks" "$ADMIN"
  printf '%s\\n' "$OBJECTS" > "$COMMON/objects/info/alternates"
  cat > "$COMMON/info/exclude"
  if [ -z "$registered" ]; then
    echo ../.. > "$ADMIN/commondir"
    if [ -n "$REF" ]; then printf 'ref: %s\\n' "$REF"; else echo "$HEAD"; fi > "$ADMIN/HEAD"
  fi
  printf 'gitdir: %s\\n' "$ADMIN" > .git
  printf '%s/.git\\n' "$WORK" > "$ADMIN/gitdir"
`;

const CREATE = `
  ${LINK}
  printf '%s\\n' "$SETTINGS" >> "$COMMON/config"
  ${CLONE_REFS}
  git update-ref HEAD "$HEAD"
`;

/** Repairs a git directory that an agent has used. If our settings still end the config file, they still win. */
const REPAIR = `
  ${REMOVE_LOCKS}
  ${LINK}
  case $(cat "$COMMON/config") in
    *"$SETTINGS") ;;
    *)
      git --git-dir="$COMMON" config user.name "$NAME"
      git --git-dir="$COMMON" config user.email "$EMAIL"
      git --git-dir="$COMMON" config gc.auto 0
      git --git-dir="$COMMON" config filter.lfs.process "$LFS_FILTER"
      git --git-dir="$COMMON" config filter.lfs.required true
  esac
  if [ -n "$REF" ]; then git symbolic-ref HEAD "$REF"; fi
  git update-ref HEAD "$HEAD"
  if [ -n "$TAKEN" ]; then printf '%s\\n' $TAKEN >> "${SAVED_FILE}"; fi
  (cd "$ADMIN" && rm -rf logs/HEAD refs/bisect BISECT_* MERGE_* CHERRY_PICK_HEAD REVERT_HEAD)
`;

const READ_FILES = `git read-tree --reset "$FILES"`;
export const WRITE_FILES = `git read-tree --reset -u "$FILES"`;

const PRINT_INDEX = `cat "$ADMIN/index"`;

/** Keeps only the index of a spare's git directory, since it has the files' timestamps. */
const RECREATE = `
  mv "$ADMIN/index" "$COMMON/.index"
  rm -rf "$COMMON"/*
  ${CREATE}
  mv "$COMMON/.index" "$ADMIN/index"
`;

/** The refresh stops git from rewriting unchanged files, whose mtimes build tools depend on. */
const MOVE_FILES = `
  git read-tree "$OLD_FILES"
  git update-index -q --refresh || true
  ${WRITE_FILES}
  git clean -ffdq
`;

/** Unstages the changes, except for ignored files: only the index says that those belong to the work. */
const UNSTAGE = `
  if [ "$FILES" != "$HEAD" ]; then
    git ls-files -z --cached --ignored --exclude-standard > "$ADMIN/forced"
    git read-tree --reset "$HEAD"
    git update-index --add --remove --replace -z --stdin < "$ADMIN/forced"
    rm "$ADMIN/forced"
  fi
`;

const STAGES = { base: 1, ours: 2, theirs: 3 };

/** Standard input first removes each conflicted file from the index, and then adds its versions. */
const BEGIN_MERGE = `
  git read-tree --reset "$MERGED"
  git update-index -q --refresh || true
  git update-index -z --index-info
  git rev-parse HEAD > "$ADMIN/ORIG_HEAD"
  printf '%s\\n' "$MESSAGE" > "$ADMIN/MERGE_MSG"
  echo "$THEIRS" > "$ADMIN/MERGE_HEAD"
`;

/** The settings that REPAIR and REFRESH_REFS make, as the text of a config file. */
function buildConfig(dirs: CheckoutDirs, { name, email }: Author): string {
  return [
    `[user]\n\tname = ${quoteConfig(name)}\n\temail = ${quoteConfig(email)}`,
    // A plain `include.path` would be overwritten by a `setup` that sets one.
    `[includeIf "gitdir:/"]\n\tpath = ${quoteConfig(`${dirs.paths.ORIGIN}/clone.config`)}`,
    "[gc]\n\tauto = 0",
    `[filter "lfs"]\n\tprocess = ${quoteConfig(dirs.paths.LFS_FILTER)}\n\trequired = true`,
  ].join("\n");
}

/** `steps` must leave the index at the work's files. `setup`'s git changes come last, so that its filters do not run. */
async function setUpGitDir(
  dirs: CheckoutDirs,
  to: CheckoutTarget,
  steps: string[],
  options: ScriptOptions = {},
): Promise<void> {
  await dirs.script([...steps, UNSTAGE, steps.includes(REPAIR) ? "" : APPLY_GIT_SETUP].join("\n"), {
    ...options,
    input: await buildExcludeFile(dirs, to.work, to.leftovers),
    env: {
      HEAD: objectId(to.work.head),
      FILES: objectId(to.work.files),
      REF: to.ref ?? "",
      NAME: to.author.name,
      EMAIL: to.author.email,
      SETTINGS: buildConfig(dirs, to.author),
      ...options.env,
    },
  });
}

async function setUpFirstGitDir(dirs: CheckoutDirs, to: CheckoutTarget, steps: string[]): Promise<void> {
  await setUpGitDir(dirs, to, [...steps, PRINT_INDEX], { outputFile: firstIndexPath(dirs) });
  dirs.indexed = to.work.files;
  dirs.untouched = to.work.files === to.work.head;
}

export async function createCheckout(dirs: CheckoutDirs, to: CheckoutTarget): Promise<void> {
  await dirs.make();
  await writeOrigin(dirs, to.ref);
  await dirs.queueWrite(() => setUpFirstGitDir(dirs, to, [CREATE, WRITE_FILES]));
}

/** Turns a spare, whose files are those of `commit`, into the checkout of `to`. */
export async function adoptSpare(dirs: CheckoutDirs, commit: string, to: CheckoutTarget): Promise<void> {
  await writeOrigin(dirs, to.ref);
  await setUpFirstGitDir(dirs, to, commit === to.work.files ? [RECREATE] : [RECREATE, WRITE_FILES]);
}

interface ResetOptions {
  /** An intact git directory keeps its stashes and branches. Any other is recreated. */
  intact: boolean;
  /** The current files, to replace by the work's. Ignored files stay. Without it, no file is touched. */
  from?: string;
  /** Commits and stashes whose changes are now part of the work. */
  taken?: string[];
}

/** Checks out the branch, and points it at `to.work.head`. */
export async function resetToWork(
  dirs: CheckoutDirs,
  to: CheckoutTarget,
  { intact, from, taken = [] }: ResetOptions,
): Promise<void> {
  const files = from ? MOVE_FILES : READ_FILES;
  const env = { OLD_FILES: from ? objectId(from) : "", TAKEN: taken.map(objectId).join(" ") };
  const recreate = async () => {
    await dirs.emptyGitDirectory();
    await setUpGitDir(dirs, to, [REMOVE_GIT_LINK, CREATE, files], { env });
  };
  await (intact
    ? setUpGitDir(dirs, to, [REMOVE_GIT_LINK, REPAIR, files], { env }).catch(recreate)
    : recreate());
}

/** Marks a merge as in progress in a new git directory. The merged files must be in place. */
export async function beginMerge(
  dirs: CheckoutDirs,
  { theirs, merged, message, versions }: PendingMerge,
): Promise<void> {
  const lines = [
    ...versions.map(({ path }) => removalLine(path)),
    ...versions.map(({ mode, id, side, path }) => `${mode} ${id} ${STAGES[side]}\t${path}`),
  ];
  const env = { THEIRS: objectId(theirs), MERGED: objectId(merged), MESSAGE: message };
  await dirs.script(BEGIN_MERGE, { env, input: joinLatin1(lines) });
}

/** Updates the refs of a git directory that an agent has used. A broken one is repaired at the next save. */
export async function refreshRefs(dirs: CheckoutDirs): Promise<void> {
  await dirs.script(`${REMOVE_LOCKS}\nsh -euc "$REFRESH" || true`, { env: { REFRESH: REFRESH_REFS } });
}

/** Removes the locks of a git that was killed. */
export async function removeLocks(dirs: CheckoutDirs): Promise<void> {
  await dirs.script(REMOVE_LOCKS);
}
