import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Mount } from "../../sandbox/contract.ts";
import type { CheckoutDirs, ScriptOptions } from "../checkout/dirs.ts";
import { buildExcludeFile } from "../checkout/excludes.ts";
import type { Work } from "../contract.ts";
import { joinLatin1, joinRecords, splitLatin1 } from "../git/git.ts";
import { writeFiles } from "../scratch.ts";

export const UNTRACKED = "git ls-files -z --others --exclude-standard";

/** A git directory and an index through which scripts read a checkout's files. */
export interface StagingArea {
  /** Runs a script whose git uses that directory and index. */
  script(source: string, options?: ScriptOptions): Promise<Buffer>;
  /** The same, for scripts that read and print lists of paths. */
  paths(source: string, input?: string[], env?: ScriptOptions["env"]): Promise<string[]>;
}

/** Without a `mount`, it uses the checkout's own git directory, which can be trusted only while that is untouched. */
export function openStagingArea(dirs: CheckoutDirs, mount?: Mount): StagingArea {
  const env = { GIT_DIR: dirs.paths.ADMIN, GIT_WORK_TREE: dirs.paths.WORK };
  const stage: StagingArea = {
    script: (source, options) =>
      dirs.script(source, {
        ...options,
        mounts: mount && { GIT_DIR: mount },
        env: { ...env, ...options?.env },
      }),
    async paths(source, paths = [], env) {
      return splitLatin1(await stage.script(source, { input: joinLatin1(paths), env }));
    },
  };
  return stage;
}

/** Runs `use` with a new, minimal git directory. The host may write in `folder` only until the first script has run. */
export function withStagingArea<T>(
  dirs: CheckoutDirs,
  { work, leftovers, borrow }: { work: Work; leftovers: string[]; borrow?: boolean },
  use: (stage: StagingArea, folder: string) => Promise<T>,
): Promise<T> {
  return dirs.resources.scratch.use(async (scratch) => {
    const source = join(scratch, "git");
    const { OBJECTS, COMMON } = dirs.paths;
    await mkdir(join(source, "refs"), { recursive: true });
    writeFiles(source, {
      HEAD: "ref: refs/heads/unused\n",
      "info/exclude": await buildExcludeFile(dirs, work, leftovers),
      "objects/info/alternates": joinRecords(borrow ? [OBJECTS, `${COMMON}/objects`] : [OBJECTS], "\n"),
    });
    return use(openStagingArea(dirs, { source, target: "/coppice/snapshot", writable: true }), source);
  });
}
