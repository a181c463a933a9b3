import { toIgnorePattern } from "../git/ignore-patterns.ts";
import { type StagingArea, UNTRACKED } from "../save/staging-area.ts";

/** A new folder with more files than this is ignored whole, since git tries every pattern on every path. */
const MAX_FILES = 100;

/** Restores the files in the index. Unchanged files are not written, so they keep their mtimes. */
const RESTORE = `
  git diff-files -z --name-only --ignore-submodules > "$GIT_DIR/changed"
  git checkout-index -f -z --stdin < "$GIT_DIR/changed"
  rm "$GIT_DIR/changed"
`;

/** Undoes `setup`'s edits to the files of `before`. Returns ignore patterns for the files that it added: its leftovers. */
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
