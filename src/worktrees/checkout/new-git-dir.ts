// The calls here are synchronous: they are many and small, and an agent waits for them.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Author } from "../contract.ts";
import { quoteConfig } from "../git/config-file.ts";
import { objectId } from "../git/git.ts";
import { writeFiles } from "../scratch.ts";
import { ADMIN_FOLDER, type CheckoutDirs } from "./dirs.ts";

/** Our settings, as the text of a config file. */
export function buildConfig(dirs: CheckoutDirs, { name, email }: Author): string {
  return [
    `[user]\n\tname = ${quoteConfig(name)}\n\temail = ${quoteConfig(email)}`,
    // A plain `include.path` would be overwritten by a `setup` that sets one.
    `[includeIf "gitdir:/"]\n\tpath = ${quoteConfig(`${dirs.paths.ORIGIN}/clone.config`)}`,
    "[gc]\n\tauto = 0",
    `[filter "lfs"]\n\tprocess = ${quoteConfig(dirs.paths.LFS_FILTER)}\n\trequired = true`,
  ].join("\n");
}

/** The refs go in `packed-refs`, which is one file however many tags there are. */
function readClonedRefs({ originFolder }: CheckoutDirs) {
  const read = (name: string) => readFileSync(join(originFolder, name));
  if (!existsSync(join(originFolder, "cloned"))) return undefined;
  return { "packed-refs": read("cloned"), "refs/remotes/origin/HEAD": read("default") };
}

interface NewGitDir {
  head: string;
  /** A full ref name. Without one, HEAD is detached. */
  ref?: string;
  author: Author;
  exclude: Buffer;
}

/**
 * Writes a git directory with one worktree and no index, by gitrepository-layout(5). That takes no process. It fails if
 * the folder exists, since the host must not write where a sandbox could have left a link.
 */
export function writeGitDir(dirs: CheckoutDirs, { head, ref, author, exclude }: NewGitDir): void {
  const { gitFolder, paths, resources } = dirs;
  // It has what `git init` found out about this file system.
  const core = readFileSync(join(resources.mirror.git.directory, "config"), "utf8");
  const commit = `${objectId(head)}\n`;
  mkdirSync(gitFolder);
  for (const name of ["hooks", "objects/pack", "refs/heads", "refs/tags"])
    mkdirSync(join(gitFolder, name), { recursive: true });
  writeFiles(gitFolder, {
    HEAD: "ref: refs/heads/unused\n",
    config: `${core}${buildConfig(dirs, author)}\n`,
    "info/exclude": exclude,
    "objects/info/alternates": `${paths.OBJECTS}\n`,
    ...readClonedRefs(dirs),
    ...(ref && { [ref]: commit }),
    [`${ADMIN_FOLDER}/HEAD`]: ref ? `ref: ${ref}\n` : commit,
    [`${ADMIN_FOLDER}/commondir`]: "../..\n",
    [`${ADMIN_FOLDER}/gitdir`]: `${paths.WORK}/.git\n`,
  });
}

/** Only for a folder in which no process is running. Neither call follows a link. */
export function writeGitLink(dirs: CheckoutDirs): void {
  const link = join(dirs.mounts.cwd.source, ".git");
  rmSync(link, { force: true });
  writeFileSync(link, `gitdir: ${dirs.paths.ADMIN}\n`, { flag: "wx" });
}
