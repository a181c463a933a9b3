import type { Author, Work } from "./contract.ts";
import { objectId } from "./git.ts";
import { patternFor } from "./leftovers.ts";
import type { Site } from "./site.ts";

export interface Attachment {
  work: Work;
  /** A full ref name. Without one, HEAD is detached. */
  ref?: string;
  author: Author;
  /** Ignore patterns for what `setup` produced. */
  leftovers: string[];
}

const UNLOCK = `find "$COMMON" -name '*.lock' -exec rm -rf {} +`;

/** Makes or mends the git directory. `worktree add` wants an empty folder, so it gets one and is then redirected. */
const LINK = `
  chmod u+rwx .
  ${UNLOCK}
  git init -q --bare --template= --initial-branch=unused "$COMMON"
  export GIT_DIR="$COMMON"
  mkdir -p "$COMMON/info" "$COMMON/hooks"
  printf '%s\\n' "$OBJECTS" > "$COMMON/objects/info/alternates"
  cat > "$COMMON/info/exclude"
  git config user.name "$NAME"
  git config user.email "$EMAIL"
  git config gc.auto 0
  git config filter.lfs.process "$LFS_FILTER"
  git config filter.lfs.required true
  if [ ! -d "$ADMIN" ]; then
    git worktree add -q --detach --no-checkout "$COMMON/new/workspace" "$HEAD"
    rm -rf "$COMMON/new"
  fi
  unset GIT_DIR
  rm -rf .git
  printf 'gitdir: %s\\n' "$ADMIN" > .git
  printf '%s/.git\\n' "$WORK" > "$ADMIN/gitdir"
  if [ -n "$REF" ]; then git symbolic-ref HEAD "$REF"; fi
  git update-ref HEAD "$HEAD"
`;

const WRITE_FILES = `git read-tree --reset -u "$FILES"`;

/** The refresh spares files that stay the same, whose times build tools go by. */
const MOVE_FILES = `
  git read-tree "$OLD_FILES"
  git update-index -q --refresh || true
  ${WRITE_FILES}
  git clean -ffdq
`;

/** Leaves the changes unstaged, but for ignored files: only the index says that those belong to the work. */
const INDEX = `
  git read-tree --reset "$FILES"
  if [ "$FILES" != "$HEAD" ]; then
    git ls-files -z --cached --ignored --exclude-standard > "$ADMIN/forced"
    git read-tree --reset "$HEAD"
    git update-index --add --remove --replace -z --stdin < "$ADMIN/forced"
    rm "$ADMIN/forced"
  fi
`;

export function excludeFile({ furnished }: Site, leftovers: string[]): Buffer {
  const included = furnished.included.map((path) => patternFor(Buffer.from(path).toString("latin1")));
  return Buffer.from([...leftovers, ...included].map((pattern) => `${pattern}\n`).join(""), "latin1");
}

async function attach(site: Site, to: Attachment, steps: string[], env = {}): Promise<void> {
  await site.script([LINK, ...steps, INDEX].join("\n"), {
    input: excludeFile(site, to.leftovers),
    env: {
      HEAD: objectId(to.work.head),
      FILES: objectId(to.work.files),
      REF: to.ref ?? "",
      NAME: to.author.name,
      EMAIL: to.author.email,
      ...env,
    },
  });
}

export async function build(site: Site, to: Attachment): Promise<void> {
  await site.make();
  await attach(site, to, [WRITE_FILES]);
}

/** Replaces the files by those of other work, and keeps the ignored ones. */
export async function move(site: Site, from: Work, to: Attachment): Promise<void> {
  await site.emptyGitDirectory();
  await attach(site, to, [MOVE_FILES], { OLD_FILES: objectId(from.files) });
}

/** Puts the branch at `to.work.head` and touches no file. A sound git directory keeps its stashes and branches. */
export async function align(site: Site, to: Attachment, { sound }: { sound: boolean }): Promise<void> {
  const afresh = async () => {
    await site.emptyGitDirectory();
    await attach(site, to, []);
  };
  await (sound ? attach(site, to, []).catch(afresh) : afresh());
}

/** Removes the locks of a git that was killed. */
export async function unlock(site: Site): Promise<void> {
  await site.script(UNLOCK);
}
