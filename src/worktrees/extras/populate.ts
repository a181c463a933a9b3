import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { IncludedFile } from "./contract.ts";
import type { CheckoutDirs } from "../checkout/dirs.ts";
import type { Submodule, Extras } from "./fetch.ts";

/** What a checkout has been given besides its commit. */
export interface PlacedExtras {
  submodules: Submodule[];
  /** Paths that are never committed. */
  included: string[];
  fingerprint: string;
}

export const NO_EXTRAS: PlacedExtras = { submodules: [], included: [], fingerprint: "" };

/**
 * A submodule's git directory lies in its own folder, and borrows from its mirror. One that an agent has moved since it
 * was put at `$KEEP_UNLESS` stays where it is.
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
    git init -q --template= --initial-branch=unused
  }
  mkdir -p .git/info
  printf '%s\\n' "$BORROWED" > .git/objects/info/alternates
  cat > .git/packed-refs
  git config remote.origin.url "$URL"
  git config filter.lfs.process "$LFS_FILTER"
  git config filter.lfs.required true
  if [ "$head" != "$COMMIT" ] && { [ -z "$head" ] || [ "\${KEEP_UNLESS:-$head}" = "$head" ]; }; then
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

async function placeIncluded(site: CheckoutDirs, files: IncludedFile[]): Promise<void> {
  const { scratch, sandbox } = site.resources;
  await scratch.use(async (source) => {
    for (const { path, content, executable } of files) {
      await mkdir(dirname(join(source, path)), { recursive: true });
      await writeFile(join(source, path), content, { mode: executable ? 0o700 : 0o600 });
    }
    const mount = { source, target: "/coppice/included" };
    await site.script(INCLUDE, { mounts: [mount], env: { STAGED: sandbox.pathInside(mount) } });
  });
}

export function toPlacedExtras({ submodules, included, fingerprint }: Extras): PlacedExtras {
  return { submodules, included: included.map(({ path }) => path), fingerprint };
}

/** Puts the submodules and the included files in place. `before` is given where an agent's own moves are to stay. */
export async function populate(
  site: CheckoutDirs,
  supplies: Extras | undefined,
  before?: PlacedExtras,
): Promise<void> {
  if (!supplies) return;
  const { extrasCache: depot, repo } = site.resources;
  for (const module of supplies.submodules) {
    const { git } = await depot.mirror(repo, module.mirror);
    const refs = await git.run([
      "for-each-ref",
      "--format=%(objectname) %(refname)",
      "refs/remotes",
      "refs/tags",
    ]);
    await site.script(SUBMODULE, {
      input: refs.output,
      env: {
        WITHIN: module.within,
        FOLDER: module.path,
        NAME: module.name,
        URL: module.url,
        COMMIT: module.commit,
        BORROWED: site.submoduleObjectsPath(module),
        KEEP_UNLESS: before?.submodules.find(({ path }) => path === module.path)?.commit ?? "",
      },
    });
  }
  if (supplies.included.length > 0) await placeIncluded(site, supplies.included);
}
