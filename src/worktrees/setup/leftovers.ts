import type { StagingArea } from "../save/snapshot.ts";

/** A new folder with more files than this is ignored whole, since git tries every pattern on every path. */
const MAX_FILES = 100;

const UNTRACKED = "git ls-files -z --others --exclude-standard";

/** Puts back what the snapshot holds. Unchanged files are not written, so they keep their times. */
const RESTORE = `
  git diff-files -z --name-only --ignore-submodules > "$GIT_DIR/changed"
  git checkout-index -f -z --stdin < "$GIT_DIR/changed"
  rm "$GIT_DIR/changed"
`;

/** A pattern cannot hold a line end, so a wildcard stands for one. */
export function toIgnorePattern(path: string): string {
  return `/${path.replaceAll(/[\\*?[ ]/g, "\\$&").replaceAll(/[\r\n]/g, "?")}`;
}

/** Undoes what `setup` did to the files of `before`, and gives ignore patterns for those that it added. */
export async function separateLeftovers(before: StagingArea): Promise<string[]> {
  const files = await before.paths(`${RESTORE}\n${UNTRACKED}`);
  if (files.length <= MAX_FILES) return files.map(toIgnorePattern);
  const tops = await before.paths(`${UNTRACKED} --directory --no-empty-directory`);
  return tops
    .flatMap((top) => {
      const inside = top.endsWith("/") ? files.filter((path) => path.startsWith(top)) : [top];
      return inside.length > MAX_FILES ? [top] : inside;
    })
    .map(toIgnorePattern);
}
