import { copyFileSync } from "node:fs";
import { join } from "node:path";
import type { Author, PendingMerge, Work } from "../contract.ts";
import { INIT_COMMAND, joinLatin1, objectId } from "../git/git.ts";
import { removalLine } from "../git/paths.ts";
import { SAVED_FILE } from "../save/git-state.ts";
import { APPLY_GIT_SETUP, hasGitSetup } from "../setup/git-changes.ts";
import { ADMIN_FOLDER, type CheckoutDirs } from "./dirs.ts";
import { buildExcludeFile } from "./excludes.ts";
import { firstIndexPath, touchFirstIndex } from "./first-index.ts";
import { buildConfig, writeGitDir, writeGitLink } from "./new-git-dir.ts";
import { REFRESH_REFS, writeOrigin } from "./origin.ts";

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

const WRITE_GIT_LINK = `printf 'gitdir: %s\\n' "$ADMIN" > .git`;

/** Repairs a git directory that an agent has used. If our settings still end the config file, they still win. */
const REPAIR = `
  ${REMOVE_GIT_LINK}
  ${REMOVE_LOCKS}
  ${INIT_COMMAND} --bare "$COMMON"
  [ -d "$ADMIN" ] && registered=yes || registered=
  mkdir -p "$COMMON/info" "$COMMON/hooks" "$ADMIN"
  printf '%s\\n' "$OBJECTS" > "$COMMON/objects/info/alternates"
  cat > "$COMMON/info/exclude"
  if [ -z "$registered" ]; then
    echo ../.. > "$ADMIN/commondir"
    if [ -n "$REF" ]; then printf 'ref: %s\\n' "$REF"; else echo "$HEAD"; fi > "$ADMIN/HEAD"
  fi
  printf '%s/.git\\n' "$WORK" > "$ADMIN/gitdir"
  ${WRITE_GIT_LINK}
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
const WRITE_FILES = `git read-tree --reset -u "$FILES"`;

const PRINT_INDEX = `cat "$ADMIN/index"`;

/** With two trees, git looks only at the files that differ. */
const SWITCH_FILES = `git read-tree --reset -u "$OLD_FILES" "$FILES"`;

/** A file that was moved here has a new ctime. The refresh finds it unchanged, which is quicker than writing it. */
const COMPLETE_FILES = `
  git update-index -q --refresh || true
  ${WRITE_FILES}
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

const toVariables = ({ work }: CheckoutTarget, from?: string) => ({
  HEAD: objectId(work.head),
  FILES: objectId(work.files),
  OLD_FILES: from ? objectId(from) : "",
});

async function createGitDir(dirs: CheckoutDirs, to: CheckoutTarget): Promise<void> {
  const exclude = await buildExcludeFile(dirs, to.work, to.leftovers);
  writeGitDir(dirs, { ...to, head: to.work.head, exclude });
}

/** `files` must leave the index at the work's files. `setup`'s git changes come last, so that its filters do not run. */
const inNewGitDir = (files: string) => [files, UNSTAGE, APPLY_GIT_SETUP].join("\n");

async function beginCheckout(dirs: CheckoutDirs, to: CheckoutTarget): Promise<void> {
  await dirs.make();
  writeOrigin(dirs, to.ref);
  await createGitDir(dirs, to);
  writeGitLink(dirs);
  dirs.indexed = to.work.files;
  dirs.untouched = to.work.files === to.work.head;
}

function writeFirstFiles(dirs: CheckoutDirs, to: CheckoutTarget, files: string, from?: string) {
  const options = { env: toVariables(to, from), outputFile: firstIndexPath(dirs) };
  return dirs.script(`${inNewGitDir(files)}\n${PRINT_INDEX}`, options);
}

export async function createCheckout(dirs: CheckoutDirs, to: CheckoutTarget): Promise<void> {
  await beginCheckout(dirs, to);
  await dirs.queueWrite(() => writeFirstFiles(dirs, to, WRITE_FILES));
}

/**
 * Turns files that our own scripts wrote into the checkout of `to`. The folder has their first index, and no git
 * directory. They are all the files of the commit `from`. Without it, any of them may be missing.
 */
export async function adoptFiles(dirs: CheckoutDirs, to: CheckoutTarget, from?: string): Promise<void> {
  await beginCheckout(dirs, to);
  // The copy is newer than the files, so git need not read them to know that they are unchanged.
  copyFileSync(firstIndexPath(dirs), join(dirs.gitFolder, ADMIN_FOLDER, "index"));
  if (from !== to.work.files) await writeFirstFiles(dirs, to, from ? SWITCH_FILES : COMPLETE_FILES, from);
  else if (hasGitSetup(dirs)) await writeFirstFiles(dirs, to, "");
  else await touchFirstIndex(dirs);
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
  const env = toVariables(to, from);
  async function recreate() {
    await dirs.resources.scratch.discard(dirs.gitFolder);
    await createGitDir(dirs, to);
    await dirs.script([REMOVE_GIT_LINK, WRITE_GIT_LINK, inNewGitDir(files)].join("\n"), { env });
  }
  async function repair() {
    await dirs.script([REPAIR, files, UNSTAGE].join("\n"), {
      input: await buildExcludeFile(dirs, to.work, to.leftovers),
      env: {
        ...env,
        REF: to.ref ?? "",
        NAME: to.author.name,
        EMAIL: to.author.email,
        SETTINGS: buildConfig(dirs, to.author),
        TAKEN: taken.map(objectId).join(" "),
      },
    });
  }
  await (intact ? repair().catch(recreate) : recreate());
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
