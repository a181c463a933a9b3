import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { CheckoutDirs } from "../checkout/dirs.ts";
import type { PlacedExtras } from "../checkout/state.ts";
import type { IncludedFile } from "../contract.ts";
import { INIT_COMMAND } from "../git/git.ts";
import type { Extras } from "./fetch.ts";

/**
 * A submodule's git directory is in its own folder, and borrows objects from its mirror. If the agent has moved its
 * HEAD away from `$PLACED_AT`, it stays there.
 */
const SUBMODULE = `
  cd "./$WITHIN"
  git config "submodule.$NAME.url" "$URL"
  git config "submodule.$NAME.active" true
  cd "$WORK"
  mkdir -p "./$FOLDER"
  cd "./$FOLDER"
  if [ -d .git ]; then find .git -name '*.lock' -exec rm -rf {} +; fi
  head=$([ -d .git ] && git --git-dir=.git rev-parse -q --verify HEAD 2>/dev/null) || {
    rm -rf .git
    ${INIT_COMMAND}
  }
  mkdir -p .git/info
  printf '%s\\n' "$BORROWED" > .git/objects/info/alternates
  cat > .git/packed-refs
  git config remote.origin.url "$URL"
  git config filter.lfs.process "$LFS_FILTER"
  git config filter.lfs.required true
  if [ "$head" != "$COMMIT" ] && { [ -z "$head" ] || [ "\${PLACED_AT:-$head}" = "$head" ]; }; then
    git checkout -q --force --detach "$COMMIT"
  fi
`;

const INCLUDE = `
  cd "$STAGED"
  find . -type f -exec sh -ec 'for file; do
    mkdir -p "$WORK/\${file%/*}"
    rm -rf "$WORK/$file"
    cp -p "$file" "$WORK/$file"
  done' sh {} +
`;

async function placeIncluded(dirs: CheckoutDirs, files: IncludedFile[]): Promise<void> {
  await dirs.resources.scratch.use(async (source) => {
    for (const { path, content, executable } of files) {
      await mkdir(dirname(join(source, path)), { recursive: true });
      await writeFile(join(source, path), content, { mode: executable ? 0o700 : 0o600 });
    }
    await dirs.script(INCLUDE, { mounts: { STAGED: { source, target: "/coppice/included" } } });
  });
}

/** Puts submodules and included files in place. With `before`, submodules that the agent moved stay as they are. */
export async function populate(
  dirs: CheckoutDirs,
  extras: Extras | undefined,
  before?: PlacedExtras,
): Promise<void> {
  if (!extras) return;
  const { extrasCache, repo } = dirs.resources;
  for (const module of extras.placed.submodules) {
    const { git } = await extrasCache.mirror(repo, module.mirror);
    const format = "--format=%(objectname) %(refname)";
    const refs = await git.run(["for-each-ref", format, "refs/remotes", "refs/tags"]);
    await dirs.script(SUBMODULE, {
      input: refs.output,
      env: {
        WITHIN: module.within,
        FOLDER: module.path,
        NAME: module.name,
        URL: module.url,
        COMMIT: module.commit,
        BORROWED: dirs.submoduleObjectsPath(module),
        PLACED_AT: before?.submodules.find(({ path }) => path === module.path)?.commit ?? "",
      },
    });
  }
  if (extras.files.length > 0) await placeIncluded(dirs, extras.files);
}
