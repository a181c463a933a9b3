import { existsSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { basename, dirname, join, posix, relative, resolve } from "node:path";
import { formatCommands } from "../../checks/local-commands.ts";
import { resolveCommands } from "../../environment/detect.ts";
import { parseEnvFile } from "../../config/env/env-file.ts";
import { decodeText } from "../../config/read/encoding.ts";
import { findHome } from "../../config/env/env-config.ts";
import { ConfigError } from "../../text/errors.ts";
import { readIfPresent } from "../../config/read/file.ts";
import type { ConfigKind } from "../../config/json-schema.ts";
import { findServerFile } from "../../config/env/settings.ts";
import { parseConfig } from "../../config/read/parse.ts";
import { getConfigPaths, parseRepositoryConfig } from "../../config/read/repository-file.ts";
import { REPOSITORY_CONFIG_PATH } from "../../config/schema/repository.ts";
import { serverSchema } from "../../config/schema/server.ts";
import type { Commands } from "../../config/schema/commands.ts";
import { nextTick } from "../../config/schema/cron.ts";
import { formatZonedTime } from "../../threads/wording/digest/lines.ts";
import type { Files } from "../../environment/project.ts";
import { findDefaultBranch } from "../../worktrees/local/default-branch.ts";
import { LocalRepository, withoutRepository } from "../../worktrees/local/repository.ts";
import { formatCount } from "../../text/words.ts";

export async function run(named: string[], flags: { as?: ConfigKind; json?: boolean }): Promise<number> {
  const files = await (named.length > 0 ? checkNamed(named, flags.as) : checkDefaultFiles(flags.as));
  const ok = files.every(({ problems }) => problems.length === 0);
  console.log(
    flags.json ? JSON.stringify({ ok, files: files.map(toJson) }) : files.map(formatCheckedFile).join("\n\n"),
  );
  return ok ? 0 : 1;
}

async function checkNamed(files: string[], as: ConfigKind | undefined): Promise<CheckedFile[]> {
  const checked: CheckedFile[] = [];
  for (const file of files) {
    const text = readIfPresent(file);
    if (text === undefined)
      throw new ConfigError(`There is no ${file}. With no file named, the usual ones are checked.`);
    const folder = dirname(resolve(file));
    const root = findCheckout(folder) ?? (basename(folder) === ".github" ? dirname(folder) : folder);
    checked.push(
      (as ?? inferKind(file)) === "server"
        ? checkServer(() => file)
        : await checkRepository(root, [{ name: file, text }]),
    );
  }
  return checked;
}

function inferKind(file: string): ConfigKind {
  if (/^server\.ya?ml$/.test(basename(file))) return "server";
  if (/^coppice\.ya?ml$/.test(basename(file))) return "repository";
  throw new ConfigError(
    `The name of ${file} does not tell which config it is. Add \`--as repository\` or \`--as server\`.`,
  );
}

async function checkDefaultFiles(only: ConfigKind | undefined): Promise<CheckedFile[]> {
  const checked: CheckedFile[] = [];
  const root = only === "server" ? undefined : findCheckout(process.cwd());
  if (root) {
    const files = getConfigPaths(basename(root)).flatMap((path) => {
      const text = readIfPresent(join(root, path));
      return text === undefined ? [] : { name: relative(".", join(root, path)), text };
    });
    checked.push(await checkRepository(root, files));
  }
  const home = only === "repository" ? undefined : await findHomeOnly();
  if (home) checked.push(checkServer(() => findServerFile(home), join(home, "server.yml")));
  if (root || checked.some(({ exists }) => exists)) return checked;
  const reasons = [
    only !== "server" && "this is no git checkout",
    home && `there is no ${join(home, "server.yml")}`,
  ];
  throw new ConfigError(
    `Nothing to check: ${reasons.filter(Boolean).join(", and ")}. Name a file, as in \`coppice config check server.yml\`.`,
  );
}

function findCheckout(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : findCheckout(dirname(folder));
}

/** Checks nothing else in `.env`: it may be a project's, with a PORT or a key that is meant for something else. */
async function findHomeOnly(): Promise<string> {
  const { variables } = parseEnvFile(await readFile(".env").then(decodeText, () => ""), ".env");
  const { HOME, XDG_DATA_HOME = variables.XDG_DATA_HOME, COPPICE_HOME } = process.env;
  return findHome({ HOME, XDG_DATA_HOME, COPPICE_HOME: COPPICE_HOME || variables.COPPICE_HOME });
}

/** `find` throws when the file exists under both of its names, and that is reported like any other mistake. */
function checkServer(find: () => string, usual = ""): CheckedFile {
  let file = usual;
  try {
    file = find();
    const text = readIfPresent(file);
    parseConfig(serverSchema, text ?? "", file);
    return { file, kind: "server", exists: text !== undefined, problems: [] };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return { file, kind: "server", exists: true, problems: error.problems };
  }
}

/** The files that a commit would hold, since the App sees no others. Outside git, that is all of them. */
async function openWorkingTree(repository: LocalRepository): Promise<Files> {
  const { ok, stdout } = await repository.run([
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
  ]);
  const known = new Set<string>();
  for (const file of stdout.split("\0"))
    for (let path = file; path !== "." && !known.has(path); path = posix.dirname(path)) known.add(path);
  const isSeen = (path: string) => !ok || known.has(path);
  const { folder: root } = repository;
  return {
    read: async (path) =>
      isSeen(path) ? readFile(join(root, path)).then(decodeText, () => undefined) : undefined,
    list: async (folder) =>
      (await readdir(join(root, folder)).catch(() => [])).filter((name) => isSeen(posix.join(folder, name))),
  };
}

async function checkRepository(root: string, files: { name: string; text: string }[]): Promise<CheckedFile> {
  const file = files[0]?.name ?? relative(".", join(root, REPOSITORY_CONFIG_PATH));
  const result = { file, kind: "repository", exists: files.length > 0 } as const;
  const parsed = parseRepositoryConfig(files);
  if ("problems" in parsed) return { ...result, problems: parsed.problems };
  const repository = new LocalRepository(root, withoutRepository(process.env));
  const [source, branch] = await Promise.all([openWorkingTree(repository), findDefaultBranch(repository)]);
  const commands = await resolveCommands(parsed.config, source, branch?.name);
  const next = parsed.digest && nextTick(parsed.digest, Date.now());
  const digest = parsed.digest && next ? { ...parsed.digest, next } : undefined;
  return { ...result, problems: [], commands, digest };
}

interface CheckedFile {
  file: string;
  kind: ConfigKind;
  exists: boolean;
  problems: string[];
  /** Only for a repository's config with no mistakes. */
  commands?: Commands;
  digest?: { cron: string; timezone: string; next: number };
}

/** The keys of `commands` are a public interface. A service's users and passwords are left out. */
function toJson({ commands, digest, ...file }: CheckedFile) {
  if (!commands) return file;
  const { setup, verify, detected, tools, leftToCi } = commands;
  const services = Object.fromEntries(
    Object.entries(commands.services).map(([name, { version }]) => [name, version]),
  );
  return {
    ...file,
    commands: { setup, verify, detected, tools, services, leftToCi },
    digest: digest && { ...digest, next: new Date(digest.next).toISOString() },
  };
}

function formatCheckedFile({ file, kind, exists, problems, commands, digest }: CheckedFile): string {
  // Mistakes are not indented, because editors and CI look for `file:line:` at the start of a line.
  if (problems.length > 0)
    return [`✗ ${file} has ${formatCount(problems.length, "mistake")}:`, ...problems].join("\n");
  const otherwise =
    kind === "server"
      ? "the defaults hold"
      : "the file of the owner's .github repository holds, or else the defaults";
  const verdict = exists ? `✓ ${file} has no mistakes.` : `✓ There is no ${file}, so ${otherwise}.`;
  const next = digest ? [`The next digest is at ${formatZonedTime(digest.next, digest.timezone)}.`] : [];
  return [verdict, ...(commands ? formatCommands(commands) : []), ...next].join("\n");
}
