import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import { CannotRunError, errorMessage } from "../runner/exit.ts";
import { git, splitLines } from "../runner/git.ts";

/** The user's own config says which folders git trusts and which files it ignores. The rest stop git from writing. */
export const READ_ONLY = {
  HOME: process.env.HOME,
  XDG_CONFIG_HOME: process.env.XDG_CONFIG_HOME,
  GIT_CONFIG_GLOBAL: process.env.GIT_CONFIG_GLOBAL,
  GIT_OPTIONAL_LOCKS: "0",
  GIT_NO_LAZY_FETCH: "1",
};

/** The user's repository, which is only ever read. */
export type Source = Awaited<ReturnType<typeof readSource>>;

export async function readSource(given: string) {
  const path = resolve(given);
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) {
    throw new CannotRunError(
      `${path} is not a folder. Give --repo the path of a git repository on this machine.`,
    );
  }
  const read = (...args: string[]) => git(path, ["-c", "core.fsmonitor=false", ...args], { env: READ_ONLY });
  const ask = (...args: string[]) => read(...args).catch(() => undefined);

  const gitFolder = await read("rev-parse", "--absolute-git-dir").catch((error: unknown) => {
    throw new CannotRunError(
      errorMessage(error).includes("not a git repository")
        ? `${path} is not in a git repository. Give --repo one, or run \`git init --object-format=sha1\` there and commit the files.`
        : `git cannot read ${path}:\n${errorMessage(error)}`,
    );
  });
  const top = await ask("rev-parse", "--show-toplevel");
  const root = top ?? gitFolder;
  const commit = await ask("rev-parse", "--verify", "HEAD^{commit}");
  if (!commit) {
    throw new CannotRunError(
      `The current branch of ${root} has no commits, and agents start from one. Commit first.`,
    );
  }
  if ((await read("rev-parse", "--show-object-format")) !== "sha1") {
    throw new CannotRunError(
      `${root} uses SHA-256, which the local GitHub does not. Try a SHA-1 repository.`,
    );
  }
  return {
    root,
    commit,
    /** Undefined for a detached HEAD. */
    branch: (await ask("symbolic-ref", "HEAD"))?.replace(/^refs\/heads\//, ""),
    isSubfolder: Boolean(await ask("rev-parse", "--show-prefix")),
    isShallow: (await read("rev-parse", "--is-shallow-repository")) === "true",
    hasChanges: Boolean(await ask("status", "--porcelain", "--untracked-files=normal")),
    config:
      (await ask("cat-file", "blob", `${commit}:.github/coppice.yml`)) ??
      (await ask("cat-file", "blob", `${commit}:.github/coppice.yaml`)),
    branches: async () => splitLines(await read("for-each-ref", "--format=%(refname:strip=2)", "refs/heads")),
  };
}
