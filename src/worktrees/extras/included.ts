import { readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Included, IncludedFile, TreeEntry } from "../contract.ts";
import { splitRecords } from "../git/git.ts";
import { decodePath, encodePath } from "../git/paths.ts";
import type { BareMirror } from "../mirror/mirror.ts";
import { ifMissing, listFolder, readIfExists } from "../scratch.ts";
import { findSecrets } from "./secrets.ts";

/** Holds the id of the repository that first used the folder. A name can pass to another repository; an id cannot. */
const OWNER_FILE = ".repository-id";
const MAX_BYTES = 50 * 2 ** 20;
const MAX_FILES = 1000;

/** GitHub's names are case-insensitive, so the operator may use any case. */
async function findFolder(parent: string, name: string): Promise<string | undefined> {
  const found = (await listFolder(parent)).find((one) => one.toLowerCase() === name.toLowerCase());
  return found && join(parent, found);
}

async function claimFolder(folder: string, repo: number): Promise<boolean> {
  const file = join(folder, OWNER_FILE);
  // Empty while another task is writing it.
  const id = (await readIfExists(file))?.trim();
  if (!id) await writeFile(file, `${repo}\n`);
  return !id || id === String(repo);
}

/** Git itself matches the patterns, so they mean the same as in `.gitignore`. */
function listMatching({ git }: BareMirror, folder: string, patterns: string): Promise<string[]> {
  return git.withTemporaryFile(async (file) => {
    await writeFile(file, patterns);
    const env = { GIT_WORK_TREE: folder, GIT_INDEX_FILE: `${file}-none` };
    const args = ["-C", folder, "ls-files", "-z", "--others", "--ignored", `--exclude-from=${file}`];
    return splitRecords(await git.text(args, { env })).filter((path) => path !== OWNER_FILE);
  });
}

/** The lines with no wildcard that match no path. */
function unmatchedNames(patterns: string, paths: string[]): string[] {
  const names = patterns.split("\n").map((line) => line.trim());
  return names.filter((line) => {
    if (/^[#!]|^$|[*?[\\]/.test(line)) return false;
    const name = `/${line.replaceAll(/^\/|\/$/g, "")}/`;
    const anchored = line.slice(0, -1).includes("/");
    return !paths.some((path) => (anchored ? `/${path}/`.startsWith(name) : `/${path}/`.includes(name)));
  });
}

/** The files that `.worktreeinclude` names at the commit `trusted`, from the operator's folder under `root`. */
export async function readIncluded(
  mirror: BareMirror,
  root: string,
  { repo, trusted, owner, name }: { repo: number; trusted: string; owner: string; name: string },
): Promise<Included> {
  const none = { files: [], missing: [], secrets: [] };
  const patterns = await mirror.read(trusted, ".worktreeinclude");
  if (!patterns) return none;
  const ownerFolder = await findFolder(root, owner);
  const folder = ownerFolder && (await findFolder(ownerFolder, name));
  if (folder && !(await claimFolder(folder, repo))) return { ...none, refused: "another-repository" };

  const tracked = (await mirror.plumbing.entries(trusted)).map(({ path }) => decodePath(path));
  const files: IncludedFile[] = [];
  let bytes = 0;
  for (const path of folder ? await listMatching(mirror, folder, patterns) : []) {
    const file = join(folder ?? "", path);
    const found = await stat(file).catch(ifMissing);
    if (!found?.isFile() || tracked.includes(path)) continue;
    if ((bytes += found.size) > MAX_BYTES || files.length === MAX_FILES)
      return { ...none, refused: "too-large" };
    files.push({ path, content: await readFile(file), executable: (found.mode & 0o100) !== 0 });
  }
  const missing = unmatchedNames(patterns, [...tracked, ...files.map(({ path }) => path)]);
  const secrets = files.flatMap(({ path, content }) =>
    findSecrets(content).map((value) => ({ path, value })),
  );
  return { files, missing, secrets };
}

/** Skips files that collide with the commit's own. Behind a symbolic link or in a submodule, one could get committed. */
export function selectPlaceable(files: IncludedFile[], entries: TreeEntry[]): IncludedFile[] {
  return files.filter((file) => {
    const own = `${encodePath(file.path)}/`;
    return !entries.some(({ path }) => own.startsWith(`${path}/`) || path.startsWith(own));
  });
}
