import { execFile } from "node:child_process";
import { readdir, realpath, stat } from "node:fs/promises";
import { join, resolve } from "node:path";
import { Readable } from "node:stream";
import type { EnvVars } from "../../sandbox/contract.ts";
import { ConfigError } from "../../text/errors.ts";
import { nearest } from "../../text/nearest.ts";
import type { Remote } from "../contract.ts";
import { isObjectId, splitRecords } from "../git/git.ts";
import { readIfExists } from "../scratch.ts";

/** Git sets these for a hook or an alias. They would point every git that we start at the user's own repository. */
const POINTS_AT_REPOSITORY =
  /^GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|(INDEX|GRAFT|SHALLOW)_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|NAMESPACE|PREFIX|CONFIG)$/;

const COPY = "../sha1-copy";
/** A bare copy has no working tree that would seem to have lost all its files. */
const COPY_TO_SHA1 = [
  `git init --bare --object-format=sha1 --initial-branch="$(git branch --show-current)" ${COPY}`,
  `git fast-export --all --signed-tags=strip --reencode=no | git -C ${COPY} fast-import --quiet`,
].join(" && ");

export interface Tip {
  name: string;
  commit: string;
}

export function withoutRepository(env: EnvVars): EnvVars {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !POINTS_AT_REPOSITORY.test(name)));
}

/** The repository in or above `folder`; without one, wherever git would look. */
export async function findRepository(folder?: string): Promise<LocalRepository> {
  const cwd = resolve(folder ?? ".");
  const advice = "Run this in a git repository, or name one with --repo.";
  if (!(await stat(cwd).catch(() => undefined))?.isDirectory()) {
    throw new ConfigError(`${cwd} is not a folder. ${advice}`);
  }
  const repository = new LocalRepository(
    cwd,
    folder === undefined ? process.env : withoutRepository(process.env),
  );
  const { ok, stdout, stderr } = await repository.run(["rev-parse", "--show-object-format"]);
  if (!ok && stderr.includes("not a git repository")) {
    throw new ConfigError(`${cwd} is not in a git repository. ${advice}`);
  }
  if (!ok) throw new ConfigError([`Git cannot read the repository at ${cwd}:`, stderr.trim()]);
  if (stdout.trim() !== "sha1") {
    throw new ConfigError([
      `${cwd} uses SHA-256 object ids, and Coppice reads only repositories with SHA-1 ids.`,
      `To make a copy that has them, run this at the top of the repository: \`${COPY_TO_SHA1}\``,
      `Then run Coppice there with --repo ${COPY}.`,
    ]);
  }
  return repository;
}

/** A submodule's name may have slashes, and its own submodules are in its `modules`. */
async function findGitFolders(folder: string): Promise<string[]> {
  const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
  if (entries.some((entry) => entry.name === "HEAD" && entry.isFile()))
    return [folder, ...(await findGitFolders(join(folder, "modules")))];
  const inner = entries.filter((entry) => entry.isDirectory());
  return (await Promise.all(inner.map(({ name }) => findGitFolders(join(folder, name))))).flat();
}

/** The user's own repository. It is read with the user's git settings, and nothing but objects is ever added. */
export class LocalRepository {
  constructor(
    readonly folder: string,
    private readonly env: EnvVars,
  ) {}

  run(args: string[], input?: Readable): Promise<{ ok: boolean; stdout: string; stderr: string }> {
    const options = { cwd: this.folder, env: { ...this.env, LC_ALL: "C" }, maxBuffer: Infinity };
    return new Promise((done) => {
      const { stdin } = execFile("git", args, options, (error, stdout, stderr) =>
        done({ ok: error === null, stdout, stderr }),
      );
      // Ignore a closed pipe: the exit code reports the failure.
      stdin?.on("error", () => {});
      if (input && stdin) input.pipe(stdin);
      else stdin?.end();
    });
  }

  async #lines(args: string[]): Promise<string[]> {
    const { ok, stdout, stderr } = await this.run(args);
    if (!ok) throw new ConfigError([`Git cannot read the repository at ${this.folder}:`, stderr.trim()]);
    return splitRecords(stdout, "\n");
  }

  async #path(name: string): Promise<string> {
    return (await this.#lines(["rev-parse", "--path-format=absolute", "--git-path", name])).join("\n");
  }

  /** The object that each revision names, where it names one. */
  async #parse(revisions: string[]): Promise<(string | undefined)[]> {
    const input = Readable.from(revisions.map((revision) => `${revision}\0`));
    const { ok, stdout } = await this.run(["cat-file", "--batch-check=%(objectname)", "-z"], input);
    const lines = splitRecords(stdout, "\n");
    if (ok && lines.length === revisions.length)
      return lines.map((line) => (isObjectId(line) ? line : undefined));
    if (revisions.length === 1) return [undefined];
    // Retry one by one: `x@{upstream}` can fail the whole batch, and an unknown name is echoed with its line breaks.
    const objects = [];
    for (const revision of revisions) objects.push(...(await this.#parse([revision])));
    return objects;
  }

  /** The commit of each revision. Throws one error for all that have none. */
  async resolveCommits(base: string, branches: string[]): Promise<{ base: Tip; branches: Tip[] }> {
    const names = [...new Set([base, ...branches])];
    // In two steps, because `:/text` would take a suffix for more text.
    const objects = await this.#parse(names);
    const commits = await this.#parse(objects.map((object) => (object ? `${object}^{commit}` : "")));
    const problems = [];
    for (const [index, name] of names.entries())
      if (!commits[index]) problems.push(await this.#explainUnknown(name));
    if (problems.length > 0) throw new ConfigError(problems);
    const toTip = (name: string) => ({ name, commit: commits[names.indexOf(name)] ?? "" });
    return { base: toTip(base), branches: branches.map(toTip) };
  }

  async #explainUnknown(name: string): Promise<string> {
    const refs = await this.#lines(["for-each-ref", "--format=%(refname:short)"]);
    const meant = refs.find((ref) => ref.endsWith(`/${name}`)) ?? nearest(name, refs);
    const advice = meant
      ? `Did you mean \`${meant}\`?`
      : refs.length === 0
        ? "The repository has no branches yet."
        : "`git branch --all` lists the branches, and `git fetch` brings new ones.";
    return `\`${name}\` names no commit in ${this.folder}. ${advice}`;
  }

  /** Its own folder of objects, and those that it borrows from. */
  async objectFolders(): Promise<string[]> {
    const counts = await this.#lines(["-c", "core.quotePath=false", "count-objects", "-v"]);
    const borrowed = counts.flatMap((line) => /^alternate: (.*)/.exec(line)?.[1] ?? []);
    const unquoted = borrowed.map((path) => (path.startsWith('"') ? String(JSON.parse(path)) : path));
    return Promise.all(
      [await this.#path("objects"), ...unquoted].map((path) => realpath(resolve(this.folder, path))),
    );
  }

  /** The text of its `shallow` file: the commits whose parents were not fetched. */
  async shallow(): Promise<string> {
    return (await readIfExists(await this.#path("shallow"))) ?? "";
  }

  /** Whether HEAD is this commit, and the working tree or the index differs from it. */
  async hasChangesOn(commit: string): Promise<boolean> {
    if ((await this.#parse(["HEAD"]))[0] !== commit) return false;
    // Without the option, git would refresh the user's index.
    const { ok, stdout } = await this.run(["--no-optional-locks", "status", "--porcelain"]);
    return ok && stdout !== "";
  }

  /** The repositories of the submodules that it has cloned, at any depth, whether or not they are checked out now. */
  async findSubmodules(): Promise<LocalRepository[]> {
    const each = ["submodule", "foreach", "--quiet", "--recursive", "git rev-parse --absolute-git-dir"];
    const folders = new Set([
      ...splitRecords((await this.run(each)).stdout, "\n"),
      ...(await findGitFolders(join(await this.#commonFolder(), "modules"))),
    ]);
    // Each gets a work tree that exists, since its own may be gone.
    const env = withoutRepository(this.env);
    return [...folders].map(
      (folder) => new LocalRepository(folder, { ...env, GIT_DIR: folder, GIT_WORK_TREE: folder }),
    );
  }

  /** Where git-lfs keeps its content. */
  async findLfsFolder(): Promise<string> {
    const storage = (await this.run(["config", "lfs.storage"])).stdout.trim() || "lfs";
    return resolve(await this.#commonFolder(), storage, "objects");
  }

  async #commonFolder(): Promise<string> {
    return (await this.#lines(["rev-parse", "--path-format=absolute", "--git-common-dir"])).join("\n");
  }

  async readOrigin(): Promise<Remote | undefined> {
    const { ok, stdout } = await this.run(["remote", "get-url", "origin"]);
    return ok ? { url: stdout.trim() } : undefined;
  }

  async isPartial(): Promise<boolean> {
    const names = String.raw`^(extensions\.partialclone|remote\..*\.promisor)$`;
    return (await this.run(["config", "--get-regexp", names])).ok;
  }

  /** Its branches, its remotes' and its tags, as lines of `packed-refs`. */
  refs(): Promise<string[]> {
    const format = "--format=%(objectname) %(refname)";
    return this.#lines(["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"]);
  }
}
