import { execFile } from "node:child_process";
import { readFile, realpath, stat } from "node:fs/promises";
import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { ConfigError } from "../config/error.ts";
import { nearest } from "../config/nearest.ts";
import type { Environment } from "../sandbox/contract.ts";
import { isObjectId, records } from "./git.ts";
import { ifMissing } from "./scratch.ts";

/** A hook or an alias gets these, and they would lead any git to the user's own repository. */
const POINTS_AT_REPOSITORY =
  /^GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|(INDEX|GRAFT|SHALLOW)_FILE|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|NAMESPACE|PREFIX|CONFIG)$/;

export interface Tip {
  name: string;
  commit: string;
}

export function withoutRepository(env: Environment): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !POINTS_AT_REPOSITORY.test(name)));
}

/** The repository in or above `folder`; without one, wherever git would look. */
export async function findRepository(folder?: string): Promise<LocalRepository> {
  const cwd = resolve(folder ?? ".");
  const advice = "Run this in a git repository, or name one with --repo.";
  if (!(await stat(cwd).catch(() => undefined))?.isDirectory()) {
    throw new ConfigError([`${cwd} is not a folder. ${advice}`]);
  }
  const repository = new LocalRepository(
    cwd,
    folder === undefined ? process.env : withoutRepository(process.env),
  );
  const { ok, stdout, stderr } = await repository.ask(["rev-parse", "--show-object-format"]);
  if (!ok && stderr.includes("not a git repository")) {
    throw new ConfigError([`${cwd} is not in a git repository. ${advice}`]);
  }
  if (!ok) throw new ConfigError([`Git cannot read the repository at ${cwd}:`, stderr.trim()]);
  if (stdout.trim() !== "sha1") {
    throw new ConfigError([
      `${cwd} has ${stdout.trim()} object ids, and Coppice reads only sha1 repositories.`,
    ]);
  }
  return repository;
}

/** A repository that is not ours. It is read with its owner's git settings, and nothing but objects is ever added. */
export class LocalRepository {
  constructor(
    readonly folder: string,
    private readonly env: Environment,
  ) {}

  ask(args: string[], input?: Readable): Promise<{ ok: boolean; stdout: string; stderr: string }> {
    const options = { cwd: this.folder, env: { ...this.env, LC_ALL: "C" }, maxBuffer: Infinity };
    return new Promise((done) => {
      const { stdin } = execFile("git", args, options, (error, stdout, stderr) =>
        done({ ok: error === null, stdout, stderr }),
      );
      // A git that stops reading says why by its exit code.
      stdin?.on("error", () => {});
      if (input && stdin) input.pipe(stdin);
      else stdin?.end();
    });
  }

  async #lines(args: string[]): Promise<string[]> {
    const { ok, stdout, stderr } = await this.ask(args);
    if (!ok) throw new ConfigError([`Git cannot read the repository at ${this.folder}:`, stderr.trim()]);
    return records(stdout, "\n");
  }

  async #path(name: string): Promise<string> {
    return (await this.#lines(["rev-parse", "--path-format=absolute", "--git-path", name])).join("\n");
  }

  async #parse(revision: string): Promise<string | undefined> {
    const { ok, stdout } = await this.ask(["rev-parse", "--verify", "--quiet", "--end-of-options", revision]);
    return ok && isObjectId(stdout.trim()) ? stdout.trim() : undefined;
  }

  /** The commit of each revision. Throws one error for all that have none. */
  async commitsOf(base: string, branches: string[]): Promise<{ base: Tip; branches: Tip[] }> {
    const problems = new Set<string>();
    const tipOf = async (name: string) => {
      // In two steps, because `:/text` would take a suffix for more text.
      const object = await this.#parse(name);
      const commit = object && (await this.#parse(`${object}^{commit}`));
      if (!commit) problems.add(await this.#unknown(name));
      return { name, commit: commit ?? "" };
    };
    const tips: { base: Tip; branches: Tip[] } = { base: await tipOf(base), branches: [] };
    for (const name of branches) tips.branches.push(await tipOf(name));
    if (problems.size > 0) throw new ConfigError([...problems]);
    return tips;
  }

  async #unknown(name: string): Promise<string> {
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
    return (await readFile(await this.#path("shallow"), "utf8").catch(ifMissing)) ?? "";
  }

  async isPartial(): Promise<boolean> {
    return (
      await this.ask([
        "config",
        "--get-regexp",
        String.raw`^(extensions\.partialclone|remote\..*\.promisor)$`,
      ])
    ).ok;
  }

  /** As lines of `packed-refs`. */
  tags(): Promise<string[]> {
    return this.#lines(["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"]);
  }
}
