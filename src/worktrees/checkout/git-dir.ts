import { quoteConfig } from "../git/config-file.ts";
import type { Author, PendingMerge, Work } from "../contract.ts";
import { buildExcludeFile } from "./excludes.ts";
import { firstIndexPath } from "./first-index.ts";
import { objectId } from "../git/git.ts";
import { CLONE_REFS, REFRESH_REFS, writeOrigin } from "./origin.ts";
import { APPLY_GIT_SETUP } from "../setup/git-changes.ts";
import type { ScriptOptions, CheckoutDirs } from "./dirs.ts";
import { SAVED_FILE } from "../save/git-state.ts";

export interface CheckoutTarget {
  work: Work;
  /** A full ref name. Without one, HEAD is detached. */
  ref?: string;
  author: Author;
  /** Ignore patterns for what `setup` produced. */
  leftovers: string[];
  /** The tip of the base branch. */
  base?: string;
  /** The branches that follow the remote's. */
  shared?: string[];
}

const REMOVE_LOCKS = `find "$COMMON" -name '*.lock' -exec rm -rf {} +`;

const REMOVE_GIT_LINK = `
  chmod u+rwx .
  rm -rf .git
`;

/** A worktree's own folder is written as gitrepository-layout(5) has it, since `worktree add` wants an empty checkout. */
const LINK = `
  GIT_DEFAULT_REF_FORMAT=files git init -q --bare --template= --initial-branch=unused "$COMMON"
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

/** For a git directory that is empty. */
const CREATE = `
  ${LINK}
  printf '%s\\n' "$SETTINGS" >> "$COMMON/config"
  ${CLONE_REFS}
  git update-ref HEAD "$HEAD"
`;

/** For one that an agent has used. Most leave our settings as they were, at the end of the file, where they prevail. */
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

/** Of a spare's git directory only the index stays, which knows the files' times. */
const RECREATE = `
  mv "$ADMIN/index" "$COMMON/.index"
  rm -rf "$COMMON"/*
  ${CREATE}
  mv "$COMMON/.index" "$ADMIN/index"
`;

/** The refresh spares files that stay the same, whose times build tools go by. */
const MOVE_FILES = `
  git read-tree "$OLD_FILES"
  git update-index -q --refresh || true
  ${WRITE_FILES}
  git clean -ffdq
`;

/** Leaves the changes unstaged, but for ignored files: only the index says that those belong to the work. */
const UNSTAGE = `
  if [ "$FILES" != "$HEAD" ]; then
    git ls-files -z --cached --ignored --exclude-standard > "$ADMIN/forced"
    git read-tree --reset "$HEAD"
    git update-index --add --remove --replace -z --stdin < "$ADMIN/forced"
    rm "$ADMIN/forced"
  fi
`;

const STAGES = { base: 1, ours: 2, theirs: 3 };

/** Mode 0 takes the merged file out of the index, which cannot have it beside its versions. */
const BEGIN_MERGE = `
  git read-tree --reset "$MERGED"
  git update-index -q --refresh || true
  git update-index -z --index-info
  git rev-parse HEAD > "$ADMIN/ORIG_HEAD"
  printf '%s\\n' "$MESSAGE" > "$ADMIN/MERGE_MSG"
  echo "$THEIRS" > "$ADMIN/MERGE_HEAD"
`;

/** The same as MEND and RENEW_REFS set, as the text of a config file. */
function buildConfig(site: CheckoutDirs, { name, email }: Author): string {
  return [
    `[user]\n\tname = ${quoteConfig(name)}\n\temail = ${quoteConfig(email)}`,
    // A plain `include.path` would be overwritten by a `setup` that sets one.
    `[includeIf "gitdir:/"]\n\tpath = ${quoteConfig(`${site.paths.ORIGIN}/clone.config`)}`,
    "[gc]\n\tauto = 0",
    `[filter "lfs"]\n\tprocess = ${quoteConfig(site.paths.LFS_FILTER)}\n\trequired = true`,
  ].join("\n");
}

/** `steps` leave the index at the work's files. What `setup` did to git comes last, so that no filter of it runs here. */
async function setUpGitDir(
  site: CheckoutDirs,
  to: CheckoutTarget,
  steps: string[],
  options: ScriptOptions = {},
): Promise<void> {
  await site.script([...steps, UNSTAGE, steps.includes(REPAIR) ? "" : APPLY_GIT_SETUP].join("\n"), {
    ...options,
    input: await buildExcludeFile(site, to.work, to.leftovers),
    env: {
      HEAD: objectId(to.work.head),
      FILES: objectId(to.work.files),
      REF: to.ref ?? "",
      NAME: to.author.name,
      EMAIL: to.author.email,
      SETTINGS: buildConfig(site, to.author),
      ...options.env,
    },
  });
}

async function setUpFirstGitDir(site: CheckoutDirs, to: CheckoutTarget, steps: string[]): Promise<void> {
  await setUpGitDir(site, to, [...steps, PRINT_INDEX], { outputFile: firstIndexPath(site) });
  site.indexed = to.work.files;
  site.untouched = to.work.files === to.work.head;
}

export async function createCheckout(site: CheckoutDirs, to: CheckoutTarget): Promise<void> {
  await site.make();
  await writeOrigin(site, to.ref);
  await site.withWriteSlot(() => setUpFirstGitDir(site, to, [CREATE, WRITE_FILES]));
}

/** For a spare, whose files are those of `commit`. */
export async function adoptSpare(site: CheckoutDirs, commit: string, to: CheckoutTarget): Promise<void> {
  await writeOrigin(site, to.ref);
  await setUpFirstGitDir(site, to, commit === to.work.files ? [RECREATE] : [RECREATE, WRITE_FILES]);
}

/** Replaces the files by those of other work, and keeps the ignored ones. */
export async function moveCheckout(site: CheckoutDirs, from: Work, to: CheckoutTarget): Promise<void> {
  await site.emptyGitDirectory();
  await setUpGitDir(site, to, [REMOVE_GIT_LINK, CREATE, MOVE_FILES], {
    env: { OLD_FILES: objectId(from.files) },
  });
}

export interface ResetOptions {
  /** A sound git directory keeps its stashes and branches. */
  intact: boolean;
  /** The tree of the files as they stand, if they are not the work's. Otherwise no file is touched. */
  from?: string;
  /** Commits and stashes whose changes the work holds. */
  taken?: string[];
}

/** Puts HEAD on the branch, and that at `to.work.head`. */
export async function resetToWork(
  site: CheckoutDirs,
  to: CheckoutTarget,
  { intact: sound, from, taken = [] }: ResetOptions,
): Promise<void> {
  const files = from ? MOVE_FILES : READ_FILES;
  const env = { OLD_FILES: from ?? "", TAKEN: taken.map(objectId).join(" ") };
  const afresh = async () => {
    await site.emptyGitDirectory();
    await setUpGitDir(site, to, [REMOVE_GIT_LINK, CREATE, files], { env });
  };
  await (sound ? setUpGitDir(site, to, [REMOVE_GIT_LINK, REPAIR, files], { env }).catch(afresh) : afresh());
}

/** For a git directory that is new, with the files of the merge in place. */
export async function beginMerge(
  site: CheckoutDirs,
  { theirs, merged, message, versions }: PendingMerge,
): Promise<void> {
  const lines = [
    ...versions.map(({ path }) => `0 ${"0".repeat(40)}\t${path}\0`),
    ...versions.map(({ mode, id, side, path }) => `${mode} ${id} ${STAGES[side]}\t${path}\0`),
  ];
  const env = { THEIRS: objectId(theirs), MERGED: objectId(merged), MESSAGE: message };
  await site.script(BEGIN_MERGE, { env, input: Buffer.from(lines.join(""), "latin1") });
}

/** Brings the refs of a git directory that an agent has used up to date. One that is broken is mended at the next save. */
export async function refreshRefs(site: CheckoutDirs): Promise<void> {
  await site.script(`${REMOVE_LOCKS}\nsh -euc "$RENEW" || true`, { env: { RENEW: REFRESH_REFS } });
}

/** Removes the locks of a git that was killed. */
export async function removeLocks(site: CheckoutDirs): Promise<void> {
  await site.script(REMOVE_LOCKS);
}
