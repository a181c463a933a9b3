import type { Author, Work } from "./contract.ts";
import { firstIndexOf } from "./first-index.ts";
import { objectId } from "./git.ts";
import { patternFor } from "./leftovers.ts";
import { asBytes } from "./paths.ts";
import type { ScriptOptions, Site } from "./site.ts";

export interface Attachment {
  work: Work;
  /** A full ref name. Without one, HEAD is detached. */
  ref?: string;
  author: Author;
  /** Ignore patterns for what `setup` produced. */
  leftovers: string[];
}

const UNLOCK = `find "$COMMON" -name '*.lock' -exec rm -rf {} +`;

const RECLAIM = `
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
const MAKE = `
  ${LINK}
  printf '%s\\n' "$SETTINGS" >> "$COMMON/config"
  git update-ref HEAD "$HEAD"
`;

/** For one that an agent has used. Most leave our settings as they were, at the end of the file, where they prevail. */
const MEND = `
  ${UNLOCK}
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
`;

const READ_FILES = `git read-tree --reset "$FILES"`;
export const WRITE_FILES = `git read-tree --reset -u "$FILES"`;

const PRINT_INDEX = `cat "$ADMIN/index"`;

/** Of a spare's git directory only the index stays, which knows the files' times. */
const REMAKE = `
  mv "$ADMIN/index" "$COMMON/.index"
  rm -rf "$COMMON"/*
  ${MAKE}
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

export function excludeFile({ furnished }: Site, leftovers: string[]): Buffer {
  const included = furnished.included.map((path) => patternFor(asBytes(path)));
  return Buffer.from([...leftovers, ...included].map((pattern) => `${pattern}\n`).join(""), "latin1");
}

const quoted = (value: string) => `"${value.replaceAll(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

/** The same as MEND sets, as the text of a config file. */
function settings(site: Site, { name, email }: Author): string {
  return [
    `[user]\n\tname = ${quoted(name)}\n\temail = ${quoted(email)}`,
    "[gc]\n\tauto = 0",
    `[filter "lfs"]\n\tprocess = ${quoted(site.paths.LFS_FILTER)}\n\trequired = true`,
  ].join("\n");
}

/** `steps` leave the index at the work's files. */
async function attach(
  site: Site,
  to: Attachment,
  steps: string[],
  options: ScriptOptions = {},
): Promise<void> {
  await site.script([...steps, UNSTAGE].join("\n"), {
    ...options,
    input: excludeFile(site, to.leftovers),
    env: {
      HEAD: objectId(to.work.head),
      FILES: objectId(to.work.files),
      REF: to.ref ?? "",
      NAME: to.author.name,
      EMAIL: to.author.email,
      SETTINGS: settings(site, to.author),
      ...options.env,
    },
  });
}

async function attachFirst(site: Site, to: Attachment, steps: string[]): Promise<void> {
  await attach(site, to, [...steps, PRINT_INDEX], { outputFile: firstIndexOf(site) });
  site.indexed = to.work.files;
  site.untouched = to.work.files === to.work.head;
}

export async function build(site: Site, to: Attachment): Promise<void> {
  await site.make();
  await site.inLane(() => attachFirst(site, to, [MAKE, WRITE_FILES]));
}

/** For a spare, whose files are those of `commit`. */
export function adopt(site: Site, commit: string, to: Attachment): Promise<void> {
  return attachFirst(site, to, commit === to.work.files ? [REMAKE] : [REMAKE, WRITE_FILES]);
}

/** Replaces the files by those of other work, and keeps the ignored ones. */
export async function move(site: Site, from: Work, to: Attachment): Promise<void> {
  await site.emptyGitDirectory();
  await attach(site, to, [RECLAIM, MAKE, MOVE_FILES], { env: { OLD_FILES: objectId(from.files) } });
}

/** Puts the branch at `to.work.head` and touches no file. A sound git directory keeps its stashes and branches. */
export async function align(site: Site, to: Attachment, { sound }: { sound: boolean }): Promise<void> {
  const afresh = async () => {
    await site.emptyGitDirectory();
    await attach(site, to, [RECLAIM, MAKE, READ_FILES]);
  };
  await (sound ? attach(site, to, [RECLAIM, MEND, READ_FILES]).catch(afresh) : afresh());
}

/** Removes the locks of a git that was killed. */
export async function unlock(site: Site): Promise<void> {
  await site.script(UNLOCK);
}
